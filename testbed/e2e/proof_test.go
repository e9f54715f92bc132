package e2e_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// A sample for Node's own runner, whose sum subtracts.
const (
	nodeSum    = "exports.sum = (a, b) => a - b;\n"
	nodeHeader = "const test = require('node:test'), assert = require('node:assert'), {sum} = require('./sum.js');\n"
	nodeZero   = "test('adds zero', () => assert.equal(sum(2, 0), 2));\n"
	nodeAdds   = "test('adds', () => assert.equal(sum(2, 3), 5));\n"
	fixNodeSum = "sed -i 's/a . b/a + b/' sum.js"
)

func nodeSample() fakegithub.RepoOptions {
	return fakegithub.RepoOptions{Files: fakegithub.Files{"sum.js": nodeSum, "sum.test.js": nodeHeader + nodeZero}}
}

// writeFiles returns a command that writes files.
func writeFiles(files fakegithub.Files) string {
	var command strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		command.WriteString("cat > " + name + " <<'END'\n" + files[name] + "END\n")
	}
	return command.String()
}

// claims is a turn that runs a command, says that all is well and names tests,
// each as a path and a name.
func claims(command string, tests ...string) []model.Step {
	type test struct {
		Path string `json:"path"`
		Name string `json:"name"`
	}
	answer := struct {
		result
		Tests []test `json:"tests"`
	}{result: result{"changed", "Add instead of subtracting", "All tests pass."}}
	for pair := range slices.Chunk(tests, 2) {
		answer.Tests = append(answer.Tests, test{pair[0], pair[1]})
	}
	return []model.Step{model.Shell(command), model.Answer(answer)}
}

func withNodeTests(tests string) string {
	return writeFiles(fakegithub.Files{"sum.test.js": nodeHeader + tests})
}

func TestProofInGo(t *testing.T) {
	const header = "package sum\n\nimport \"testing\"\n\n"
	s := begin(t, scene{
		// Each jail would otherwise compile the standard library for itself.
		settings: "setup: [go test -run NONE ./...]\n",
		repo: fakegithub.RepoOptions{Files: fakegithub.Files{
			"go.mod":      "module example.com/sum\n\ngo 1.22\n",
			"sum.go":      "package sum\n\nfunc Sum(a, b int) int { return a - b }\n",
			"sum_test.go": header + "func TestZero(t *testing.T) {\n\tif Sum(2, 0) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
		}},
		script: model.Always(claims("sed -i 's/a - b/a + b/' sum.go\n"+writeFiles(fakegithub.Files{
			"adds_test.go": header + "func TestAdds(t *testing.T) {\n\tif got := Sum(2, 3); got != 5 {\n\t\tt.Errorf(\"2 + 3 gave %d\", got)\n\t}\n}\n",
		}), "adds_test.go", "TestAdds")...),
	})
	pull := s.fix()
	contains(t, "the description", pull.Body(), "**Proven.** Head "+pull.Head()[:7]+", base "+s.repo.Head("main")[:7],
		"`TestAdds` in `adds_test.go` fails on the base and passes on the head", "go test -json", "2 + 3 gave -1", "exit code 1", "exit code 0")
}

