package yamlfile

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

type server struct {
	Name    string
	Port    uint16        `yaml:"port"`
	Secure  bool          `yaml:"secure,omitempty"`
	Wait    time.Duration `yaml:"wait"`
	Address netip.Addr    `yaml:"address"`
}

func (*server) ShorthandKey() string { return "name" }

func (s *server) Normalize() error {
	if s.Port == 13 {
		return Invalid("port", "is taken")
	}
	return nil
}

type config struct {
	Main   *server           `yaml:"main"`
	Others []server          `yaml:"others"`
	Env    map[string]string `yaml:"env"`
	CPUs   float64           `yaml:"cpus"`
}

func TestFormsOfOneFile(t *testing.T) {
	t.Parallel()
	const plain = "main:\n  name: café\n  port: 80\n  secure: true\n  wait: 90s\n  address: 192.0.2.1\nothers: [b]\nenv:\n  Mode: 1.10\ncpus: 1.5\n"
	want := config{&server{"café", 80, true, 90 * time.Second, netip.MustParseAddr("192.0.2.1")}, []server{{Name: "b"}}, map[string]string{"Mode": "1.10"}, 1.5}
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain)
		return text
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, text := range map[string]string{
		"plain":         plain,
		"BOM":           "\uFEFF" + plain,
		"UTF-16LE":      utf16(unicode.LittleEndian),
		"UTF-16BE":      utf16(unicode.BigEndian),
		"CRLF":          with("\n", "\r\n"),
		"markers":       "---\n" + plain + "---\n",
		"letter case":   with("main", "Main", "port", "PORT", "true", "yEs", "90s", "1M 30S"),
		"quotes":        with("80", `"80"`, "true", "'true'", "1.5", `"1.5"`),
		"leading zeros": with("80", "0080"),
		"merge":         with("  port: 80", "  <<: [{port: 80, name: other}, {port: 81}]"),
	} {
		var got config
		if err := Decode([]byte(text), &got); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEmptyChangesNothing(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "\uFEFF", "\r\n", "# comment", "---", "{}", "cpus:", "cpus: ~"} {
		got := config{CPUs: 2}
		if err := Decode([]byte(text), &got); err != nil || got.CPUs != 2 {
			t.Errorf("%q: got %v, %v", text, got.CPUs, err)
		}
	}
}

func TestDefaultsAreNotWritten(t *testing.T) {
	t.Parallel()
	defaults := config{Main: &server{Name: "a", Port: 1}, Others: []server{{Name: "a"}}, Env: map[string]string{"A": "a"}}
	got := defaults
	check.OK(t, Decode([]byte("main: &b {name: b}\nothers: [*b]\nenv: {A: b}"), &got))
	names := func(c config) string { return c.Main.Name + c.Others[0].Name + c.Env["A"] }
	if names(defaults) != "aaa" || names(got) != "bbb" || got.Main.Port != 1 {
		t.Errorf("defaults = %s, result = %s with port %d", names(defaults), names(got), got.Main.Port)
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 x\n")
	for i := range 30 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	const tooLarge = "the file is too large once its aliases"
	for text, want := range map[string]string{
		"main:\n  prot: 1":                    "line 2: main.prot: unknown key; did you mean port?",
		"colour: red":                         "line 1: colour: unknown key; the keys here are cpus, env, main, others",
		"cpus: 1\r\n\r\nCPUs: 2":              "line 3: cpus: the key is already set on line 1",
		"env:\n  A: b\n  A: c":                "line 3: env.A: the key is already set on line 2",
		"cpus: many":                          `line 1: cpus: expected a number, but found "many"`,
		"cpus: ''":                            `line 1: cpus: expected a number, but found ""`,
		"main: {port: 1.5}":                   `line 1: main.port: expected a whole number, but found "1.5"`,
		"main: {port: 70000}":                 `line 1: main.port: "70000" is out of range`,
		"main: {secure: maybe}":               `line 1: main.secure: expected true or false, but found "maybe"`,
		"main: {wait: 5}":                     "line 1: main.wait: expected a duration with its unit",
		"main: {address: here}":               "line 1: main.address: ",
		"main: {name: [a]}":                   "line 1: main.name: expected a single value, but found a list",
		"others: a":                           `line 1: others: expected a list, as in [first, second], but found "a"`,
		"others:\n- a\n-\n- b":                "line 3: others[1]: the item is empty",
		"others:\n- name: a\n  port: 13":      "line 3: others[0].port: is taken",
		"others:\n- !important a":             "line 2: others[0]: text that starts with ! needs quotes",
		"- a":                                 "line 1: expected keys with values",
		"cpus: 1\n---\ncpus: 2":               "line 2: a second document starts here",
		"main:\n\tname: a":                    "line 2: this is not valid YAML",
		"cpus: a: b":                          "line 1: this is not valid YAML",
		"cpus: 1\n\nothers: [*missing]":       "line 3: this is not valid YAML",
		"cpus: 1\nmain:\n  name: a\n port: 1": "line 4: this is not valid YAML",
		"cpus: 1\nmain: \x01":                 "line 2: this is not valid YAML",
		"cpus: 1\nmain: caf\xe9\n":            "line 2: the text is not UTF-8",
		strings.Repeat("#", MaxSize+1):        "the file is larger than 256 KiB",
		bomb.String():                         tooLarge,
		"others: &loop [*loop]":               tooLarge,
	} {
		if err := Decode([]byte(text), &config{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}
