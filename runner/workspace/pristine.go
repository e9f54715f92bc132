package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/index"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// pristine is a checkout that no jail has seen, so the host may run git in it.
type pristine struct {
	dir     string
	treeish string
}

func (p *pristine) files() string { return filepath.Join(p.dir, "files") }
func (p *pristine) index() string { return filepath.Join(p.dir, "index") }

func (p *pristine) git(r *mirror.Mirror, args ...string) git.Command {
	c := r.Git(args...)
	c.Env = []string{"GIT_WORK_TREE=" + p.files(), "GIT_INDEX_FILE=" + p.index()}
	return c
}

// fill makes a whole checkout, with every core or at idle priority.
func fill(ctx context.Context, base *disk.Disk, r *mirror.Mirror, treeish string, idle bool) (*pristine, error) {
	p := &pristine{dir: base.TempName(), treeish: treeish}
	if err := disk.MakeDirs(p.files(), "."); err != nil {
		return nil, err
	}
	c := p.git(r, "read-tree", "--reset", "-u", treeish)
	if c.Idle = idle; !idle {
		c.Config = []string{"checkout.workers=0", "checkout.thresholdForParallelism=500"}
	}
	if _, err := c.Run(ctx); err != nil {
		base.Remove(ctx, p.dir)
		return nil, err
	}
	return p, nil
}

// update writes only the files that differ.
func (p *pristine) update(ctx context.Context, r *mirror.Mirror, treeish string) error {
	// Git rereads every file that is no older than the index, in case it was
	// edited within the same second. These have not been.
	if err := os.Chtimes(p.index(), time.Time{}, time.Now().Add(time.Second)); err != nil {
		return err
	}
	// This runs even when nothing differs: it proves that the mirror has the tree.
	_, err := p.git(r, "read-tree", "-m", "-u", p.treeish, treeish).Run(ctx)
	return err
}

// handOver writes the index for a jail, dated to the next second. A jail cannot
// renew its index, so git would otherwise read a fresh checkout on every call.
// What git then overlooks, [Tree.doubt] does not.
func (p *pristine) handOver(file string) error {
	return errors.Join(index.Copy(file, p.index(), ownInJail), os.Chtimes(file, time.Time{}, time.Now().Add(time.Second)))
}

// jailUser is the user and group that a jail sees as the owner of its files.
const jailUser = 1000

// ownInJail makes an index written on the host describe a file as a jail
// sees it. Git takes a file with another owner for a changed one and would
// read the whole tree on every call. Its only setting against that also
// overlooks one file being moved over another of the same size.
func ownInJail(e index.Entry) { e.SetOwner(jailUser) }