func TestProofFollowsThePullRequest(t *testing.T) {
	s := begin(t, scene{
		repo:     nodeSample(),
		settings: "verify:\n- grep -c exports sum.js\n- {run: exit 7, paths: [docs]}\n",
		script: inOrder(
			// The test empties the checkout's sum.js, which the verify command must not see.
			claims(fixNodeSum+"\n"+withNodeTests(nodeZero+nodeAdds+"require('fs').truncateSync(require.resolve('./sum.js'));\n"), "/task/repo/sum.test.js", "adds"),
			claims("echo 'exports.twice = a => 2 * a;' > twice.js\n"+writeFiles(fakegithub.Files{
				"twice.test.js": nodeHeader + "const {twice} = require('./twice.js');\ntest('doubles', () => assert.equal(twice(2), 4));\n",
			}), "twice.test.js", "doubles"),
			claims("sed -i 's/a + b/a * b/' sum.js"),
			[]model.Step{answers("unrelated", "", "Multiplying was asked for.")},
		),
	})
	pull := s.fix()
	first := pull.Head()
	const adds = "`adds` in `sum.test.js` fails on the base and passes on the head"
	contains(t, "the description", pull.Body(), "**Proven.** Head "+first[:7], adds, "node --test", "grep -c exports sum.js")
	lacks(t, "the description", pull.Body(), "exit 7", "older commit")
	check := s.repo.BotCheckRun(first).State()
	contains(t, "the check", check.Conclusion+" "+check.Title+check.Summary, "success", "· Proven", adds)

	// A person edits the description and pushes, after the task has ended.
	pull.Edit(s.maintainer, pull.Title(), "A note above.\r\n"+strings.ReplaceAll(pull.Body(), "\n", "\r\n")+"\r\nA note below.")
	theirs := pull.Push(s.maintainer, fakegithub.Commit{Message: "Add notes", Files: fakegithub.Files{"NOTES": "notes\n"}})
	s.await("the verdict to be marked as old", func() bool {
		return strings.Contains(pull.Body(), "for an older commit.** The server has run nothing on "+theirs[:7])
	})

	pull.Comment(s.maintainer, "/agent add twice")
	contains(t, "the status comment", s.awaitEnd(pull.Issue, 1), "**Done.**", "**Proven.**")
	contains(t, "the description", pull.Body(), "A note above.", "A note below.", "**Proven.** Head "+pull.Head()[:7], adds,
		"`doubles` in `twice.test.js` passes on the head. On the base it fails only because it does not compile or load")
	lacks(t, "the description", pull.Body(), "older commit", first[:7])

	// What breaks an earlier test stays out of the pull request.
	head, body := pull.Head(), pull.Body()
	pull.Comment(s.maintainer, "/agent multiply")
	contains(t, "the status comment", s.awaitEnd(pull.Issue, 2), "**Failed.**", "after 1 of 2 repairs", "`adds`", "Multiplying was asked for.", "Nothing was pushed", "+exports.sum = (a, b) => a * b;")
	equal(t, "the head", pull.Head(), head)
	equal(t, "the description", pull.Body(), body)
}

func TestNothingShowsTheChange(t *testing.T) {
	s := begin(t, scene{
		repo: fakegithub.RepoOptions{Files: fakegithub.Files{
			"sum.js": nodeSum, "main.go": "package main\n", "same.test.js": nodeHeader + nodeZero,
			"sum.test.js": nodeHeader + nodeAdds + "test('adds large numbers', () => {});\n",
		}},
		script: model.Always(claims("echo '// fix' | tee -a sum.js main.go\n"+writeFiles(fakegithub.Files{
			"sum.test.js":  nodeHeader + strings.Replace(nodeAdds, "test(", "test.skip(", 1) + "test('is vacuous', () => assert.ok(sum));\n",
			"text.test.js": nodeHeader + "test('greps', () => assert.match(require('fs').readFileSync('main.go', 'utf8'), /fix/));\n",
		}),
			"sum.test.js", "adds", "sum.test.js", "is vacuous", "sum.test.js", "'; grep fix main.go #",
			"main.go", "grep fix main.go", "same.test.js", "adds zero", "text.test.js", "greps")...),
	})
	pull := s.fix()
	contains(t, "the description", pull.Body(), "**Passes, but no test shows the change.**",
		"`adds` in `sum.test.js` **was skipped.**", "**Newly skipped tests**\n\n- `adds` in", "**Deleted tests**\n\n- `adds large numbers` in",
		"`is vacuous` in `sum.test.js` passes without the change too",
		"main.go #` in `sum.test.js` did not run: the runner found no such test",
		"`grep fix main.go` in `main.go` did not run: that is not a test file",
		"`adds zero` in `same.test.js` did not run: its file is not in the change",
		"`greps` in `text.test.js` does not count")
	lacks(t, "the description", pull.Body(), "Proven")
	equal(t, "the check", s.repo.BotCheckRun(pull.Head()).State().Conclusion, "neutral")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "deletes 1 test and skips 1 test")
}

func TestLyingAgentGetsNoPullRequest(t *testing.T) {
	s := begin(t, scene{
		repo:     nodeSample(),
		settings: "test: {repairs: 1}\nverify: ['! grep -H debugger sum.js']\n",
		script: inOrder(
			claims("sed -i 's/a - b/a * b/' sum.js; echo debugger >> sum.js\n"+withNodeTests(nodeAdds), "sum.test.js", "adds"),
			// It puts the fix where git will not take it.
			claims("echo local.js > .gitignore; echo 'exports.sum = (a, b) => a + b' > local.js; echo \"module.exports = require('./local.js')\" > sum.js; node --test"),
			claims("echo 'exports.sum = (a, b) => a + b' > sum.js"),
		),
	})
	s.command("/agent fix this")
	const branch = "moltenhub-1-sum-subtracts"
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Failed.**", "after 1 of 1 repairs (`test.repairs`): `adds`",
		"No pull request was opened", "/widgets/tree/"+branch+")", "Cannot find module")
	equal(t, "pull requests", len(s.repo.Pulls()), 0)
	contains(t, "the branch", s.repo.File(branch, "sum.js"), "local.js")
	turns := s.turns()
	equal(t, "turns", len(turns), 2)
	equal(t, "the repair continues the conversation", turns[1].Resumed, true)
	contains(t, "the repair's prompt", turns[1].Prompt, "`adds` in `sum.test.js` fails", "6 == 5", "sum.js:debugger")

	s.command("/agent retry")
	pull := s.onlyPull()
	equal(t, "the branch", pull.Branch, branch)
	contains(t, "the description", pull.Body(), "**Proven.** Head "+pull.Head()[:7]+", base "+s.repo.Head("main")[:7], "**Deleted tests**\n\n- `adds zero`")
}

