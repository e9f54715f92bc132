package proof

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// command chooses the runner for a suite. Runners are called directly, since a
// script in package.json or a Makefile is the agent's to edit.
func (c Change) command(s *Suite, file File) (refusal Status, err error) {
	if test := c.Settings; test.Run != "" && (len(test.Paths) == 0 || test.Covers(s.Path)) &&
		(test.Dir == "" || strings.HasPrefix(s.Path, test.Dir+"/")) {
		s.Command, s.Dir, s.format = test.Run, test.Dir, readJUnit
		return "", nil
	}
	switch languageOf(s.Path) {
	case golang:
		return goCommand(s, file), nil
	case javascript:
		return c.javascriptCommand(s)
	case python:
		return "", c.pytestCommand(s)
	default:
		return NoRunner, nil
	}
}

// goCommand runs the tests that the file declares, because Go runs whole packages.
func goCommand(s *Suite, file File) Status {
	var names []string
	for _, test := range declarations(file.Path, file.New) {
		if test.name != "" {
			names = append(names, test.name) // an identifier
		}
	}
	if len(names) == 0 {
		return NotFound
	}
	s.Dir, s.format = parent(s.Path), readGo
	s.Command = "go test -json -count=1 -run " + quote("^("+strings.Join(names, "|")+")$") + ` . >"$TEST_REPORT"`
	return ""
}

func (c Change) pytestCommand(s *Suite) (err error) {
	s.Dir, err = c.nearest(s.Path, func([]byte) bool { return true }, "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "setup.py", "requirements.txt")
	s.format = readJUnit
	s.Command = `python3 -m pytest -q --maxfail=0 --tb=short --junitxml="$TEST_REPORT" ` + quote(s.file())
	return err
}

func (c Change) javascriptCommand(s *Suite) (refusal Status, err error) {
	var detected settings.Runner
	s.Dir, err = c.nearest(s.Path, func(manifest []byte) bool {
		detected = runnerOf(manifest)
		return detected != ""
	}, "package.json")
	file := quote(s.file())
	switch cmp.Or(c.Settings.Runner, detected, settings.Node) {
	case settings.Node:
		s.format = readJUnit
		s.Command = `node --test --test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination="$TEST_REPORT" ` + file
	case settings.Vitest:
		s.format = readJUnit
		s.Command = `npx --no -- vitest run --bail=0 --coverage.enabled=false --reporter=default --reporter=junit --outputFile.junit="$TEST_REPORT" ` + file
	case settings.Jest:
		s.format = readJest
		s.Command = `npx --no -- jest --ci --coverage=false --json --outputFile="$TEST_REPORT" --runTestsByPath ` + file
	default:
		return NoRunner, err
	}
	return "", err
}

var runnerInScript = regexp.MustCompile(`\b(vitest|jest|mocha|ava|jasmine|tap|karma|react-scripts)\b|\b(node)\b.* --test\b`)

// runnerOf returns the runner that a package.json uses, supported or not.
func runnerOf(manifest []byte) settings.Runner {
	var p struct{ Scripts, Dependencies, DevDependencies map[string]string }
	if json.Unmarshal(bytes.TrimPrefix(manifest, []byte(byteOrderMark)), &p) != nil {
		return ""
	}
	if m := runnerInScript.FindStringSubmatch(p.Scripts["test"]); m != nil {
		return settings.Runner(m[1] + m[2])
	}
	for _, name := range []string{"vitest", "jest", "mocha", "ava", "jasmine"} {
		if p.DevDependencies[name] != "" || p.Dependencies[name] != "" {
			return settings.Runner(name)
		}
	}
	return ""
}

// nearest returns the closest directory above file that has one of the named
// files with a content that fits, or else the root.
func (c Change) nearest(file string, fits func(content []byte) bool, names ...string) (string, error) {
	for dir := parent(file); ; dir = parent(dir) {
		for _, name := range names {
			if content, err := c.Trusted(path.Join(dir, name)); err != nil || content != nil && fits(content) {
				return dir, err
			}
		}
		if dir == "" {
			return "", nil
		}
	}
}

// parent returns a path's directory, "" for the root.
func parent(file string) string {
	dir, _ := path.Split(file)
	return strings.TrimSuffix(dir, "/")
}
