//go:build full

package proof_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/proof"
)

func TestJestAndVitest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	install := exec.CommandContext(t.Context(), "npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--prefer-offline", "jest@29", "vitest@3")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("install the runners: %v\n%s", err, output)
	}
	link := func(repo string) error {
		return os.Symlink(filepath.Join(dir, "node_modules"), filepath.Join(repo, "web/node_modules"))
	}
	t.Run("jest", func(t *testing.T) { javascript(t, `{"devDependencies": {"jest": "29"}}`, "", "[id] (a).test.js", link) })
	t.Run("vitest", func(t *testing.T) {
		javascript(t, `{"scripts": {"test": "vitest run"}}`, "import {test, describe} from 'vitest';", "[id] (a).test.js", link)
	})
}

func TestPytest(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/usr/lib/python3/dist-packages/pytest"); err != nil {
		t.Fatal("pytest is missing; run: apt-get install python3-pytest")
	}
	const file, fix = "py/tests/test_calc.py", "def add(a, b): return a + b\n"
	for name, c := range map[string]change{
		"results": {edits: files{"py/calc.py": fix, file: `import pytest
from calc import add
class TestAdd:
    @pytest.mark.parametrize("b", [0, 3.5])
    def test_adds(self, b): assert add(2, b) == 2 + b
@pytest.fixture
def database(): open("/no/database")
def test_stores(database): pass
@pytest.mark.xfail
def test_later(): assert False
def test_wrong(): assert add(2, 3) == 6
`}, want: map[string]proof.Status{
			file + "::TestAdd::test_adds": proof.Shows, "test_adds[0]": proof.Passes, "TestAdd.test_adds[3.5]": proof.Shows,
			"test_stores": proof.FailsOnBoth, "test_later": proof.Skipped, "test_wrong": proof.Fails,
		}},
		"a new function": {
			edits: files{"py/calc.py": fix + "new = 1\n", file: "from calc import new\ndef test_new(): pass\n"},
			want:  map[string]proof.Status{"test_new": proof.ShowsByLoading},
		},
		"a missing package": {
			edits: files{"py/calc.py": fix, file: "import driver\ndef test_new(): pass\n"},
			want:  map[string]proof.Status{"test_new": proof.FailsOnBoth},
		},
		"a typing error": {
			edits: files{"py/calc.py": fix, file: "def test_new(: pass\n"},
			want:  map[string]proof.Status{"test_new": proof.Fails},
		},
	} {
		c.base, c.file = files{"py/pytest.ini": "[pytest]\naddopts = -x\n", "py/calc.py": "def add(a, b): return a - b\n"}, file
		t.Run(name, c.check)
	}
}