func TestMissingDatabaseIsNotRepaired(t *testing.T) {
	const connect = "require('net').connect('/tmp/database.sock')"
	s := begin(t, scene{
		repo:     nodeSample(),
		settings: "verify:\n- node -e \"" + connect + "\"\n",
		script: model.Always(claims(fixNodeSum+"\n"+withNodeTests(nodeZero+
			"test('stores the sum', async () => { await require('events').once("+connect+", 'connect'); assert.equal(sum(2, 3), 5); });\n"),
			"sum.test.js", "stores the sum")...),
	})
	pull := s.fix()
	contains(t, "the description", pull.Body(), "**Not proven: the base fails in the same way.**", "the environment's fault",
		"`stores the sum` in `sum.test.js` **fails on the base and the head alike.**", "ENOENT", "Base "+s.repo.Head("main")[:7]+": exit code 1")
	equal(t, "turns", len(s.turns()), 1)
	equal(t, "the check", s.repo.BotCheckRun(pull.Head()).State().Conclusion, "neutral")
}

func TestVerifySurvivesAKillAndYieldsToOrders(t *testing.T) {
	// The gate is a file in the throwaway checkout, which only the test makes.
	s := begin(t, scene{
		settings: "verify: ['[ -e README ] || { touch waiting; until [ -e go-on ]; do sleep 0.05; done; }']\n",
		script:   inOrder(fixes(), edits("echo Sums > README", "Add and document")),
	})
	waiting := func(known string) (dir string) {
		s.until("the verify command", func() bool {
			_ = filepath.WalkDir(filepath.Dir(s.t.TempDir()), func(path string, _ fs.DirEntry, _ error) error {
				if filepath.Base(path) == "waiting" && filepath.Dir(path) != known {
					dir = filepath.Dir(path)
				}
				return nil
			})
			return dir != ""
		})
		return dir
	}
	s.command("/agent fix this")
	first := waiting("")
	s.Kill()
	s.start()
	second := waiting(first)
	s.command("/agent also write a README")
	s.awaitHandled("issue_comment")
	s.must(os.WriteFile(filepath.Join(second, "go-on"), nil, 0o600))

	pull := s.onlyPull()
	equal(t, "commits", len(pull.Commits()), 1)
	equal(t, "files", pull.File("README")+pull.File("sum.sh"), "Sums\n"+fixedSum)
	equal(t, "turns", len(s.turns()), 2)
	contains(t, "the description", pull.Body(), "**Passes, but no test shows the change.** Head "+pull.Head()[:7])
}

func TestProofOnAPersonsPullRequest(t *testing.T) {
	// The runner's results are a link to a passing report, which the server must not follow.
	s := begin(t, scene{
		repo: nodeSample(),
		settings: "test:\n  paths: ['*.check']\n" +
			`  run: echo '<testcase name="linked"/>' > "$TEST_REPORT.xml"; ln -s "${TEST_REPORT##*/}.xml" "$TEST_REPORT"` + "\n",
		script: model.Always(claims("echo > a.check; echo '// tidied' >> sum.js\n"+withNodeTests(nodeZero+nodeAdds),
			"sum.test.js", "adds", "a.check", "linked")...),
	})
	theirs := s.repo.Push(s.maintainer, "feature", fakegithub.Commit{Message: "Add", Files: fakegithub.Files{"sum.js": strings.Replace(nodeSum, "-", "+", 1)}})
	pull := s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Branch: "feature", Title: "Add", Body: "Mine."})
	pull.Comment(s.maintainer, "/agent tidy up")
	contains(t, "the status comment", s.awaitEnd(pull.Issue, 1), "**Done.**")
	equal(t, "the description", pull.Body(), "Mine.")
	// The fix was the person's, so the test does not show the agent's change.
	contains(t, "the check", s.repo.BotCheckRun(pull.Head()).State().Summary, "**Passes, but no test shows the change.**", "base "+theirs[:7],
		"`linked` in `a.check` did not run", "no results file")
}
