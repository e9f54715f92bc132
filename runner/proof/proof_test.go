package proof_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestForTests(t *testing.T) {
	t.Parallel()
	for want, paths := range map[bool][]string{
		true: {"a_test.go", "pkg/testdata/in.txt", "src/a.spec.tsx", "src/__tests__/a.js", "Tests/helper.py", "test_a.py", "conftest.py",
			"jest.config.js", "node_modules/.bin/jest", "pytest.py", "src/SumTest.java", "test/util.go"},
		false: {"main.go", "test.go", "test_util.go", "latest.js", "contest/a.py", "package.json", "go.mod", "attestation.py", ""},
	} {
		for _, path := range paths {
			if got := proof.ForTests(path, settings.Test{}); got != want {
				t.Errorf("%q: got %t", path, got)
			}
		}
	}
}

func TestPlanRefuses(t *testing.T) {
	t.Parallel()
	c := proof.Change{
		Files: []proof.File{{Path: "link.test.js", Link: true}, {Path: "a_spec.rb"}, {Path: "mocha/a.test.js"}, {OldPath: "gone.test.js"}, {Path: "main.go"}},
		Trusted: func(file string) ([]byte, error) {
			return map[string][]byte{"mocha/package.json": []byte(`{"scripts": {"test": "mocha"}}`)}[file], nil
		},
	}
	want := []proof.Finding{
		{proof.Test{Path: "link.test.js"}, proof.NotATest}, {proof.Test{Path: "a_spec.rb"}, proof.NoRunner},
		{proof.Test{Path: "mocha/a.test.js"}, proof.NoRunner}, {proof.Test{Path: "gone.test.js"}, proof.NotInDiff},
		{proof.Test{Path: "main.go"}, proof.NotATest}, {proof.Test{Path: "../x.test.js"}, proof.NotInDiff},
		{proof.Test{Path: fmt.Sprint(proof.MaxSuites, ".test.js")}, proof.TooMany},
	}
	var tests []proof.Test
	for i := range proof.MaxSuites + 1 {
		c.Files = append(c.Files, proof.File{Path: fmt.Sprint(i, ".test.js")})
	}
	for i := range proof.MaxSuites {
		tests = append(tests, proof.Test{Path: fmt.Sprint(i, ".test.js")})
	}
	for _, f := range want {
		tests = append(tests, f.Test)
	}
	suites, refused, err := proof.Plan(tests, c)
	if diff := cmp.Diff(want, refused); diff != "" || err != nil || len(suites) != proof.MaxSuites {
		t.Errorf("%d suites, %v\n%s", len(suites), err, diff)
	}
}

func TestOnlyASoundFailureOfTheBaseCounts(t *testing.T) {
	t.Parallel()
	suites, _, err := proof.Plan([]proof.Test{{Path: "a.test.js", Name: "a"}},
		proof.Change{Files: []proof.File{{Path: "a.test.js"}}, Trusted: func(string) ([]byte, error) { return nil, nil }})
	check.OK(t, err)
	read := func(exitCode int, results string) *proof.Results {
		return new(suites[0].Read(proof.Run{ExitCode: exitCode}, []byte(results)))
	}
	const pass, fail = `<testcase name="a"/>`, `<testcase name="a"><failure/></testcase>`
	unsound := read(1, fail)
	unsound.Unsound = true
	for name, c := range map[string]struct {
		head, base *proof.Results
		want       proof.Status
	}{
		"sound":                   {read(0, pass), read(1, fail), proof.Shows},
		"only tests changed":      {read(0, pass), nil, proof.Passes},
		"no results on the base":  {read(0, pass), read(1, "<cut"), proof.Unclear},
		"failed set-up":           {read(0, pass), unsound, proof.Unclear},
		"the base's runner is ok": {read(0, pass), read(0, fail), proof.Unclear},
		"the head's runner fails": {read(1, pass), read(1, fail), proof.Unclear},
		"the head exits early":    {read(0, ""), read(1, fail), proof.NotFound},
		"the head crashes":        {read(139, ""), read(1, fail), proof.Fails},
		"no runner":               {read(127, ""), read(127, ""), proof.FailsOnBoth},
	} {
		if got := suites[0].Judge(*c.head, c.base)[0].Status; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestFindWeakened(t *testing.T) {
	t.Parallel()
	edit := func(path, before, after string) proof.File {
		return proof.File{Path: path, OldPath: path, Old: before, New: after}
	}
	goTest := func(name, body string) string { return "func " + name + "(t *testing.T) {\r\n" + body + "\r\n}\r\n" }
	got := proof.FindWeakened([]proof.File{
		edit("a_test.go", goTest("TestGone", "")+goTest("TestMoves", "")+goTest("TestSkips", "")+goTest("TestOld", "t.Skip()"),
			"/*\n"+goTest("TestGone", "")+"*/\n"+goTest("TestSkips", `t.Skipf("later")`)+goTest("TestOld", "t.Skip()")),
		{Path: "b_test.go", New: goTest("TestMoves", "// t.Skip()")},
		{Path: "c_test.go.off", OldPath: "c_test.go", Old: goTest("TestRenamed", "")},
		edit("d_test.go", goTest("TestTagged", ""), "\uFEFF//go:build never\n"+goTest("TestTagged", "")),
		edit("a.test.ts", "it('a/b', f)\ntest(`c`, f)\nit('d', f)", "it('a/b', {skip: true}, f)\nxtest(`c`, f)\n// it('d', f)"),
		edit("test_a.py", "def test_a():\ndef test_b():", "def test_a():\n@pytest.mark.skip\ndef test_b():"),
		{OldPath: "spec/a_spec.rb"}, {OldPath: "testdata/a.txt"},
	}, settings.Test{})
	want := proof.Weakened{
		Deleted: []proof.Test{{Path: "spec/a_spec.rb"}, {"a_test.go", "TestGone"}, {"c_test.go", "TestRenamed"}, {"a.test.ts", "d"}},
		Skipped: []proof.Test{{"a_test.go", "TestSkips"}, {Path: "d_test.go"}, {"a.test.ts", "a/b"}, {"a.test.ts", "c"}, {"test_a.py", "test_b"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTrimmedOutput(t *testing.T) {
	t.Parallel()
	output := strings.Repeat("ééééé\n", 1<<16) + "the key is sec\x1b[31mret\r\n"
	got := proof.Run{Output: output}.Trimmed(strings.NewReplacer("secret", "***").Replace).Output
	if len(got) > 4<<10 || !utf8.ValidString(got) || !strings.HasSuffix(got, "é\nthe key is ***") {
		t.Errorf("got %d bytes, ending in %q", len(got), got[len(got)-40:])
	}
}
