package bench_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

const (
	subtracts = "exports.sum = (a, b) => a - b;"
	adds      = "exports.sum = (a, b) => a + b;"
	sumTest   = `require("node:test")("adds", () => require("node:assert").equal(require("./sum.js").sum(2, 3), 5));`
)

// BenchmarkProof times the verify step for a fix with one regression test, and
// takes away what the same two runs of that test take outside the server.
func BenchmarkProof(b *testing.B) {
	const answer = `{"outcome": "changed", "title": "Add", "summary": "It adds.", "tests": [{"path": "sum.test.js", "name": "adds"}]}`
	fix := fmt.Sprintf("echo '%s' > sum.js; echo '%s' > sum.test.js", adds, sumTest)
	for _, s := range []shape{small, large} {
		b.Run(s.name, func(b *testing.B) {
			r := newRig(b, stage.Options{Script: func(turn model.Turn) []model.Step {
				if strings.Contains(turn.Prompt, "with a test") {
					return []model.Step{model.Shell(fix), model.Answer(json.RawMessage(answer))}
				}
				return edits(fix)
			}})
			repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "generated", From: generate(b, s)})
			repo.Push(maintainer, "main", fakegithub.Commit{Message: "Add sum", Files: fakegithub.Files{"sum.js": subtracts}})

			var idle, step, plain, added samples
			for round := range *rounds {
				idle = append(idle, r.verifyTime(repo, maintainer, "/agent fix this", "**Not run"))
				step = append(step, r.verifyTime(repo, maintainer, "/agent fix this with a test", "**Proven.**"))
				plain = append(plain, r.bothRuns())
				added = append(added, step[round]-plain[round])
			}
			show("proof of a fix: the verify step", step)
			show("  its test alone, on head and base at once", plain)
			show("  time that proof adds", added)
			show("the verify step with nothing to run", idle)
		})
	}
}

// verifyTime returns how long a new task spends in the verify step.
func (r *rig) verifyTime(repo *fakegithub.Repo, maintainer *fakegithub.User, command, verdict string) time.Duration {
	time.Sleep(rest)
	issue, before := repo.OpenIssue(maintainer, "Sum subtracts", ""), len(repo.Pulls())
	r.timed(func() { issue.Comment(maintainer, command) }, func() bool { return len(repo.Pulls()) > before })
	if body := repo.Pulls()[before].Body(); !strings.Contains(body, verdict) {
		r.b.Fatalf("the description lacks %q:\n%s", verdict, body)
	}
	timeline := r.timeline()
	span := timeline[slices.IndexFunc(timeline, func(s task.Span) bool { return s.Step == task.StepVerify })]
	return span.End.Sub(span.Start)
}

func (r *rig) bothRuns() time.Duration {
	time.Sleep(rest)
	var runs []*exec.Cmd
	for _, sum := range []string{adds, subtracts} {
		run := exec.CommandContext(r.b.Context(), "node", "--test", "sum.test.js")
		run.Dir = r.b.TempDir()
		r.must(os.WriteFile(filepath.Join(run.Dir, "sum.js"), []byte(sum), 0o600))
		r.must(os.WriteFile(filepath.Join(run.Dir, "sum.test.js"), []byte(sumTest), 0o600))
		runs = append(runs, run)
	}
	var (
		both       conc.WaitGroup
		head, base error
	)
	start := time.Now()
	both.Go(func() { head = runs[0].Run() })
	both.Go(func() { base = runs[1].Run() })
	both.Wait()
	if head != nil || base == nil {
		r.b.Fatalf("the test gave %v with the fix and %v without it", head, base)
	}
	return time.Since(start)
}
