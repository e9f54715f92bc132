package proof_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

type files map[string]string

// change is run with the real runner, on both sides.
type change struct {
	base, edits files
	settings    settings.Test
	// file is the test file, and want is what must become of the tests in it.
	// All are named but those in unnamed.
	file    string
	want    map[string]proof.Status
	unnamed []string
	prepare func(dir string) error
}

func (c change) check(t *testing.T) {
	t.Helper()
	t.Parallel()
	input := proof.Change{Settings: c.settings, Trusted: func(file string) ([]byte, error) {
		if content, ok := c.base[file]; ok {
			return []byte(content), nil
		}
		return nil, nil
	}}
	head, withTests := maps.Clone(c.base), maps.Clone(c.base)
	for name, content := range c.edits {
		file := proof.File{Path: name, New: content}
		if old, ok := c.base[name]; ok {
			file.OldPath, file.Old = name, old
		}
		input.Files = append(input.Files, file)
		if head[name] = content; proof.ForTests(name, c.settings) {
			withTests[name] = content
		}
	}
	var tests []proof.Test
	for name := range c.want {
		if !slices.Contains(c.unnamed, name) {
			tests = append(tests, proof.Test{Path: c.file, Name: name})
		}
	}
	suites, findings, err := proof.Plan(tests, input)
	check.OK(t, err)
	dir := filepath.Join(t.TempDir(), "repo") // one path for both sides, as in a jail
	for _, suite := range suites {
		onHead, onBase := c.run(t, suite, dir, head), c.run(t, suite, dir, withTests)
		t.Logf("head:\n%s\nbase:\n%s", onHead.Output, onBase.Output)
		findings = append(findings, suite.Judge(onHead, &onBase)...)
	}
	got := map[string]proof.Status{}
	for _, f := range findings {
		got[f.Name] = f.Status
	}
	if diff := cmp.Diff(c.want, got); diff != "" {
		t.Error(diff)
	}
}

func (c change) run(t *testing.T, suite proof.Suite, dir string, tree files) proof.Results {
	t.Helper()
	check.OK(t, os.RemoveAll(dir))
	for name, content := range tree {
		check.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	if c.prepare != nil {
		check.OK(t, c.prepare(dir))
	}
	report := filepath.Join(dir, "results")
	shell := exec.CommandContext(t.Context(), "sh", "-c", suite.Script(report))
	shell.Dir = filepath.Join(dir, suite.Dir)
	shell.Env = append(os.Environ(), "GOFLAGS=", "GOPROXY=off", "PYTHONPATH=/usr/lib/python3/dist-packages")
	output, err := shell.CombinedOutput()
	if shell.ProcessState == nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(report) // some runs leave none
	return suite.Read(proof.Run{ExitCode: shell.ProcessState.ExitCode(), Output: string(output)}, data)
}

// javascript checks a runner whose test functions the header provides.
func javascript(t *testing.T, manifest, header, file string, prepare func(string) error) {
	t.Helper()
	header += "\nconst assert = require('node:assert'), {sum} = require('./sum.js');\n"
	base := files{"web/package.json": manifest, "web/sum.js": "exports.sum = (a, b) => a - b"}
	const fix = "exports.sum = (a, b) => a + b"
	file = "web/" + file
	for name, c := range map[string]change{
		"results": {edits: files{"web/sum.js": fix, file: header + `
describe('sum', () => {
  test('adds <2> & "3"', () => assert.equal(sum(2, 3), 5));
  test('adds zero', () => assert.equal(sum(2, 0), 2));
});
describe('group', () => { test('inner', () => assert.equal(sum(1, 1), 2)) });
test.skip('later', () => {});
test('database', () => require('fs').readFileSync('/no/database'));
test('breaks', () => assert.equal(sum(2, 3), -1));`}, unnamed: []string{"breaks"}, want: map[string]proof.Status{
			`sum > adds <2> & "3"`: proof.Shows, "adds zero": proof.Passes, "group": proof.Shows, "zero": proof.NotFound,
			"later": proof.Skipped, "database": proof.FailsOnBoth, "breaks": proof.Fails,
		}},
		"a new module": {
			edits: files{"web/new.js": "", file: header + "require('./new.js'); test('loads', () => {})"},
			want:  map[string]proof.Status{"loads": proof.ShowsByLoading},
		},
		"a missing package": {
			edits: files{"web/sum.js": fix, file: header + "require('driver'); test('loads', () => {})"},
			want:  map[string]proof.Status{"loads": proof.FailsOnBoth},
		},
		"a typing error": {
			edits: files{"web/sum.js": fix, file: header + "test('loads', () => {)"},
			want:  map[string]proof.Status{"loads": proof.Fails},
		},
	} {
		c.base, c.file, c.prepare = base, file, prepare
		t.Run(name, c.check)
	}
}
