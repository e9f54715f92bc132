//go:build full

package e2e_test

import (
	"os"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestProofInPython(t *testing.T) {
	const packages = "/usr/lib/python3/dist-packages"
	if _, err := os.Stat(packages + "/pytest"); err != nil {
		t.Fatal("pytest is missing; run: apt-get install python3-pytest")
	}
	s := begin(t, scene{
		// Whichever python3 comes first on the PATH can then import Debian's pytest.
		settings: "env: {PYTHONPATH: " + packages + "}\n",
		repo:     fakegithub.RepoOptions{Files: fakegithub.Files{"calc.py": "def add(a, b):\n    return a - b\n"}},
		script: model.Always(claims("sed -i 's/a - b/a + b/' calc.py; mkdir tests\n"+writeFiles(fakegithub.Files{
			"tests/test_calc.py": "import pytest\nfrom calc import add\n\nclass TestAdd:\n" +
				"    @pytest.mark.parametrize('b', [0, 3])\n    def test_adds(self, b):\n        assert add(2, b) == 2 + b\n",
		}), "tests/test_calc.py", "TestAdd::test_adds")...),
	})
	contains(t, "the description", s.fix().Body(), "**Proven.**", "python3 -m pytest", "assert -1 == (2 + 3)",
		"`TestAdd::test_adds` in `tests/test_calc.py` fails on the base and passes on the head")
}
