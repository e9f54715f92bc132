package fakegithub_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// tenLines is long enough to have lines outside a hunk.
const tenLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"

// world is a fake with one private repository, and a receiver that verifies
// and decodes every webhook as the App does.
type world struct {
	*testing.T
	gh         *fakegithub.Server
	repo       *fakegithub.Repo
	maintainer *fakegithub.User
	token      string
	expected   []string // parts of the problems that the test causes on purpose
}

func start(t *testing.T, opts fakegithub.Options) *world {
	t.Helper()
	t.Parallel()
	opts.Dir = t.TempDir()
	gh := check.Sure(fakegithub.Start(opts))
	receiver := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		payload, err := github.ValidatePayload(r, []byte(gh.WebhookSecret))
		if err == nil {
			_, err = github.ParseWebHook(github.WebHookType(r), payload)
		}
		if err != nil && t.Context().Err() == nil {
			t.Errorf("webhook %s: %v", github.WebHookType(r), err)
		}
		rw.WriteHeader(http.StatusAccepted)
	}))
	gh.SetWebhookURL(receiver.URL)
	w := &world{T: t, gh: gh, token: gh.Token()}
	t.Cleanup(func() {
		gh.Close()
		receiver.Close()
		w.checkProblems()
	})
	w.repo = check.Sure(gh.CreateRepo(fakegithub.RepoOptions{
		Name: "widgets", DefaultBranch: "trunk", Files: fakegithub.Files{"n.txt": tenLines, "dir/é \"x\".txt": "odd\n"},
	}))
	w.maintainer = w.repo.Collaborator("maintainer", fakegithub.Maintain)
	return w
}

func (w *world) checkProblems() {
	for _, problem := range w.gh.Problems() {
		expected := false
		for _, part := range w.expected {
			expected = expected || strings.Contains(problem, part)
		}
		if !expected {
			w.Errorf("problem: %s", problem)
		}
	}
}

func (w *world) wait(done func() bool) {
	w.Helper()
	if err := w.gh.WaitFor(w.Context(), done); err != nil {
		w.Fatal(err)
	}
}

// events returns the names of the chosen webhooks so far.
func (w *world) events(names ...string) []string {
	var events []string
	for _, d := range w.gh.Webhooks.Deliveries(names...) {
		events = append(events, d.Event+"."+d.Action)
	}
	return events
}

type answer struct {
	status int
	header http.Header
	body   string
}

func decode[T any](a answer) (v T) {
	check.Sure(0, json.Unmarshal([]byte(a.body), &v))
	return v
}

// try sends "METHOD path". A path with no leading slash is below the repository.
func (w *world) try(request, body string, header ...string) (answer, error) {
	method, url, _ := strings.Cut(request, " ")
	switch {
	case strings.HasPrefix(url, "/"):
		url = w.gh.APIURL + url
	case !strings.HasPrefix(url, "http"):
		url = w.gh.APIURL + "/repos/acme/widgets/" + url
	}
	req := check.Sure(http.NewRequestWithContext(w.Context(), method, url, strings.NewReader(body)))
	if w.token != "" {
		req.Header.Set("Authorization", "Bearer "+w.token)
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(text)}, err
}

// want sends a request and checks the answer's status and parts of its body.
func (w *world) want(status int, request, body string, parts ...string) answer {
	w.Helper()
	a, err := w.try(request, body)
	if err != nil || a.status != status {
		w.Fatalf("%s: got %d %.400s (%v), want %d", request, a.status, a.body, err, status)
	}
	check.Contains(w, a.body, parts...)
	return a
}

// as returns the world seen with another token.
func (w *world) as(token string) *world {
	other := *w
	other.token = token
	return &other
}

func (w *world) git(dir string, args ...string) (string, error) {
	credentials := strings.Replace(w.gh.WebURL, "://", "://x-access-token:"+w.token+"@", 1)
	if w.token != "" {
		args = append([]string{"-c", "url." + credentials + ".insteadOf=" + w.gh.WebURL}, args...)
	}
	cmd := exec.CommandContext(w.Context(), "git", append([]string{"-c", "user.name=bot", "-c", "user.email=bot@example.com"}, args...)...)
	cmd.Dir = cmp.Or(dir, w.TempDir())
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
	out, err := cmd.CombinedOutput()
	return string(bytes.TrimSpace(out)), err
}

func (w *world) mustGit(dir string, args ...string) string {
	w.Helper()
	out, err := w.git(dir, args...)
	if err != nil {
		w.Fatalf("git %v: %v: %s", args, err, out)
	}
	return out
}

func (w *world) gitRefused(dir, reason string, args ...string) {
	w.Helper()
	out, err := w.git(dir, args...)
	if err == nil {
		w.Fatalf("git %v succeeded: %s", args, out)
	}
	check.Contains(w, out, reason)
}

// clone returns a working copy with one new commit, which adds a file.
func (w *world) clone(path, content string) string {
	w.Helper()
	dir := w.TempDir()
	w.mustGit(dir, "clone", w.repo.CloneURL, ".")
	check.Sure(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o750))
	check.Sure(0, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
	w.mustGit(dir, "add", ".")
	w.mustGit(dir, "commit", "-m", "Add "+path)
	return dir
}

// pull opens a person's pull request that changes the first line of n.txt.
func (w *world) pull(opts fakegithub.PullOptions) *fakegithub.Pull {
	opts.Files = fakegithub.Files{"n.txt": "one" + tenLines[1:]}
	return w.repo.OpenPull(w.repo.Collaborator("contributor", fakegithub.Write), opts)
}
