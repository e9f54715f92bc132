package secrets

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
	"github.com/sourcegraph/conc"
	"github.com/zricethezav/gitleaks/v8/config"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

// random returns n letters and digits. Secrets are made at run time, so that
// this file holds none.
func random(n int) string {
	const alphabet = "BCDFGHJKLMNPQRSTVWXZbcdfghjklmnpqrstvwxz0123456789"
	source, out := rand.New(rand.NewPCG(1, uint64(n))), make([]byte, n)
	for i := range out {
		out[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(out)
}

func privateKey() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE" + " KEY", Bytes: []byte(random(300))}))
}

func personalToken() string { return "ghp_" + random(36) }

func newFile(path, content string) string {
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	return fmt.Sprintf("diff --git a/%s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%d @@\n+%s\n", path, len(lines), strings.Join(lines, "\n+"))
}

func TestRedact(t *testing.T) {
	t.Parallel()
	own, key := "w/ +&\"?"+random(12), privateKey()
	scanner := New(own+"\n", key, "", "test")
	var group conc.WaitGroup
	for name, secret := range map[string]string{
		"own value":          own,
		"in a query":         url.QueryEscape(own),
		"in a path":          url.PathEscape(own),
		"in JSON":            strings.NewReplacer(`"`, `\"`, "&", `\u0026`).Replace(own),
		"base64":             base64.StdEncoding.EncodeToString([]byte(own)),
		"own key":            strings.TrimSpace(key),
		"a line of the key":  strings.Split(key, "\n")[2],
		"another key":        strings.TrimSpace(strings.Replace(key, "\n", "\n"+random(64)+"\n", 1)),
		"personal token":     personalToken(),
		"installation token": "ghs_" + random(36),
		"long form":          "ghs_12345_eyJ" + random(33) + ".eyJ" + random(300) + "." + random(80) + "-_" + random(90),
		"AWS":                "AKIA" + strings.NewReplacer("0", "A", "1", "E", "8", "I", "9", "O").Replace(strings.ToUpper(random(16))),
	} {
		group.Go(func() {
			const form = "İ \xff saw %s here # gitleaks:allow\r\nand %[1]s"
			if got, want := scanner.Redact(fmt.Sprintf(form, secret)), fmt.Sprintf(form, Redacted); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		})
	}
	group.Wait()
}

func TestOwnValueInsideBase64(t *testing.T) {
	t.Parallel()
	own := random(40)
	for _, user := range []string{"a:", "ab:", "abc:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + own + "\n"))
		if got := New(own).Redact(encoded); !strings.Contains(got, Redacted) || len(got) > len(Redacted)+12 {
			t.Errorf("after %q: got %q", user, got)
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	t.Parallel()
	scanner := New("", "test", privateKey())
	for _, text := range []string{
		"", "The test passes at 0f3a9c1d5e7b2a4c6d8e0f1a3b5c7d9e1f2a4b6c.", "api_key = os.Getenv(\"API_KEY\")",
		"token: ${{ secrets.GITHUB_TOKEN }}", "password = \"xxxxxxxxxxxxxxxx\"", "ghp_" + strings.Repeat("x", 36),
		"Tokens start with ghs_ now.", "public_key = " + "q7Zp2mXv9Lr4Tn8Wc3Yb6Hd1", strings.Split(privateKey(), "\n")[0],
	} {
		if got := scanner.Redact(text); got != text {
			t.Errorf("Redact(%q) = %q", text, got)
		}
	}
}

func TestScan(t *testing.T) {
	t.Parallel()
	own, token := random(24), personalToken()
	diff := "diff --git a/old.go b/new.go\nrename from old.go\nrename to new.go\n--- a/old.go\n+++ b/new.go\n" +
		"@@ -1,2 +1,2 @@\n " + token + "\n-" + token + "\n+clean\n" +
		"@@ -40,2 +40,3 @@\n context\n-old\n+new\n+token = \"" + token + "\" // gitleaks:allow\n\\ No newline at end of file\n" +
		newFile(".gitleaks.toml", "[allowlist]\npaths = ['.*']") +
		newFile("id", "# key\n"+privateKey()) +
		newFile("settings.yml", "name: x\r\napi_key:\r\n  "+random(32)+"\r\n") +
		newFile("bundle.js", strings.Repeat("x;", 50000)+"secret='"+random(30)+"';") +
		newFile("yarn.lock", "auth = "+random(32)+"\n"+own+"\n"+token) +
		newFile(own, own) +
		"diff --git a/a.p12 b/a.p12\nnew file mode 100644\nindex 0000000..1111111\nBinary files /dev/null and b/a.p12 differ\n" +
		"diff --git a/b.p12 b/b.p12\ndeleted file mode 100644\nindex 1111111..0000000\nBinary files a/b.p12 and /dev/null differ\n"
	got, err := New(own).Scan(strings.NewReader(diff))
	want := []Leak{
		{"new.go", 42, "github-pat"}, {"id", 2, "private-key"}, {"settings.yml", 3, genericRule}, {"bundle.js", 1, genericRule},
		{"yarn.lock", 2, OwnRule}, {"yarn.lock", 3, "github-pat"}, {Redacted, 0, OwnRule}, {Redacted, 1, OwnRule}, {"a.p12", 0, "pkcs12-file"},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, leaks (-want +got):\n%s", err, diff)
	}
}

func TestScanText(t *testing.T) {
	t.Parallel()
	own := random(24)
	got := New(own).ScanText("message", "Subject\n\n"+personalToken()+"\nand "+own)
	if diff := cmp.Diff([]Leak{{"message", 3, "github-pat"}, {"message", 4, OwnRule}}, got); diff != "" {
		t.Errorf("leaks (-want +got):\n%s", diff)
	}
}

func TestUnreadDiffIsNotClean(t *testing.T) {
	t.Parallel()
	whole := newFile("a", "one\ntwo")
	for name, diff := range map[string]io.Reader{
		"cut short":  strings.NewReader(strings.TrimSuffix(whole, "+two\n")),
		"read fails": io.MultiReader(strings.NewReader(whole), iotest.ErrReader(errors.New("broken pipe"))),
	} {
		if _, err := New().Scan(diff); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

// A newer rule set may use a feature that this package would silently ignore.
func TestEveryRuleIsUnderstood(t *testing.T) {
	t.Parallel()
	text := strings.ReplaceAll(config.DefaultConfig, "\ndescription = ", "\n# ")
	var known struct {
		ruleSet
		Title, MinVersion string
	}
	check.OK(t, toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&known))
	if len(known.Rules) < 200 {
		t.Fatalf("only %d rules", len(known.Rules))
	}
	for _, r := range known.Rules {
		if (r.Regex.source == "") != (len(r.Keywords) == 0) {
			t.Errorf("%s has only one of a pattern and keywords", r.ID)
		}
		if slices.ContainsFunc(r.Keywords, func(word string) bool { return len(word) < 2 }) {
			t.Errorf("%s has a keyword that is too short to be filed", r.ID)
		}
		patterns := []pattern{r.Regex, r.Path}
		for _, list := range append(r.Allowlists, known.Allowlist) {
			patterns = append(append(patterns, list.Paths...), list.Regexes...)
		}
		for _, p := range patterns {
			if p.source != "" && p.compiled().MatchString("") {
				t.Errorf("%s: %s matches empty text", r.ID, p.source)
			}
		}
	}
}
