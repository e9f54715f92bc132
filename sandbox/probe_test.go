package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox"
)

func testProbe(t *testing.T, s *sandbox.Sandbox) {
	scratch := filepath.Join(t.TempDir(), "it's "+strings.Repeat("long", 40))
	findings, err := s.Probe(t.Context(), scratch)
	if err != nil || len(findings) != 9 {
		t.Fatalf("got %d findings, %v; want 9", len(findings), err)
	}
	for _, finding := range findings {
		if !finding.Held {
			t.Errorf("not true: %s (%s)", finding.Check, finding.Detail)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
}

// Not parallel: a program cannot run while another test's fork holds it open for writing.
func TestUnusableHostNamesTheRemedy(t *testing.T) {
	for name, tt := range map[string]struct {
		files  map[string]string
		remedy string
	}{
		"no codex":      {nil, "npm install"},
		"no bubblewrap": {map[string]string{"bin/codex": ""}, "npm install"},
		"no namespaces": {map[string]string{"bin/codex": "", "codex-resources/bwrap": "setting up uid map: Permission denied"}, "apparmor_restrict"},
		"masked proc":   {map[string]string{"bin/codex": "", "codex-resources/bwrap": "Can't mount proc on /newroot/proc"}, "systempaths"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, complaint := range tt.files {
				write(t, filepath.Join(dir, file), "#!/bin/sh\necho \"bwrap: "+complaint+"\" >&2; exit 1\n")
			}
			s, err := sandbox.New(sandbox.Options{Path: filepath.Join(dir, "bin")})
			if err == nil {
				_, err = s.Probe(t.Context(), t.TempDir())
			}
			if got, ok := errors.AsType[*sandbox.UnavailableError](err); !ok || !strings.Contains(got.Remedy, tt.remedy) {
				t.Errorf("got %v, want a remedy with %q", err, tt.remedy)
			}
		})
	}
}
