package mirror

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/origin"
)

func token(value string) func(context.Context, Access) (string, error) {
	return func(context.Context, Access) (string, error) { return value, nil }
}

func TestTokensAreFreshAndLeaveNoTrace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	prefix := "ghp_" + disk.Digest(f.data)
	// Whatever follows the prefix, its encoding starts like this.
	encoded := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + prefix))[:48]
	var minted atomic.Int32
	backend := f.Backend()
	url := f.Serve(func(w http.ResponseWriter, r *http.Request) {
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
	r := f.store.Of(Remote{Key: "origin", URL: url, Token: func(_ context.Context, access Access) (string, error) {
		return fmt.Sprintf("%s.%d%d", prefix, minted.Add(1), access), nil
	}})
	check.Must(r.Fetch(f.ctx, origin.Main))(t)
	check.OK(t, r.Push(f.ctx, f.commit(f.work("echo two >a")), "work", ""))
	check.Equal(t, minted.Load(), 2)
	check.Equal(t, f.Sh(f.data, "grep -rl -e "+prefix+" -e "+encoded+" . || true"), "")

	for _, expired := range []Remote{
		{Key: "origin", URL: url, Token: token(prefix + ".old")},
		{Key: "origin", URL: strings.Replace(url, "//", "//x-access-token:"+prefix+".old@", 1)},
	} {
		_, err := f.store.Of(expired).Fetch(f.ctx, origin.Main)
		check.Failure(t, err, failure.Credentials, "refused the credentials")
		if text := fmt.Sprint(err); strings.Contains(text, prefix) || strings.Contains(text, encoded) {
			t.Errorf("token in %q", text)
		}
	}
}

func TestHTTPFailures(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	elsewhere := f.Serve(func(http.ResponseWriter, *http.Request) { t.Error("the token followed a redirect") })
	for status, kind := range map[int]failure.Kind{
		401: failure.Credentials, 404: failure.User, 301: failure.User, 429: failure.Transient, 503: failure.Transient, 0: failure.Transient,
	} {
		url := f.Serve(func(w http.ResponseWriter, _ *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", elsewhere+"/git-upload-pack")
			w.WriteHeader(status)
		})
		for _, remote := range []Remote{{URL: url, Token: token("secret")}, {URL: strings.Replace(url, "//", "//user:secret@", 1)}} {
			_, err := f.store.Of(remote).Fetch(f.ctx, origin.Main)
			check.Failure(t, err, kind, "")
		}
	}
}

func TestRefusedPushes(t *testing.T) {
	t.Parallel()
	eachTransport(t, "echo one >a", func(t *testing.T, f *fixture) {
		sha := f.commit(f.work("echo two >a"))
		for _, test := range []struct {
			message string
			kind    failure.Kind
			cause   string
			reason  error
		}{
			{"refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission", failure.Credentials, "workflow", ErrWorkflow},
			{"error: GH006: Protected branch update failed for refs/heads/work.", failure.User, "protection", nil},
			{"error: GH013: Repository rule violations found\n- Commits must have verified signatures.", failure.User, "signed", ErrUnsigned},
			{"error: GH001: Large files detected.", failure.User, "too large", nil},
			{"error: GH013: Repository rule violations found for refs/heads/fix-broken-link.", failure.User, "protection", nil},
			{"Unable to determine if workflow can be created or updated due to timeout", failure.Transient, "ran out of time", nil},
			{"not today", failure.User, "hook", nil},
		} {
			check.OK(t, disk.WriteFiles(f.Bare, map[string]string{"message": test.message, "hooks/pre-receive": "#!/bin/sh\ncat message; exit 1"}))
			f.Sh(f.Bare, "chmod +x hooks/*")
			err := f.mirror.Push(f.ctx, sha, "work", "")
			check.Failure(t, err, test.kind, test.cause)
			check.Equal(t, errors.Is(err, test.reason), test.reason != nil)
			check.Equal(t, Damaged(err), false)
		}
	})
}

func TestEnvironment(t *testing.T) {
	f := newFixture(t, "echo one >a")
	home := t.TempDir()
	fetch := func(remote Remote) error {
		_, err := f.store.Of(remote).Fetch(f.ctx, origin.Main)
		return err
	}
	t.Setenv("HOME", home)
	t.Setenv("GIT_OBJECT_DIRECTORY", "/nonexistent")

	t.Run("the user's set-up applies, but no hook", func(t *testing.T) {
		f.Sh(home, `export HOME=$PWD; mkdir hooks; printf '#!/bin/sh\ntouch %s/ran\n' $PWD >hooks/pre-push; chmod +x hooks/*; cp hooks/pre-push hooks/reference-transaction
			git config --global core.hooksPath $PWD/hooks; git config --global commit.gpgSign true; git config --global core.autocrlf true
			git config --global url.`+f.Bare+`.insteadOf /alias`)
		r := f.store.Of(Remote{Key: "alias", URL: "/alias"})
		heads := check.Must(r.Fetch(f.ctx, origin.Main))(t)
		check.Must(r.Commit(f.ctx, At(heads[origin.Main]), Commit{Author: Identity{Name: "app"}, Time: time.Now()}))(t)
		check.Equal(t, disk.Exists(filepath.Join(home, "ran")), false)
	})
	t.Run("ssh", func(t *testing.T) {
		t.Setenv("GIT_SSH_VARIANT", "simple")
		t.Setenv("GIT_SSH_COMMAND", `sh -c 'eval "$2"' ssh`)
		check.OK(t, fetch(Remote{Key: "ssh", URL: "git@localhost:" + f.Bare}))
	})
	t.Run("proxy", func(t *testing.T) {
		direct := f.Serve(http.NotFound)
		t.Setenv("no_proxy", "")
		t.Setenv("NO_PROXY", "")
		t.Setenv("http_proxy", strings.TrimSuffix(f.Serve(f.Backend().ServeHTTP), "/origin.git"))
		check.OK(t, fetch(Remote{Key: "proxy", URL: direct}))
	})
	t.Run("certificate authority", func(t *testing.T) {
		server := httptest.NewTLSServer(f.Backend())
		defer server.Close()
		remote := Remote{Key: "tls", URL: server.URL + "/origin.git"}
		check.Failure(t, fetch(Remote{Key: "tls", URL: remote.URL, Token: token("secret")}), failure.Infrastructure, "certificate")
		check.Failure(t, fetch(remote), failure.Infrastructure, "certificate")
		check.OK(t, disk.WriteFiles(home, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}))
		t.Setenv("GIT_SSL_CAINFO", "")
		t.Setenv("SSL_CERT_FILE", filepath.Join(home, "ca.pem"))
		check.OK(t, fetch(remote))
	})
}

