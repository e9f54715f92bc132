// Package taskfile reads the JSON that describes a task to `moltenhub run`.
package taskfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// MaxSize is the size of the largest task file.
const MaxSize = 16 << 20

// File is a task as its author wrote it.
type File struct {
	Version      string
	Repo         string
	Prompt       string
	BaseBranch   string
	TargetSubdir string
}

// Parse reads and checks a task file. Comments and trailing commas are allowed.
func Parse(data []byte) (File, error) {
	if !utf8.Valid(data) {
		return File{}, errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return File{}, errors.New("the file is empty")
	}
	// The newline ends a comment on the last line.
	document, err := hujson.Parse(append(bytes.Clone(data), '\n'))
	if err != nil {
		// A bad literal is quoted, and could be a URL with its password.
		cause, _, literal := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal")
		if literal {
			cause += `invalid value; text goes in "double quotes" on one line, with \\ for a backslash`
		}
		return File{}, errors.New(cause)
	}
	object, ok := document.Value.(*hujson.Object)
	if !ok {
		return File{}, errors.New(`the file must hold one JSON object, such as {"repo": "…", "prompt": "…"}`)
	}
	var f File
	for _, member := range object.Members {
		if err := f.set(member.Name.Value.(hujson.Literal).String(), member.Value.Value); err != nil {
			return File{}, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:member.Name.StartOffset], []byte("\n")), err)
		}
	}
	return f, f.normalize()
}

// set gives a key's field its value. Null and "" say nothing.
func (f *File) set(key string, value hujson.ValueTrimmed) error {
	fields := map[string]*string{
		"version": &f.Version, "repo": &f.Repo, "repoUrl": &f.Repo, "prompt": &f.Prompt,
		"baseBranch": &f.BaseBranch, "branch": &f.BaseBranch, "targetSubdir": &f.TargetSubdir,
	}
	known := slices.Sorted(maps.Keys(fields))
	joined := strings.NewReplacer("_", "", "-", "").Replace(key)
	i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, joined) })
	switch {
	case i < 0:
		return fmt.Errorf("unknown key %.60q; the keys are %s", key, strings.Join(known, ", "))
	case joined != key:
		return fmt.Errorf("unknown key %.60q; write %q", key, known[i])
	}
	var text string
	literal, _ := value.(hujson.Literal)
	field := fields[known[i]]
	switch {
	case json.Unmarshal(literal, &text) != nil:
		return fmt.Errorf("%s must be a string", key)
	case text != "" && *field != "" && text != *field:
		return fmt.Errorf("%s is given twice, with different values", key)
	}
	*field = cmp.Or(text, *field)
	return nil
}

func (f *File) normalize() error {
	f.Version, f.Repo = strings.TrimSpace(f.Version), strings.TrimSpace(f.Repo)
	f.Prompt = strings.TrimSpace(strings.ReplaceAll(f.Prompt, "\r\n", "\n"))
	f.BaseBranch = strings.TrimPrefix(strings.TrimSpace(f.BaseBranch), "refs/heads/")
	if f.TargetSubdir = path.Clean(strings.ReplaceAll(strings.TrimSpace(f.TargetSubdir), `\`, "/")); f.TargetSubdir == "." {
		f.TargetSubdir = ""
	}
	switch {
	case f.Version != "" && !strings.EqualFold(f.Version, "v1"):
		return fmt.Errorf("version must be v1, not %q", f.Version)
	case f.Repo == "":
		return errors.New("repo is missing: give a git URL or a path")
	case f.Prompt == "":
		return errors.New("prompt is missing: say what the agent is to do")
	case strings.ContainsFunc(f.BaseBranch, unicode.IsSpace):
		return fmt.Errorf("baseBranch %q is not the name of a branch", f.BaseBranch)
	case f.TargetSubdir != "" && !filepath.IsLocal(f.TargetSubdir):
		return fmt.Errorf("targetSubdir %q must be a relative path inside the repository", f.TargetSubdir)
	}
	return checkURL(f.Repo)
}

// checkURL refuses a URL whose password git would not take for one, and so
// might print. The errors do not quote it either.
func checkURL(repo string) error {
	if !strings.Contains(repo, "://") || strings.HasPrefix(repo, "file://") {
		return nil
	}
	u, err := url.Parse(repo)
	if err != nil {
		return errors.New("repo is not a valid URL; special characters in a password must be percent-encoded")
	}
	if _, has := u.User.Password(); has && u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("repo may hold a password only in an http or https URL")
	}
	return nil
}
