package workspace

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Screenshots is the directory of a checkout whose images are shown on the pull request.
const Screenshots = ".moltenhub/pr-comment-screenshots"

// IsScreenshot reports whether a path in a checkout is named like a screenshot.
func IsScreenshot(file string) bool {
	return strings.HasPrefix(file, Screenshots+"/") &&
		slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(path.Ext(file)))
}

// ignoredScreenshots lists the new screenshots that .gitignore would keep out.
func (t *Tree) ignoredScreenshots(s *session) ([]string, error) {
	if !disk.Exists(filepath.Join(t.files(), Screenshots)) {
		return nil, nil
	}
	out, err := s.on("index")("", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", Screenshots)
	return slices.DeleteFunc(git.Fields(out), func(file string) bool { return !IsScreenshot(file) }), err
}
