package bench_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

var growth = flag.Int("growth", 10, "how many times the usual size BenchmarkTenfold's larger inputs are")

// logLine is a hundred bytes, with its line break.
const logLine = "=== RUN TestSession/the_key_and_token_of_an_api_client_expire ... passed (0.01s), 27 assertions ok."

// sized starts a server for an input of size n, and returns one round of work on it.
type sized func(b *testing.B, n int) (r *rig, round func() time.Duration)

// BenchmarkTenfold does the same work on an input of the usual size and on one
// ten times as large, each with a server of its own. It gives the time less the
// agent's, and the server's peak resident memory, without git's or the jails'.
func BenchmarkTenfold(b *testing.B) {
	for _, input := range []struct {
		name, unit, work string
		usual            int
		begin            sized
	}{
		{"history", "commits", "a first task", 500, withHistory},
		{"comments", "comments of 1 kB", "a question", 25, withComments},
		{"diff", "files rewritten", "a task, and its diff's page", 10, withDiff},
		{"agent's output", "commands of 100 kB", "a task", 2, withAgentOutput},
		{"verify's output", "MB", "a task", 2, withVerifyOutput},
		{"CI's log", "MB", "a red check to its repair's push", 2, withJobLog},
		{"transcript", "events of 4.6 kB", "reading it by API, as text and as a page", 300, withTranscript},
		{"stored tasks", "tasks", "a task, and the list", 2000, withStoredTasks},
	} {
		b.Run(input.name, func(b *testing.B) {
			fmt.Printf("  %s: %s\n", input.name, input.work)
			measure := func(n int) (time.Duration, int) {
				r, round := input.begin(b, n)
				defer r.Kill()
				var took samples
				for range *rounds {
					took = append(took, round())
				}
				peak := r.highWater()
				show(fmt.Sprintf("  %d %s", n, input.unit), fmt.Sprintf("%v, %d MiB", took, peak>>10))
				return took.median(), peak
			}
			usualTime, usualPeak := measure(input.usual)
			grownTime, grownPeak := measure(input.usual * *growth)
			show(fmt.Sprintf("  %dx the input", *growth),
				fmt.Sprintf("%.2fx the time, %.2fx the memory", float64(grownTime)/float64(usualTime), float64(grownPeak)/float64(usualPeak)))
		})
	}
}

// highWater returns the most memory that the server has had resident, in KiB.
func (r *rig) highWater() (peak int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.PID()))
	r.must(err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(line, &peak)
	r.must(err)
	return peak
}

// changing returns a server whose agent runs the commands and changes a file.
func changing(b *testing.B, commands ...string) *rig {
	var steps []model.Step
	for _, command := range commands {
		steps = append(steps, model.Shell(command))
	}
	return newRig(b, stage.Options{Script: model.Always(append(steps, edits("date +%N >> changed.txt")...)...)})
}

// prints is a command that prints so many bytes of a log.
func prints(size int) string { return fmt.Sprintf("yes '%s' | head -c %d", logLine, size) }

// changes makes a repository, and returns a round that asks for a change to it.
func (r *rig) changes(opts fakegithub.RepoOptions) func() time.Duration {
	repo, maintainer := r.repo(opts)
	return func() time.Duration { return r.commentToPull(repo, maintainer) }
}

func withHistory(b *testing.B, commits int) (*rig, func() time.Duration) {
	r, from, made := changing(b), generate(b, shape{files: 200, commits: commits, lines: 100}), 0
	return r, func() time.Duration {
		made++
		return r.changes(fakegithub.RepoOptions{Name: fmt.Sprint("old-", made), From: from})()
	}
}

func withComments(b *testing.B, comments int) (*rig, func() time.Duration) {
	r := newRig(b, stage.Options{Script: model.Always(answers)})
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "discussed"})
	issue := repo.OpenIssue(maintainer, "A long discussion", "")
	for n := range comments {
		issue.Comment(repo.Collaborator(fmt.Sprint("member-", n%20), fakegithub.Write), strings.Repeat("Some *words* on `it`. ", 45))
	}
	r.must(r.GitHub.WaitFor(b.Context(), r.GitHub.Webhooks.Idle))
	return r, func() time.Duration {
		return r.reply(issue, maintainer, "/agent ask why", theAnswer) - r.agentTime()
	}
}

