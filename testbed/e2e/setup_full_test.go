//go:build full

package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/registry"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

func TestPnpmWorkspaceWithAPrivatePackage(t *testing.T) {
	managers, err := tools.ManagerBin()
	check.OK(t, err)
	agents, err := tools.AgentBin()
	check.OK(t, err)
	reg := startRegistry(t)
	two := reg.AddNpm("@private/two", registry.Files{"index.js": "module.exports = 2"})
	s := begin(t, scene{
		config: reg.Config(),
		env:    append(reg.Env(), "PATH="+strings.Join([]string{agents, managers, os.Getenv("PATH")}, ":")),
		script: model.Always(edits(`sed -i 's/ - / + /' packages/sum/index.js && pnpm -r test; env | grep -c dummy-`, "Add")...),
		repo: fakegithub.RepoOptions{Files: fakegithub.Files{
			".npmrc":                    "registry=" + registry.Npm + "\n",
			"package.json":              `{"private": true}`,
			"pnpm-workspace.yaml":       "packages: [packages/*]\n",
			"packages/sum/package.json": `{"name": "sum", "dependencies": {"@private/two": "1.0.0"}}`,
			"packages/sum/index.js":     `module.exports = require("@private/two") - 3`,
			"packages/app/package.json": `{"name": "app", "dependencies": {"sum": "workspace:*"}, "scripts": {"test": "node test.js"}}`,
			"packages/app/test.js":      `console.log("the sum is " + require("sum"))`,
			"pnpm-lock.yaml": fmt.Sprintf(`lockfileVersion: '9.0'
settings: {autoInstallPeers: true, excludeLinksFromLockfile: false}
importers:
  .: {}
  packages/app: {dependencies: {sum: {specifier: 'workspace:*', version: 'link:../sum'}}}
  packages/sum: {dependencies: {'@private/two': {specifier: 1.0.0, version: 1.0.0}}}
packages:
  '@private/two@1.0.0': {resolution: {integrity: %s}}
snapshots:
  '@private/two@1.0.0': {}
`, two.Integrity),
		}},
	})
	pull := s.fix()
	contains(t, "the agent's output", s.printed(), "the sum is 5", "\n0\n")
	lacks(t, "the status comment", s.awaitEnd(s.issue, 1), "Set-up failed", "blocked")
	equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), strings.Join(s.repo.Paths("main"), " "))

	downloads := len(reg.Requests())
	out, _ := s.tryRepo()
	contains(t, "doctor's output", out, "ok    setup", "ok    tests")
	equal(t, "requests to the registry with a warm cache", len(reg.Requests()), downloads)
}

func TestPythonProjectWithPostgreSQL(t *testing.T) {
	reg := startRegistry(t)
	reg.AddWheel("tinypg", registry.Files{"tinypg.py": `import subprocess
def query(sql):
    return subprocess.check_output(["psql", "-At", "-c", sql], text=True).strip()
`})
	s := begin(t, scene{
		config: reg.Config(), env: reg.Env(),
		settings: `
env: {PIP_INDEX_URL: "` + registry.PipIndex + `", PGHOST: localhost, PGDATABASE: postgres}
verify: [{run: python -m unittest, dir: api}]
services:
  - name: postgres
    run: |
      PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -1):$PATH
      initdb --no-sync --auth trust /tmp/pg && exec postgres -D /tmp/pg -k /tmp -F
    ready: pg_isready
`,
		script: model.Always(edits(`cd api && sed -i 's/ - / + /' total.py && python -m unittest`, "Add")...),
		repo: fakegithub.RepoOptions{Files: fakegithub.Files{
			"api/requirements.txt": "tinypg==1.0.0\n",
			"api/total.py":         "import tinypg\ndef total():\n    return tinypg.query('SELECT 2 - 3')\n",
			"api/test_total.py":    "import unittest, total\nclass Total(unittest.TestCase):\n    def test(self):\n        self.assertEqual(total.total(), '5')\n",
		}},
	})
	out, _ := s.tryRepo()
	contains(t, "doctor's output", out, "ok    setup", "FAIL  tests", "'-1' != '5'")

	pull := s.fix()
	contains(t, "the agent's output", s.printed(), "Ran 1 test", "\nOK")
	lacks(t, "the status comment", s.awaitEnd(s.issue, 1), "Set-up failed", "blocked", "The service")
	equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), strings.Join(s.repo.Paths("main"), " "))
}
