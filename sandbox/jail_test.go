package sandbox_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

// newSandbox puts the pinned Codex in front of opts.Path.
func newSandbox(t testing.TB, opts sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	bin, err := tools.AgentBin()
	if err != nil {
		t.Fatal(err)
	}
	opts.Path = bin + ":" + opts.Path
	s, err := sandbox.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func hostSandbox(t testing.TB) *sandbox.Sandbox {
	t.Helper()
	return newSandbox(t, sandbox.Options{Path: os.Getenv("PATH"), Home: os.Getenv("HOME")})
}

// shell runs a script that must succeed, and returns what it printed.
func shell(t *testing.T, s *sandbox.Sandbox, spec sandbox.Spec, script string) string {
	t.Helper()
	var out bytes.Buffer
	spec.Args, spec.Stdout, spec.Stderr = []string{"sh", "-ec", script}, &out, &out
	if code, err := s.Run(t.Context(), spec); code != 0 || err != nil {
		t.Fatalf("%s: exit %d, %v\n%s", script, code, err, &out)
	}
	return strings.TrimSpace(out.String())
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

// bothStarts runs a test on a jail that skips init and on one that needs it.
func bothStarts(t *testing.T, test func(*testing.T, sandbox.Spec)) {
	for name, spec := range map[string]sandbox.Spec{"direct": {}, "init": {Gateway: http.NotFoundHandler()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, spec)
		})
	}
}

func TestExitCodes(t *testing.T) {
	t.Parallel()
	s := hostSandbox(t)
	bothStarts(t, func(t *testing.T, spec sandbox.Spec) {
		for want, args := range map[int][]string{
			0:   {"true"},
			1:   {"sh", "-c", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1"},
			127: {"no-such-command"},
			137: {"sh", "-c", "kill -9 $$"},
		} {
			spec.Args = args
			if got, err := s.Run(t.Context(), spec); got != want || err != nil {
				t.Errorf("%q: got exit %d, %v; want %d", args, got, err, want)
			}
		}
	})
}

func TestJailThatCannotStartIsAnError(t *testing.T) {
	t.Parallel()
	s := hostSandbox(t)
	bothStarts(t, func(t *testing.T, spec sandbox.Spec) {
		spec.Args, spec.Dir = []string{"true"}, "/missing"
		_, err := s.Run(t.Context(), spec)
		if got, ok := errors.AsType[*sandbox.UnavailableError](err); !ok || !strings.Contains(got.Reason, "/missing") {
			t.Errorf("got %v, want an UnavailableError that names the directory", err)
		}
	})
}

func TestCommandGetsItsSpecAndNothingElse(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, sandbox.Options{})
	bothStarts(t, func(t *testing.T, spec sandbox.Spec) {
		spec.Dir, spec.Stdin = "/usr", strings.NewReader("input\n")
		spec.Env = []string{"A=first", "A=--bind $x 'y'", "PATH=/ignored"}
		got := shell(t, s, spec, `cat; echo "$A"; pwd; id -un; env | cut -d= -f1 | grep -vx -e _ -e SHLVL -e OLDPWD | sort | xargs; ls /proc/self/fd | xargs`)
		// Descriptor 3 is the directory that ls is reading.
		if want := "input\n--bind $x 'y'\n/usr\nagent\nA HOME LANG PATH PWD\n0 1 2 3"; got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestHostIsReadOnly(t *testing.T) {
	t.Parallel()
	got := shell(t, hostSandbox(t), sandbox.Spec{}, `
		for path in / /usr/bin /etc/passwd /run/moltenhub/codex/bin /proc/1/exe /proc/sys/kernel/core_pattern /proc/sysrq-trigger /tmp; do
			if test -w $path; then echo $path; fi
		done`)
	if got != "/tmp" {
		t.Errorf("writable: %q, want only /tmp", got)
	}
}

func TestMountModes(t *testing.T) {
	t.Parallel()
	s := hostSandbox(t)
	for name, tt := range map[string]struct {
		mount            sandbox.Mount
		now, later, host string
	}{
		"read-only":    {sandbox.Mount{}, "old", "old", "old"},
		"writable":     {sandbox.Mount{Mode: sandbox.Writable}, "new", "new", "new"},
		"overlay":      {sandbox.Mount{Mode: sandbox.Overlay}, "new", "old", "old"},
		"kept overlay": {sandbox.Mount{Mode: sandbox.Overlay, Scratch: t.TempDir()}, "new", "new", "old"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := write(t, filepath.Join(t.TempDir(), "a, b:c", "file"), "old")
			tt.mount.Source, tt.mount.Target = filepath.Dir(file), "/task"
			spec := sandbox.Spec{Dir: "/task", Mounts: []sandbox.Mount{tt.mount}}
			now := shell(t, s, spec, `(printf new >file) 2>/dev/null || true; cat file`)
			later := shell(t, s, spec, `cat file`)
			host, _ := os.ReadFile(file)
			if now != tt.now || later != tt.later || string(host) != tt.host {
				t.Errorf("got %s, later %s, on the host %s; want %s, %s, %s", now, later, host, tt.now, tt.later, tt.host)
			}
		})
	}
}

func TestEachJailHasItsOwnGateway(t *testing.T) {
	t.Parallel()
	s := hostSandbox(t)
	for _, name := range []string{"one", "two", "three"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := sandbox.Spec{Gateway: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, name, r.URL.Path)
			})}
			got := shell(t, s, spec, `node -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)' `+sandbox.GatewayURL+"/path")
			if got != name+"/path" {
				t.Errorf("got %q, want %s/path", got, name)
			}
		})
	}
}

