package git

import (
	"context"
	"errors"
	"os/exec"
	"testing"
)

func TestVersion(t *testing.T) {
	if _, err := CheckVersion(t.Context()); err != nil {
		t.Error(err)
	}
	for version, want := range map[string]bool{"2.39.0": true, "2.50.1 (Apple Git-155)": true, "3.0.0": true, "2.38.9": false, "2.4.0": false, "": false} {
		if got := supported(version) == nil; got != want {
			t.Errorf("%q: supported = %t", version, got)
		}
	}
}

func TestIsRefAgreesWithGit(t *testing.T) {
	for _, name := range []string{
		"a", "-a", "é/x", "a.b", "@", "a@b", "a.lockx", "a+b", "", "a b", "a..b", ".a", "a/.b", "a.", "a./b", "a/", "a//b",
		"a.lock", "a.lock/b", "a@{b", "a*", "a?", "a[", `a\b`, "a:b", "a~", "a^", "a\n", "a\x7f",
	} {
		ref := "refs/heads/" + name
		if want := exec.Command("git", "check-ref-format", ref).Run() == nil; IsRef(ref) != want {
			t.Errorf("IsRef(%q) = %t", ref, !want)
		}
	}
}

func TestEndedContextGivesItsCause(t *testing.T) {
	cause := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	if _, err := (Command{Args: []string{"version"}}).Run(ctx); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}
