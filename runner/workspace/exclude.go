package workspace

import (
	"fmt"
	"os"
	"strings"
)

// Exclude has git ignore new files that match the patterns, as if a .gitignore
// that no jail can change named them. A later call replaces the patterns.
func (t *Tree) Exclude(patterns []string) error {
	if err := os.WriteFile(t.state(gitDir, "info", "exclude"), []byte(strings.Join(patterns, "\n")+"\n"), 0o600); err != nil {
		return fmt.Errorf("exclude generated files in %s: %w", t.name, err)
	}
	return nil
}