func TestServices(t *testing.T) {
	t.Parallel()
	s := hostSandbox(t)
	got := shell(t, s, sandbox.Spec{Services: []sandbox.Service{
		{Name: "foreground", Command: "echo noise; echo one >/tmp/a; exec sleep 600", Ready: "test -s /tmp/a"},
		{Name: "detached", Command: "(sleep 0.05; cp /tmp/a /tmp/b) &", Ready: "test -s /tmp/b"},
	}}, "cat /tmp/b")
	if got != "one" {
		t.Errorf("got %q, want one", got)
	}

	for want, service := range map[sandbox.ServiceError]sandbox.Service{
		{Name: "db", Reason: "ended with exit status 3", Output: "no disk\n"}: {Name: "db", Command: "echo no disk; exit 3", Ready: "false"},
		{Name: "db", Reason: "was not ready after 50ms"}:                      {Name: "db", Command: "sleep 600", Ready: "sleep 600", Timeout: 50 * time.Millisecond},
	} {
		var out bytes.Buffer
		_, err := s.Run(t.Context(), sandbox.Spec{Args: []string{"echo", "ran"}, Services: []sandbox.Service{service}, Stdout: &out})
		if got, ok := errors.AsType[*sandbox.ServiceError](err); !ok || *got != want || out.Len() > 0 {
			t.Errorf("got %#v and output %q, want %#v and none", err, &out, want)
		}
	}
}

func TestCancelAtAnyMomentReturnsTheCause(t *testing.T) {
	t.Parallel()
	s := hostSandbox(t)
	bothStarts(t, func(t *testing.T, spec sandbox.Spec) {
		spec.Args = []string{"sleep", "600"}
		for delay := range 20 {
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Duration(delay)*time.Millisecond, io.ErrClosedPipe)
			if _, err := s.Run(ctx, spec); !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("after %d ms: got %v, want the context's cause", delay, err)
			}
			cancel()
		}
	})
}

func BenchmarkRun(b *testing.B) {
	s := hostSandbox(b)
	for name, gateway := range map[string]http.Handler{"direct": nil, "init": http.NotFoundHandler()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := s.Run(b.Context(), sandbox.Spec{Args: []string{"true"}, Gateway: gateway}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
