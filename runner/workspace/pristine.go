package workspace

import (
	"context"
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
	if _, err := p.vouch(); err != nil {
		return err
	}
	// This runs even when nothing differs: it proves that the mirror has the tree.
	_, err := p.git(r, "read-tree", "-m", "-u", p.treeish, treeish).Run(ctx)
	return err
}

// vouch dates the index to now. Git rereads every file that is no older than the
// index, in case it was edited within the same second, and these have not been.
func (p *pristine) vouch() (second time.Time, err error) {
	now := time.Now().Add(-50 * time.Millisecond) // the kernel's clock for files is coarser
	return now.Truncate(time.Second), os.Chtimes(p.index(), time.Time{}, now)
}

// handOver writes the index for a jail. The files of the last second are made
// older: a jail cannot renew its index, so git would read them on every call.
func (p *pristine) handOver(file string) error {
	second, err := p.vouch()
	if err != nil {
		return err
	}
	return index.Copy(file, p.index(), func(e index.Entry) {
		ownInJail(e)
		if !e.IsFile() || e.Modified().Before(second) {
			return
		}
		// A file that keeps its time is merely read again.
		if path := p.files() + "/" + string(e.Path()); os.Chtimes(path, time.Time{}, second.Add(-time.Second)) == nil {
			if info, err := os.Lstat(path); err == nil {
				e.Describe(info)
			}
		}
	})
}

// jailUser is the user and group that a jail sees as the owner of its files.
const jailUser = 1000

// ownInJail makes an index written on the host describe a file as a jail
// sees it. Git takes a file with another owner for a changed one and would
// read the whole tree on every call. Its only setting against that also
// overlooks one file being moved over another of the same size.
func ownInJail(e index.Entry) { e.SetOwner(jailUser) }
