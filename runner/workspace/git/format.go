package git

import (
	"regexp"
	"strings"
)

// ExactBytes is an attributes file that overrides every conversion between a
// repository and the disk.
const ExactBytes = "* -text -eol -crlf -filter -ident -working-tree-encoding\n"

// Fields splits the output of a command that was given -z.
func Fields(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// Join is the inverse of Fields.
func Join(fields []string) string {
	if len(fields) == 0 {
		return ""
	}
	return strings.Join(fields, "\x00") + "\x00"
}

var objectName = regexp.MustCompile(`^[0-9a-f]{40}$`)

// IsSHA reports whether s is a full object name, and so cannot be taken for
// an option or a revision expression.
func IsSHA(s string) bool { return objectName.MatchString(s) }

var badRef = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$`)

// IsRef reports whether s is a full ref name by git's rules.
func IsRef(s string) bool { return strings.HasPrefix(s, "refs/") && !badRef.MatchString(s) }

// Entry is a file's mode and object, in git's notation.
type Entry struct{ Mode, SHA string }

// Exists reports whether there is a file. One side of a difference may have none.
func (e Entry) Exists() bool { return e.Mode != "000000" }

// IsFile reports whether the entry is a regular file.
func (e Entry) IsFile() bool { return strings.HasPrefix(e.Mode, "100") }

// IsLink reports whether the entry is a symbolic link.
func (e Entry) IsLink() bool { return e.Mode == "120000" }

// IsGitlink reports whether the entry is a submodule.
func (e Entry) IsGitlink() bool { return e.Mode == "160000" }

// Difference is one record of git's raw diff format.
type Difference struct {
	Old, New Entry
	Path     string
	OldPath  string // set for a rename
}

// ParseRaw reads the leading raw records and returns the fields after them.
func ParseRaw(fields []string) (records []Difference, rest []string) {
	for len(fields) >= 2 && strings.HasPrefix(fields[0], ":") {
		header := strings.Fields(fields[0][1:]) // oldmode newmode oldsha newsha status
		d := Difference{Old: Entry{header[0], header[2]}, New: Entry{header[1], header[3]}, Path: fields[1]}
		fields = fields[2:]
		if header[4][0] == 'R' {
			d.OldPath, d.Path, fields = d.Path, fields[0], fields[1:]
		}
		records = append(records, d)
	}
	return records, fields
}
