package workspace

import "testing"

func TestCheckoutOfABranchOutlivesARebuild(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	live := f.checkout("live", At(f.push("git checkout -b side; echo two >a")))
	f.sh(f.mirror.dir, "rm HEAD")

	must(f.mirror.Fetch(f.ctx, mainRef))(t)
	equal(t, f.jail(live, "git show HEAD:a"), "two")
}
