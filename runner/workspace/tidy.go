package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

const (
	maxPacks = 40  // each fetch and each change adds one, and every git call opens them all
	maxTips  = 100 // every fetch reads them all
)

// tidySoon keeps the mirror quick as it grows. No object is ever dropped:
// checkouts and saved changes rely on ones that no ref reaches.
func (r *Mirror) tidySoon(ctx context.Context) {
	packs := slices.DeleteFunc(listFiles(filepath.Join(r.objects(), "pack")), func(file fs.FileInfo) bool {
		return filepath.Ext(file.Name()) != ".pack"
	})
	if len(packs) <= maxPacks || !r.tidying.CompareAndSwap(false, true) {
		return
	}
	r.manager.background(ctx, "tidy a mirror", func(ctx context.Context) error {
		defer r.tidying.Store(false)
		return r.tidy(ctx)
	})
}

func (r *Mirror) tidy(ctx context.Context) error {
	return r.shared(ctx, func() error {
		return locked(ctx, r.dir+".tidy.lock", (*flock.Flock).TryLockContext, func() error {
			if err := r.fetching(ctx, r.dropLitter); err != nil {
				return err
			}
			// A geometric repack merges the small packs without regard to reachability.
			repack := r.git("repack", "--geometric=2", "-d", "-n", "--quiet", "--no-write-bitmap-index")
			repack.Config, repack.Idle = []string{"pack.threads=1"}, true
			_, err := repack.Run(ctx)
			return err
		})
	})
}

// dropLitter removes the least recently fetched refs, and the files of killed
// fetches and repacks. The caller has excluded running ones.
func (r *Mirror) dropLitter() (err error) {
	tipDir, packDir := filepath.Join(r.dir, tipRefs), filepath.Join(r.objects(), "pack")
	tips := listFiles(tipDir)
	slices.SortFunc(tips, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, tip := range tips[min(len(tips), maxTips):] {
		err = errors.Join(err, os.Remove(filepath.Join(tipDir, tip.Name())))
	}
	for _, file := range listFiles(packDir) {
		name := file.Name()
		abandoned := strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-")
		if abandoned || filepath.Ext(name) == ".keep" {
			err = errors.Join(err, os.Remove(filepath.Join(packDir, name)))
		}
	}
	return err
}

// listFiles returns what can be read of dir.
func listFiles(dir string) []fs.FileInfo {
	entries, _ := os.ReadDir(dir)
	files := make([]fs.FileInfo, 0, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	return files
}
