package proof_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

func TestGo(t *testing.T) {
	t.Parallel()
	const (
		file   = "sum/sum_test.go"
		header = "package sum\nimport \"testing\"\n"
		fix    = "package sum\nfunc Sum(a, b int) int { return a + b }\n"
	)
	base := files{"go.mod": "module m\ngo 1.22\n", "sum/sum.go": "package sum\nfunc Sum(a, b int) int { return a - b }\n",
		"sum/old_test.go": header + "func TestOld(t *testing.T) { if Sum(1, 1) != 2 { t.Fail() } }\n"}
	for name, c := range map[string]change{
		"results": {edits: files{"sum/sum.go": fix, file: header + `
func TestTable(t *testing.T) {
	t.Run("two numbers", func(t *testing.T) { if Sum(2, 3) != 5 { t.Fail() } })
	t.Run("zero", func(t *testing.T) {})
}
func TestDodges(t *testing.T) {
	t.Run("real", func(t *testing.T) { if Sum(2, 3) != 5 { t.Fatal() }; t.Skip() })
}
func TestDatabase(t *testing.T) { t.Fatal("connection refused") }
func TestWrong(t *testing.T) { t.Fatal(Sum(2, 3)) }
func TestPanics(t *testing.T) { _ = 1 / Sum(1, 1) }
`}, want: map[string]proof.Status{
			"TestTable": proof.Shows, "TestTable/two numbers": proof.Shows, "TestTable/zero": proof.Passes, "TestDodges": proof.Unclear,
			"TestDatabase": proof.FailsOnBoth, "TestWrong": proof.Fails, "TestPanics": proof.Shows, "TestOld": proof.NotFound,
		}},
		"a new function": {
			edits: files{"sum/sum.go": fix + "func New() {}\n", file: header + "func TestNew(t *testing.T) { New() }\n"},
			want:  map[string]proof.Status{"TestNew": proof.ShowsByLoading},
		},
		"a typing error": {
			edits: files{"sum/sum.go": fix, file: header + "func TestTypo(t *testing.T) { Summ() }\n"},
			want:  map[string]proof.Status{"TestTypo": proof.Fails},
		},
		"the fix among the test changes": {
			edits: files{"sum/sum.go": fix, "sum/help_test.go": "package sum\nconst fixed = true\n", file: header + "func TestFixed(t *testing.T) { if !fixed { t.Fail() } }\n"},
			want:  map[string]proof.Status{"TestFixed": proof.Passes},
		},
	} {
		c.base, c.file = base, file
		t.Run(name, c.check)
	}
}

func TestNode(t *testing.T) {
	t.Parallel()
	javascript(t, "\uFEFF"+`{"scripts": {"test": "node --test"}}`, "const {test, describe} = require('node:test');", "it's $(exit) a.test.js", nil)
}

func TestConfiguredRunner(t *testing.T) {
	const run = `if sh "$TEST_FILE"; then e=0 r=; else e=1 r='<failure/>'; fi
echo "<testsuite><testcase classname='a.Sum' name='adds'>$r</testcase></testsuite>" > "$TEST_REPORT"; exit $e`
	change{
		settings: settings.Test{Run: run, Dir: "app", Paths: []string{"app/cases"}},
		base:     files{"app/sum.sh": "echo $(($1 - $2))"},
		edits:    files{"app/sum.sh": "echo $(($1 + $2))", "app/cases/a'; exit 1 #": `[ "$(sh sum.sh 2 3)" = 5 ]`},
		file:     "app/cases/a'; exit 1 #",
		want:     map[string]proof.Status{"Sum.adds": proof.Shows, "other": proof.NotFound},
	}.check(t)
}
