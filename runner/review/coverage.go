package review

import (
	"path"
	"slices"
	"strings"
)

// File is one file of a change.
type File struct {
	Path string `json:"path"`
	// Digest stands for the file's diff without its line numbers, so a rebase
	// alters it only where it touches the change.
	Digest uint64 `json:"digest"`
	// Shown says that the diff was in the reviewer's prompt.
	Shown bool `json:"shown,omitempty"`
}

// Coverage is the change as the last pass found it, by path.
type Coverage map[string]Covered

// Covered is a file's diff, and whether any pass has read it as it is.
type Covered struct {
	Digest uint64 `json:"digest"`
	Read   bool   `json:"read,omitempty"`
}

func (c Coverage) hasRead(f File) bool { return c[f.Path] == Covered{f.Digest, true} }

// Changed returns the paths at which files differ from the change as it was.
// What merely came in from the base branch is in neither, so it is not listed.
func (c Coverage) Changed(files []File) []string {
	var changed []string
	present := make(map[string]bool, len(files))
	for _, f := range files {
		if present[f.Path] = true; c[f.Path].Digest != f.Digest {
			changed = append(changed, f.Path)
		}
	}
	for name := range c {
		if !present[name] {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	return changed
}

// After returns the coverage after a pass over files, and what is still unread.
// The reviewer is believed about what it skipped, but not about the rest: a
// file that was not in its prompt is read only if the trail shows it.
func (c Coverage) After(files []File, skipped []string, trail Trail) (next Coverage, unread []string) {
	known := make(map[string]bool, len(skipped)) // whether a skipped name is a part of the change
	for _, name := range skipped {
		known[fromRoot(name)] = false
	}
	next = make(Coverage, len(files))
	for _, f := range files {
		read := f.Shown || trail.shows(f.Path)
		for name := f.Path; ; name = path.Dir(name) {
			if _, ok := known[name]; ok {
				known[name], read = true, false
			}
			if name == path.Dir(name) {
				break
			}
		}
		if read = read || c.hasRead(f); !read {
			unread = append(unread, f.Path)
		}
		next[f.Path] = Covered{f.Digest, read}
	}
	described := slices.DeleteFunc(slices.Clone(skipped), func(name string) bool { return known[fromRoot(name)] })
	return next, append(described, unread...)
}

// Trail is what the reviewer's commands say about the files that it opened.
// The zero Trail shows none.
type Trail struct {
	commands string
	named    map[string]bool
}

// separators end a path in a shell command, as in "git show HEAD:a.go|head".
const separators = " \t\n\\'\"`;&|<>():,"

// NewTrail counts a file as opened if a command names it or printed its diff.
func NewTrail(commands, outputs []string) Trail {
	t := Trail{strings.Join(commands, "\n"), map[string]bool{}}
	for word := range strings.FieldsFuncSeq(t.commands, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		t.named[fromRoot(word)] = true
	}
	for _, output := range outputs {
		for line := range strings.Lines(output) {
			if name, ok := strings.CutPrefix(line, "+++ b/"); ok {
				t.named[strings.TrimSpace(name)] = true
			}
		}
	}
	return t
}

func (t Trail) shows(name string) bool {
	return t.named[name] || strings.ContainsAny(name, separators) && strings.Contains(t.commands, name)
}
