package setup

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// project is a directory that one package manager looks after.
type project struct {
	dir     string // "" for the root
	manager manager
	src     *source
}

// relevant reports whether a file can bear on set-up. It is asked about every
// file of a repository, so it begins with the name.
func relevant(name string) bool {
	switch base := path.Base(name); base {
	case "go.mod", "go.sum", "modules.txt",
		"package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", ".npmrc", ".yarnrc.yml", ".nvmrc", ".node-version",
		"pyproject.toml", "uv.lock", "poetry.lock", ".python-version",
		"Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml", ".tool-versions":
		return true
	default:
		return strings.HasPrefix(base, "requirements") && strings.HasSuffix(base, ".txt")
	}
}

// foreign reports whether a directory holds others' code or a test's input.
func foreign(dir string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(dir), "/"), func(name string) bool {
		switch strings.NewReplacer("_", "", "-", "").Replace(name) {
		case "vendor", "vendored", "thirdparty", "nodemodules", "bowercomponents", "sitepackages",
			"testdata", "fixture", "fixtures", "testfixtures", "example", "examples":
			return true
		}
		return strings.HasPrefix(name, ".")
	})
}

// detect finds the projects, the shallowest first. A directory has at most one
// for each language.
func detect(src *source) (projects []project) {
	seen := map[string]bool{}
	for name := range src.blobs {
		seen[parent(name)] = true
	}
	depth := func(dir string) int { return strings.Count(dir, "/") }
	dirs := slices.SortedFunc(maps.Keys(seen), func(a, b string) int { return cmp.Or(depth(a)-depth(b), cmp.Compare(a, b)) })
	for _, dir := range slices.DeleteFunc(dirs, foreign) {
		var found []language
		for _, m := range managers() {
			p := project{dir, m, src}
			if p.has(m.lock) && p.has(m.manifest) && !slices.Contains(found, m.language) {
				projects, found = append(projects, p), append(found, m.language)
			}
		}
	}
	return projects
}

// generated returns patterns, as in a .gitignore, for where the projects' tools
// write. What the agent installs there is thus no more committed than set-up's own.
func generated(src *source, projects []project) (patterns []string) {
	commitsModules := false
	for name := range src.blobs {
		commitsModules = commitsModules || strings.Contains("/"+name, "/node_modules/")
	}
	for _, p := range projects {
		switch language := p.manager.language; {
		case language == node && !commitsModules:
			patterns = append(patterns, "node_modules/")
		case language == python:
			patterns = append(patterns, ".venv/", "__pycache__/")
		case language == rust && !strings.ContainsAny(p.dir, "\\*?[\r\n"):
			patterns = append(patterns, path.Join("/", p.dir, "target")+"/")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(patterns)))
}

func (p project) nested() bool { return p.dir != "" }

func (p project) has(name string) bool { return p.src.blobs[path.Join(p.dir, name)] != "" }

func (p project) file(name string) []byte { return p.src.file(path.Join(p.dir, name)) }

// file returns a file without its byte-order mark, or nil if it is absent or huge.
func (s *source) file(name string) []byte {
	if s.blobs[name] == "" {
		return nil
	}
	data, err := s.read(name)
	if s.err == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, mirror.ErrTooLarge) {
		s.err = err
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

// stamp digests the files that decide what the project's manager downloads.
func (p project) stamp() string {
	parts := []string{p.dir}
	for _, name := range append([]string{p.manager.lock, p.manager.manifest}, p.manager.inputs...) {
		parts = append(parts, name, p.src.blobs[path.Join(p.dir, name)])
	}
	return p.src.stamp(parts...)
}

func (p project) steps(timeout time.Duration) []Step {
	steps := p.manager.install(p)
	for i := range steps {
		step := &steps[i]
		step.Run, step.Dir, step.Timeout = cmp.Or(step.Run, step.Label), p.dir, timeout
		step.group = p.stamp()
		step.Stamp = p.src.stamp(step.group, step.Label)
	}
	return steps
}