func withDiff(b *testing.B, files int) (*rig, func() time.Duration) {
	r := changing(b, fmt.Sprintf(`git ls-files | head -%d | xargs sed -i "s/^/key = $(date +%%N) /"`, files))
	admin := r.browser(nil)
	change := r.changes(fakegithub.RepoOptions{Name: "rewritten", From: generate(b, shape{files: 20 * *growth, commits: 1, lines: 50})})
	return r, func() time.Duration {
		took := change()
		page := "/tasks/" + r.newest().ID + "/diff"
		return took + clocked(func() { r.page(admin, page) })
	}
}

func withAgentOutput(b *testing.B, commands int) (*rig, func() time.Duration) {
	loud := make([]string, commands)
	for n := range loud {
		loud[n] = prints(100_000)
	}
	r := changing(b, loud...)
	return r, r.changes(fakegithub.RepoOptions{Name: "loud"})
}

func withVerifyOutput(b *testing.B, megabytes int) (*rig, func() time.Duration) {
	r := changing(b)
	return r, r.changes(fakegithub.RepoOptions{Name: "loud", Files: fakegithub.Files{
		".github/moltenhub.yml": fmt.Sprintf("verify: [%q]", prints(megabytes*1e6)),
	}})
}

func withJobLog(b *testing.B, megabytes int) (*rig, func() time.Duration) {
	r := changing(b)
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "loud", Files: fakegithub.Files{
		".github/moltenhub.yml": "checks: {repairs: 10}",
	}})
	repo.SetCheck("main", fakegithub.Check{Name: "test", Conclusion: "success"})
	red := fakegithub.Check{Name: "test", Conclusion: "failure", Log: strings.Repeat(logLine+"\n", megabytes*1e4) + "FAIL"}
	var repairs int
	return r, func() time.Duration {
		if repairs%10 == 0 {
			r.commentToPull(repo, maintainer)
		}
		pull, before := repo.Pulls()[repairs/10], r.agentTime()
		head := pull.Head()
		repairs++
		took := r.timed(func() { repo.SetCheck(head, red) }, func() bool { return pull.Head() != head })
		return took - (r.agentTime() - before)
	}
}

// storing returns a server that has so many tasks stored, and the one of them that has the events.
func storing(b *testing.B, tasks, events int) (r *rig, id string) {
	r = changing(b)
	r.Kill()
	busy, _ := r.repo(fakegithub.RepoOptions{Name: "busy"})
	quiet, _ := r.repo(fakegithub.RepoOptions{Name: "quiet"})
	id = r.storeTasks([]*fakegithub.Repo{busy, quiet}, tasks, events)
	r.must(r.Start(b.Context()))
	return r, id
}

func withTranscript(b *testing.B, events int) (*rig, func() time.Duration) {
	r, id := storing(b, 1, events)
	admin := r.browser(nil)
	return r, func() time.Duration {
		return clocked(func() {
			for read := 0; read < events; {
				var page struct{ Events []store.Event }
				r.must(r.Get(b.Context(), fmt.Sprintf("/api/tasks/%s/events?after=%d", id, read), &page))
				if read += len(page.Events); len(page.Events) == 0 {
					b.Fatalf("the API has %d events of %d", read, events)
				}
			}
			r.page(admin, "/tasks/"+id+"/transcript.txt")
			r.page(admin, "/tasks/"+id+"/transcript")
		})
	}
}

func withStoredTasks(b *testing.B, tasks int) (*rig, func() time.Duration) {
	r, _ := storing(b, tasks, 0)
	admin, change := r.browser(nil), r.changes(fakegithub.RepoOptions{Name: "new"})
	return r, func() time.Duration { return change() + clocked(func() { r.page(admin, "/") }) }
}
