package workspace

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// backend serves the fixture's remote as /origin.git.
func (f *fixture) backend() http.Handler {
	return &cgi.Handler{
		Path: must(exec.LookPath("git"))(f), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(f.origin), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=app"},
	}
}

func (f *fixture) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	f.Cleanup(server.Close)
	return server.URL + "/origin.git"
}

func token(value string) func(context.Context, Access) (string, error) {
	return func(context.Context, Access) (string, error) { return value, nil }
}

func TestTokensAreFreshAndLeaveNoTrace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	prefix := "ghs_" + digest(f.data)
	// Whatever follows the prefix, its encoding starts like this.
	encoded := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + prefix))[:48]
	var minted atomic.Int32
	backend := f.backend()
	url := f.serve(func(w http.ResponseWriter, r *http.Request) {
		lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range lines {
			if argv, _ := os.ReadFile(path); strings.Contains(string(argv), prefix) || strings.Contains(string(argv), encoded) {
				t.Errorf("token in %q", argv)
			}
		}
		user, password, _ := r.BasicAuth()
		latest := fmt.Sprint(prefix, ".", minted.Load())
		mayRead := password == fmt.Sprint(latest, Read) && !strings.Contains(r.RequestURI, "receive-pack")
		if user != "x-access-token" || !mayRead && password != fmt.Sprint(latest, Write) {
			http.Error(w, "refused "+password+" "+r.Header.Get("Authorization"), http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	})
	r := f.manager.Mirror(Remote{Key: "origin", URL: url, Token: func(_ context.Context, access Access) (string, error) {
		return fmt.Sprintf("%s.%d%d", prefix, minted.Add(1), access), nil
	}})
	ok(t, publishEdit(f, must(f.manager.Create(f.ctx, "task"))(t), r, "work"))
	equal(t, minted.Load(), 2)
	f.awaitSpare()
	equal(t, f.sh(f.data, "grep -rl -e "+prefix+" -e "+encoded+" . || true"), "")

	for _, expired := range []Remote{
		{Key: "origin", URL: url, Token: token(prefix + ".old")},
		{Key: "origin", URL: strings.Replace(url, "//", "//x-access-token:"+prefix+".old@", 1)},
	} {
		_, err := f.manager.Mirror(expired).Fetch(f.ctx, mainRef)
		wantFailure(t, err, failure.Credentials, "refused the credentials")
		if text := fmt.Sprint(err); strings.Contains(text, prefix) || strings.Contains(text, encoded) {
			t.Errorf("token in %q", text)
		}
	}
}

func TestHTTPFailures(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	elsewhere := f.serve(func(http.ResponseWriter, *http.Request) { t.Error("the token followed a redirect") })
	for status, kind := range map[int]failure.Kind{
		401: failure.Credentials, 404: failure.User, 301: failure.User, 429: failure.Transient, 503: failure.Transient, 0: failure.Transient,
	} {
		url := f.serve(func(w http.ResponseWriter, _ *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", elsewhere+"/info/refs?service=git-upload-pack")
			w.WriteHeader(status)
		})
		_, err := f.manager.Mirror(Remote{Key: "origin", URL: url, Token: token("secret")}).Fetch(f.ctx, mainRef)
		wantFailure(t, err, kind, "")
	}
}

func TestRefusedPushes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	sha := f.commit(f.work("echo two >a"))
	for _, test := range []struct {
		message string
		kind    failure.Kind
		cause   string
		reason  error
	}{
		{"refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission", failure.Credentials, "workflow", ErrWorkflow},
		{"error: GH006: Protected branch update failed for refs/heads/work.", failure.User, "protection", ErrProtected},
		{"error: GH013: Repository rule violations found\n- Commits must have verified signatures.", failure.User, "signed", ErrUnsigned},
		{"error: GH001: Large files detected.", failure.User, "too large", nil},
		{"not today", failure.User, "hook", nil},
	} {
		ok(t, writeFiles(f.origin, map[string]string{"message": test.message, "hooks/pre-receive": "#!/bin/sh\ncat message; exit 1"}))
		f.sh(f.origin, "chmod +x hooks/*")
		err := f.mirror.Push(f.ctx, sha, "work", "")
		wantFailure(t, err, test.kind, test.cause)
		equal(t, errors.Is(err, test.reason), test.reason != nil)
	}
}

