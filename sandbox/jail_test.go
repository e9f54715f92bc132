package sandbox_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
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

func TestLocalBackEndConforms(t *testing.T) {
	t.Parallel()
	conform(t, hostSandbox(t))
}

func TestLocalJailInheritsNoVariable(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, sandbox.Options{})
	bothStarts(t, func(t *testing.T, spec sandbox.Spec) {
		spec.Limits = small()
		got := shell(t, s, spec, `env | cut -d= -f1 | grep -vx -e _ -e SHLVL -e OLDPWD | sort | xargs`)
		if want := "HOME LANG PATH PWD"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestLocalBackEndHasNoTierAboveTwo(t *testing.T) {
	t.Parallel()
	spec := sandbox.Spec{Args: []string{"true"}}
	spec.Enclose(tier.Boundary{Tier: tier.Privileged}, tier.Limits{})
	_, err := hostSandbox(t).Run(t.Context(), spec)
	if got, ok := errors.AsType[*sandbox.UnavailableError](err); !ok || !strings.Contains(got.Remedy, "sandbox.backend") {
		t.Errorf("got %v, want a refusal that names the setting", err)
	}
}

func BenchmarkRun(b *testing.B) {
	s := hostSandbox(b)
	for name, spec := range map[string]sandbox.Spec{"direct": {}, "limited": {Limits: small()}, "init": {Gateway: http.NotFoundHandler()}} {
		b.Run(name, func(b *testing.B) {
			spec.Args = []string{"true"}
			for b.Loop() {
				if _, err := s.Run(b.Context(), spec); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
