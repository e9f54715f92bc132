package mirror

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
)

// quarantine gives op the variables under which git reads the mirror's objects
// and writes packs elsewhere. They enter the mirror only if op succeeds.
func (m *Mirror) quarantine(ctx context.Context, op func(env []string) error) error {
	dir := m.store.disk.TempName()
	defer os.RemoveAll(dir)
	if err := disk.MakeDirs(dir, "pack"); err != nil {
		return fmt.Errorf("make room for a pack: %w", err)
	}
	if err := op([]string{"GIT_OBJECT_DIRECTORY=" + dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quotePath(m.Objects())}); err != nil {
		return err
	}
	for _, file := range disk.List(filepath.Join(dir, "pack")) {
		name, isPack := strings.CutSuffix(file.Name(), ".pack")
		if !isPack {
			continue
		}
		for _, file := range []string{name + ".pack", name + ".idx"} { // the index makes the pack visible
			if err := os.Rename(filepath.Join(dir, "pack", file), filepath.Join(m.Objects(), "pack", file)); err != nil {
				return fmt.Errorf("add a pack to the mirror: %w", err)
			}
		}
		m.tidySoon(ctx)
	}
	return nil
}

// quotePath protects a path in one of git's colon-separated lists.
func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}
