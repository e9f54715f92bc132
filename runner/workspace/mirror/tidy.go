package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
)

const (
	maxPacks = 40  // each fetch and each change adds one, and every git call opens them all
	maxTips  = 100 // every fetch reads them all
)

// tidySoon keeps the mirror quick as it grows. No object is ever dropped:
// checkouts and saved changes rely on ones that no ref reaches.
func (m *Mirror) tidySoon(ctx context.Context) {
	packs := slices.DeleteFunc(m.packFiles(), func(file string) bool { return filepath.Ext(file) != ".pack" })
	if len(packs) <= maxPacks || !m.tidying.CompareAndSwap(false, true) {
		return
	}
	m.store.disk.Background(ctx, "tidy a mirror", func(ctx context.Context) error {
		defer m.tidying.Store(false)
		return m.tidy(ctx)
	})
}

func (m *Mirror) tidy(ctx context.Context) error {
	return m.shared(ctx, func() error {
		return locked(ctx, m.dir+".tidy.lock", (*flock.Flock).TryLockContext, func() error {
			if err := m.fetching(ctx, m.dropLitter); err != nil {
				return err
			}
			for _, objects := range m.allObjects() {
				// A geometric repack merges the small packs without regard to reachability.
				repack := m.gitOn([]string{objects}, "repack", "--geometric=2", "-d", "-n", "--quiet", "--no-write-bitmap-index")
				repack.Config, repack.Idle = []string{"pack.threads=1"}, true
				if _, err := repack.Run(ctx); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// packFiles returns the paths of all files in the directories of packs.
func (m *Mirror) packFiles() (paths []string) {
	for _, objects := range m.allObjects() {
		for _, file := range disk.List(filepath.Join(objects, "pack")) {
			paths = append(paths, filepath.Join(objects, "pack", file.Name()))
		}
	}
	return paths
}

// dropLitter removes the least recently fetched refs, and the files of killed
// fetches and repacks. The caller has excluded running ones.
func (m *Mirror) dropLitter() (err error) {
	tipDir := filepath.Join(m.dir, tipRefs)
	tips := disk.List(tipDir)
	slices.SortFunc(tips, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, tip := range tips[min(len(tips), maxTips):] {
		err = errors.Join(err, os.Remove(filepath.Join(tipDir, tip.Name())))
	}
	for _, file := range m.packFiles() {
		name := filepath.Base(file)
		abandoned := strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-")
		if abandoned || filepath.Ext(name) == ".keep" {
			err = errors.Join(err, os.Remove(file))
		}
	}
	return err
}
