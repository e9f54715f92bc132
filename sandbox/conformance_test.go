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
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// conform holds a back end to all that callers of Run rely on.
func conform(t *testing.T, s *sandbox.Sandbox) {
	for name, test := range map[string]func(*testing.T, *sandbox.Sandbox){
		"ExitCodes":                        testExitCodes,
		"JailThatCannotStartIsAnError":     testJailThatCannotStartIsAnError,
		"CommandGetsItsSpecAndNothingElse": testCommandGetsItsSpecAndNothingElse,
		"HostIsReadOnly":                   testHostIsReadOnly,
		"MountModes":                       testMountModes,
		"EachJailHasItsOwnGateway":         testEachJailHasItsOwnGateway,
		"Services":                         testServices,
		"CancelAtAnyMomentReturnsTheCause": testCancelAtAnyMomentReturnsTheCause,
		"LargeStreams":                     testLargeStreams,
		"Layers":                           testLayers,
		"Limits":                           testLimits,
		"NoNetwork":                        testNoNetwork,
		"Probe":                            testProbe,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func small() tier.Limits { return tier.Limits{Memory: 64 << 20, CPUs: 1, Processes: 40} }

// bothStarts runs a test on a jail that skips init and on one that needs it.
func bothStarts(t *testing.T, test func(*testing.T, sandbox.Spec)) {
	for name, spec := range map[string]sandbox.Spec{"direct": {}, "init": {Gateway: http.NotFoundHandler()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, spec)
		})
	}
}

func testExitCodes(t *testing.T, s *sandbox.Sandbox) {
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

func testJailThatCannotStartIsAnError(t *testing.T, s *sandbox.Sandbox) {
	bothStarts(t, func(t *testing.T, spec sandbox.Spec) {
		spec.Args, spec.Dir = []string{"true"}, "/missing"
		_, err := s.Run(t.Context(), spec)
		if got, ok := errors.AsType[*sandbox.UnavailableError](err); !ok || !strings.Contains(got.Reason, "/missing") {
			t.Errorf("got %v, want an UnavailableError that names the directory", err)
		}
	})
}

func testCommandGetsItsSpecAndNothingElse(t *testing.T, s *sandbox.Sandbox) {
	bothStarts(t, func(t *testing.T, spec sandbox.Spec) {
		spec.Dir, spec.Stdin = "/etc", strings.NewReader("input\n")
		spec.Env = []string{"A=first", "A=--bind $x 'y'", "PATH=/ignored"}
		got := shell(t, s, spec, `cat; echo "$A"; pwd; id -un; case $PATH in *ignored*) exit 1;; esac; ls /proc/self/fd | xargs`)
		// Descriptor 3 is the directory that ls is reading.
		if want := "input\n--bind $x 'y'\n/etc\nagent\n0 1 2 3"; got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func testHostIsReadOnly(t *testing.T, s *sandbox.Sandbox) {
	got := shell(t, s, sandbox.Spec{}, `
		for path in / /usr/bin /etc/passwd /run/moltenhub/codex/bin /proc/1/exe /proc/sys/kernel/core_pattern /proc/sysrq-trigger /tmp; do
			if test -w $path; then echo $path; fi
		done`)
	if got != "/tmp" {
		t.Errorf("writable: %q, want only /tmp", got)
	}
}

func testMountModes(t *testing.T, s *sandbox.Sandbox) {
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

func testEachJailHasItsOwnGateway(t *testing.T, s *sandbox.Sandbox) {
	for _, name := range []string{"one", "two"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := sandbox.Spec{Gateway: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, name, r.URL.Path)
			})}
			if name == "two" { // an address as on the host's network, in an isolated jail
				spec.Enclose(tier.Boundary{Tier: tier.FullAccess}, tier.Limits{})
				spec.Tier = tier.Standard
			}
			got := shell(t, s, spec, fmt.Sprintf(`bash -c 'exec 5<>/dev/tcp/%s; printf "GET /path HTTP/1.0\r\n\r\n" >&5; tail -n 1 <&5'`,
				strings.NewReplacer("http://", "", ":", "/").Replace(spec.GatewayURL())))
			if got != name+"/path" {
				t.Errorf("got %q, want %s/path", got, name)
			}
		})
	}
}