func TestEnvironment(t *testing.T) {
	f := newFixture(t, "echo one >a")
	home := t.TempDir()
	fetch := func(remote Remote) error {
		_, err := f.manager.Mirror(remote).Fetch(f.ctx, mainRef)
		return err
	}
	t.Setenv("HOME", home)
	t.Setenv("GIT_OBJECT_DIRECTORY", "/nonexistent")

	t.Run("the user's set-up applies only without a token", func(t *testing.T) {
		f.sh(home, `export HOME=$PWD; mkdir hooks; printf '#!/bin/sh\ntouch %s/ran\n' $PWD >hooks/pre-push; chmod +x hooks/*; cp hooks/pre-push hooks/reference-transaction
			git config --global core.hooksPath $PWD/hooks; git config --global commit.gpgSign true; git config --global core.autocrlf true
			git config --global url.`+f.origin+`.insteadOf /alias`)
		r := f.manager.Mirror(Remote{Key: "alias", URL: "/alias"})
		heads := must(r.Fetch(f.ctx, mainRef))(t)
		must(r.Commit(f.ctx, At(heads[mainRef]), botCommit()))(t)
		equal(t, exists(filepath.Join(home, "ran")), false)
		wantFailure(t, fetch(Remote{Key: "alias", URL: "/alias", Token: token("secret")}), failure.User, "not found")
	})
	t.Run("ssh", func(t *testing.T) {
		t.Setenv("GIT_SSH_VARIANT", "simple")
		t.Setenv("GIT_SSH_COMMAND", `sh -c 'eval "$2"' ssh`)
		ok(t, fetch(Remote{Key: "ssh", URL: "git@localhost:" + f.origin}))
	})
	t.Run("proxy", func(t *testing.T) {
		direct := f.serve(http.NotFound)
		t.Setenv("no_proxy", "")
		t.Setenv("NO_PROXY", "")
		t.Setenv("http_proxy", strings.TrimSuffix(f.serve(f.backend().ServeHTTP), "/origin.git"))
		ok(t, fetch(Remote{Key: "proxy", URL: direct, Token: token("secret")}))
	})
	t.Run("certificate authority", func(t *testing.T) {
		server := httptest.NewTLSServer(f.backend())
		defer server.Close()
		remote := Remote{Key: "tls", URL: server.URL + "/origin.git", Token: token("secret")}
		wantFailure(t, fetch(remote), failure.Infrastructure, "certificate")
		ok(t, writeFiles(home, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}))
		t.Setenv("GIT_SSL_CAINFO", "")
		t.Setenv("SSL_CERT_FILE", filepath.Join(home, "ca.pem"))
		ok(t, fetch(remote))
	})
}

func TestGitDiesWithTheServer(t *testing.T) {
	t.Parallel()
	if url := os.Getenv("STALLED_URL"); url != "" {
		m := must(New(Options{DataDir: os.Getenv("STALLED_DATA")}))(t)
		must(m.Mirror(Remote{Key: "origin", URL: url, Token: token("secret")}).Fetch(t.Context(), mainRef))(t)
		return
	}
	f := newFixture(t, "echo one >a")
	events := make(chan string, 2)
	url := f.serve(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		events <- "connected"
		select {
		case <-r.Context().Done():
			events <- "hung up"
		case <-f.ctx.Done():
		}
	})
	await := func(want string) {
		select {
		case got := <-events:
			equal(t, got, want)
		case <-time.After(time.Minute):
			t.Fatal("git has not " + want)
		}
	}
	server := exec.CommandContext(f.ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "STALLED_URL=" + url, "STALLED_DATA=" + f.data}
	ok(t, server.Start())
	await("connected")
	ok(t, server.Process.Kill())
	_ = server.Wait()
	await("hung up")
	equal(t, must(f.mirror.Fetch(f.ctx, mainRef))(t)[mainRef], f.head)
}
