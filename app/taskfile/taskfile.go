// Package taskfile reads the JSON that describes a task to `moltenhub run`.
package taskfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	// The newline ends a comment on the last line.
	plain, err := hujson.Standardize(append(bytes.Clone(data), '\n'))
	if err != nil {
		return File{}, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var values map[string]json.RawMessage
	if json.Unmarshal(plain, &values) != nil {
		return File{}, errors.New(`the file must hold one JSON object, such as {"repo": "…", "prompt": "…"}`)
	}
	var f File
	fields := map[string]*string{"version": &f.Version, "repo": &f.Repo, "prompt": &f.Prompt, "baseBranch": &f.BaseBranch, "targetSubdir": &f.TargetSubdir}
	known := slices.Sorted(maps.Keys(fields))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(known, func(name string) bool {
			return strings.EqualFold(name, strings.NewReplacer("_", "", "-", "").Replace(key))
		})
		switch {
		case i < 0:
			return File{}, fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(known, ", "))
		case !strings.EqualFold(known[i], key):
			return File{}, fmt.Errorf("unknown key %q; write %q", key, known[i])
		case json.Unmarshal(values[key], fields[known[i]]) != nil:
			return File{}, fmt.Errorf("%s must be a string", known[i])
		}
	}
	return f, f.normalize()
}

func (f *File) normalize() error {
	f.Repo, f.Prompt = strings.TrimSpace(f.Repo), strings.TrimSpace(f.Prompt)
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
	return nil
}
