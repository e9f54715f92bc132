package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wan"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// rest is the pause between two tasks, in which the server makes its spare checkout.
const rest = 5 * time.Second

// BenchmarkCommentToPull times a comment until its pull request exists, less
// the agent's time, beside what a tool that clones for each task must do.
func BenchmarkCommentToPull(b *testing.B) {
	for _, s := range []shape{small, large, deep, crumbs, binaries} {
		b.Run(s.name, func(b *testing.B) { warmTasks(b, s, nil) })
	}
	for _, s := range []shape{large, deep} {
		b.Run(s.name+", over 50 ms and 100 Mbit", func(b *testing.B) { warmTasks(b, s, wan.New(50*time.Millisecond, 100_000_000)) })
	}
}

func warmTasks(b *testing.B, s shape, over *wan.Link) {
	r := newRig(b, stage.Options{Script: appends(s), GitHub: fakegithub.Options{Link: over}})
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "generated", From: generate(b, s)})
	r.commentToPull(repo, maintainer)

	var warm, plain samples
	for round := range *rounds {
		repo.Push(maintainer, "main", fakegithub.Commit{Message: "Move the base", Files: fakegithub.Files{s.path(round + 1): "moved\n"}})
		time.Sleep(rest)
		warm = append(warm, r.commentToPull(repo, maintainer))
		time.Sleep(rest)
		plain = append(plain, r.cloneAndPush(repo, s.path(0), fmt.Sprint("plain-", round)))
	}
	compare("comment to pull request, warm", warm, "git clone, commit, push", plain)
}

// BenchmarkFirstTask is BenchmarkCommentToPull for a repository that the server has never seen.
func BenchmarkFirstTask(b *testing.B) {
	for _, s := range []shape{small, large, deep} {
		b.Run(s.name, func(b *testing.B) {
			r, generated := newRig(b, stage.Options{Script: appends(s)}), generate(b, s)
			var first, plain samples
			for round := range *rounds {
				repo, maintainer := r.repo(fakegithub.RepoOptions{Name: fmt.Sprint("generated-", round), From: generated})
				time.Sleep(rest)
				plain = append(plain, r.cloneAndPush(repo, s.path(0), "plain"))
				time.Sleep(rest)
				first = append(first, r.commentToPull(repo, maintainer))
			}
			compare("comment to pull request, the first task", first, "git clone, commit, push", plain)
		})
	}
}

// BenchmarkTasksAtOnce times sixteen tasks on one repository beside one task,
// with an agent that waits five seconds.
func BenchmarkTasksAtOnce(b *testing.B) {
	const together = 16
	r := newRig(b, stage.Options{Script: model.Always(edits("sleep 5; echo more >> " + small.path(0))...)})
	repo, _ := r.repo(fakegithub.RepoOptions{Name: "generated", From: generate(b, small)})
	var one, all samples
	for range *rounds {
		one, all = append(one, r.batch(repo, 1)), append(all, r.batch(repo, together))
		time.Sleep(20 * time.Second) // the rounds together would meet GitHub's limit on writes a minute
	}
	show("comment to pull request, one task", one)
	show("sixteen tasks at once (target: at most 2x)", fmt.Sprintf("%v, so %.2fx", all, float64(all.median())/float64(one.median())))
}

// batch returns how long it takes until commands by so many people have their pull requests.
func (r *rig) batch(repo *fakegithub.Repo, size int) time.Duration {
	before := len(repo.Pulls())
	return r.timed(func() {
		for n := range size {
			maintainer := repo.Collaborator(fmt.Sprint("maintainer-", n), fakegithub.Write)
			repo.OpenIssue(maintainer, "Change a file", "").Comment(maintainer, "/agent fix this")
		}
	}, func() bool { return len(repo.Pulls()) == before+size })
}

func appends(s shape) model.Script { return model.Always(edits("echo more >> " + s.path(0))...) }

func (r *rig) commentToPull(repo *fakegithub.Repo, maintainer *fakegithub.User) time.Duration {
	issue, before := repo.OpenIssue(maintainer, "Change a file", ""), len(repo.Pulls())
	r.must(r.GitHub.WaitFor(r.b.Context(), r.GitHub.Webhooks.Idle))
	took := r.timed(func() { issue.Comment(maintainer, "/agent fix this") }, func() bool { return len(repo.Pulls()) > before })
	r.showSteps()
	return took - r.agentTime()
}

func (r *rig) cloneAndPush(repo *fakegithub.Repo, path, branch string) time.Duration {
	dir := r.b.TempDir()
	defer os.RemoveAll(dir)
	url := strings.Replace(repo.CloneURL, "://", "://x-access-token:"+r.GitHub.Token()+"@", 1)

	start := time.Now()
	git(r.b, dir, "clone", "--quiet", url, ".")
	r.must(os.WriteFile(filepath.Join(dir, path), []byte(branch), 0o600))
	git(r.b, dir, "commit", "--quiet", "--all", "--message=Change a file")
	git(r.b, dir, "push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
	return time.Since(start)
}