func testServices(t *testing.T, s *sandbox.Sandbox) {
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

func testCancelAtAnyMomentReturnsTheCause(t *testing.T, s *sandbox.Sandbox) {
	bothStarts(t, func(t *testing.T, spec sandbox.Spec) {
		spec.Args = []string{"sleep", "600"}
		for _, delay := range []int{0, 1, 2, 3, 4, 6, 8, 12, 16, 64, 256} {
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Duration(delay)*time.Millisecond, io.ErrClosedPipe)
			if _, err := s.Run(ctx, spec); !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("after %d ms: got %v, want the context's cause", delay, err)
			}
			cancel()
		}
	})
}

func testLargeStreams(t *testing.T, s *sandbox.Sandbox) {
	input := strings.Repeat("\x10\x11\x00\r\n é", 1<<18) // it begins with the keys that detach from a container
	var stdout, stderr strings.Builder
	spec := sandbox.Spec{Args: []string{"sh", "-c", "cat; echo apart >&2"}, Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr}
	if code, err := s.Run(t.Context(), spec); code != 0 || err != nil || stdout.String() != input || stderr.String() != "apart\n" {
		t.Errorf("got exit %d, %v, %d of %d bytes and the errors %q", code, err, stdout.Len(), len(input), &stderr)
	}
	shell(t, s, sandbox.Spec{Stdin: strings.NewReader(input)}, "true") // which reads none of it
}

// testLayers follows a cache: trusted writes become layers, and others' never reach them.
func testLayers(t *testing.T, s *sandbox.Sandbox) {
	run := func(script string, layers ...string) (output, written string) {
		mount := sandbox.Mount{Target: "/cache", Mode: sandbox.Overlay, Scratch: t.TempDir(), Layers: layers}
		// The kernel leaves whiteouts in a directory of mode 0, which only root could delete.
		t.Cleanup(func() { _ = os.Chmod(filepath.Join(mount.Scratch, "work", "work"), 0o700) })
		return shell(t, s, sandbox.Spec{Dir: "/cache", Mounts: []sandbox.Mount{mount}}, script), sandbox.Written(mount.Scratch)
	}
	_, first := run("echo first >a; echo first >b; mkdir dir; touch dir/gone")
	_, second := run("echo second >b; rm -r dir; mkdir dir", first)
	run("echo poison >a; rm b; touch dir/planted", first, second)
	if got, _ := run("cat a b; ls dir", first, second); got != "first\nsecond" {
		t.Errorf("got %q, want what the two layers hold", got)
	}
}

// testLimits also holds Unenforced to the truth: what it lists is not limited, and the rest is.
func testLimits(t *testing.T, s *sandbox.Sandbox) {
	unenforced, err := s.Unenforced(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Log("not enforced here:", unenforced)
	var starved bool
	spec := sandbox.Spec{Limits: small(), OutOfMemory: func() { starved = true }}

	got := shell(t, s, spec, `sh -c 'i=0; while [ $i -lt 60 ]; do sleep 600 & i=$((i+1)); done' >/dev/null 2>&1 || echo limited`)
	if want := !slices.Contains(unenforced, tier.Processes); (got == "limited") != want || starved {
		t.Errorf("60 processes: got %q and out of memory %t; want limited %t", got, starved, want)
	}
	// The command outlives the process that is killed, as an agent does.
	got = shell(t, s, spec, `(head -c 200M /dev/zero | tail -n 1) >/dev/null 2>&1 || echo killed`)
	if want := !slices.Contains(unenforced, tier.Memory); (got == "killed") != want || starved != want {
		t.Errorf("200 MiB: got %q and out of memory %t; want both %t", got, starved, want)
	}
}

func testNoNetwork(t *testing.T, s *sandbox.Sandbox) {
	if got := shell(t, s, sandbox.Spec{}, `grep : /proc/net/dev | cut -d: -f1`); got != "lo" {
		t.Errorf("got the interfaces %q, want only lo", got)
	}
}