func TestGitDiesWithTheServer(t *testing.T) {
	t.Parallel()
	if url := os.Getenv("STALLED_URL"); url != "" {
		check.Must(open(t, os.Getenv("STALLED_DATA")).Of(Remote{Key: "origin", URL: url}).Fetch(t.Context(), origin.Main))(t)
		return
	}
	f := newFixture(t, "echo one >a")
	events := make(chan string, 2)
	url := f.Serve(func(_ http.ResponseWriter, r *http.Request) {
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
			check.Equal(t, got, want)
		case <-time.After(time.Minute):
			t.Fatal("git has not " + want)
		}
	}
	server := exec.CommandContext(f.ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "STALLED_URL=" + url, "STALLED_DATA=" + f.data}
	check.OK(t, server.Start())
	await("connected")
	check.OK(t, server.Process.Kill())
	_ = server.Wait()
	await("hung up")
	check.Equal(t, check.Must(f.mirror.Fetch(f.ctx, origin.Main))(t)[origin.Main], f.Head)
}

func TestAHostIsAskedNoMoreThanItMustBe(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	var requests atomic.Int32
	backend := f.Backend()
	f.mirror = f.store.Of(Remote{Key: "origin", Token: token("secret"), URL: f.Serve(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		backend.ServeHTTP(w, r)
	})})
	fetch := func(ref, want string, wantRequests int32) {
		t.Helper()
		check.Equal(t, check.Must(f.mirror.Fetch(f.ctx, ref))(t)[ref], want)
		check.Equal(t, requests.Swap(0), wantRequests)
	}
	fetch(origin.Main, f.Head, 2)
	fetch(origin.Main, f.Head, 1)
	fetch(origin.Main, f.Push("echo two >a"), 2)
	sha := f.commit(f.work("echo three >a"))
	check.OK(t, f.mirror.Push(f.ctx, sha, "work", ""))
	check.Equal(t, requests.Swap(0), 1)
}

func TestAnAnswerThatIsCutOffLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 20000 >a")
	var left atomic.Int64 // of each answer's bytes
	backend := f.Backend()
	f.mirror = f.store.Of(Remote{Key: "origin", Token: token("secret"), URL: f.Serve(func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		backend.ServeHTTP(whole, r)
		_, _ = io.CopyN(w, whole.Body, left.Load())
	})})
	for _, size := range []int64{0, 2, 30, 80, 200, 9000} {
		left.Store(size)
		_, err := f.mirror.Fetch(f.ctx, origin.Main)
		check.Failure(t, err, failure.Transient, "broke off")
		check.Equal(t, f.Sh(f.mirror.dir, "find refs objects -type f"), "")
	}
	left.Store(1 << 20)
	sha := f.commit(f.work("echo two >a"))
	left.Store(10)
	check.Failure(t, f.mirror.Push(f.ctx, sha, "work", ""), failure.Transient, "broke off")
	left.Store(1 << 20)
	check.OK(t, f.mirror.Push(f.ctx, sha, "work", ""))
}

func TestACommitThatNobodyHas(t *testing.T) {
	t.Parallel()
	eachTransport(t, "echo one >a", func(t *testing.T, f *fixture) {
		check.Equal(t, errors.Is(f.mirror.Ensure(f.ctx, strings.Repeat("a", 40)), ErrNoCommit), true)
	})
}

func TestARenamedRepositoryIsFollowedOnItsOwnServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	backend := f.Backend()
	url := f.Serve(func(w http.ResponseWriter, r *http.Request) {
		if service, old := strings.CutPrefix(r.URL.Path, "/old.git"); old {
			http.Redirect(w, r, "/origin.git"+service, http.StatusMovedPermanently)
			return
		}
		backend.ServeHTTP(w, r)
	})
	f.mirror = f.store.Of(Remote{Key: "origin", Token: token("secret"), URL: strings.Replace(url, "origin.git", "old.git", 1)})
	sha := f.commit(f.work("echo two >a"))
	check.OK(t, f.mirror.Push(f.ctx, sha, "work", ""))
	check.Equal(t, f.Sh(f.Bare, "git rev-parse work"), sha)
}

func TestAnErrorPageIsNotTakenForGitsWords(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	url := f.Serve(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "<html>Something is broken. Authentication failed?</html>")
	})
	_, err := f.store.Of(Remote{Key: "origin", URL: url, Token: token("secret")}).Fetch(f.ctx, origin.Main)
	check.Failure(t, err, failure.Transient, "could not be reached")
	check.Equal(t, Damaged(err), false)
}

func TestAMarkKeepsEqualCommitsOffOneBranch(t *testing.T) {
	t.Parallel()
	eachTransport(t, "echo one >a", func(t *testing.T, f *fixture) {
		f.Sh(f.Bare, "git config receive.fsckObjects true")
		work := f.work("echo two >a")
		push := func(mark string) error {
			commit := Commit{Message: "Fix it\n\nAt last.", Author: Identity{"app", "app@example.com"}, Time: time.Unix(1_700_000_000, 0), Mark: mark}
			return f.mirror.Push(f.ctx, check.Must(f.mirror.Commit(f.ctx, work, commit))(t), "work", "")
		}
		check.OK(t, push("first"))
		check.OK(t, push("first"))
		check.Equal(t, errors.Is(push("second"), ErrMoved), true)
		check.Equal(t, f.Sh(f.Bare, "git log -1 --format=%B work"), "Fix it\n\nAt last.")
	})
}
