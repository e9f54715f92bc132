package git

import "testing"

func TestAnyComplaintAboutAPackShowsDamage(t *testing.T) {
	for stderr, want := range map[string]bool{
		"error: file /m.git/objects/pack/pack-8a7f30.pack is far too short to be a packfile\nfatal: not a tree object": true,
		"fatal: not a tree object": false,
	} {
		if got := ShowsDamage(&Error{Verb: "ls-tree", ExitCode: 128, Stderr: stderr}); got != want {
			t.Errorf("ShowsDamage(%q) = %t, want %t", stderr, got, want)
		}
	}
}
