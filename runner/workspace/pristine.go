package workspace

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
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
	// edited within the same second. These have not been, up to this moment.
	// The margin covers the kernel's coarser clock.
	if err := os.Chtimes(p.index(), time.Time{}, time.Now().Add(-50*time.Millisecond)); err != nil {
		return err
	}
	// This runs even when nothing differs: it proves that the mirror has the tree.
	_, err := p.git(r, "read-tree", "-m", "-u", p.treeish, treeish).Run(ctx)
	return err
}
