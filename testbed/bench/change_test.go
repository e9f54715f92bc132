package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// rest is the pause between two tasks, in which the server makes its spare checkout.
const rest = 5 * time.Second

// BenchmarkCommentToPull times a comment until its pull request exists, less
// the agent's time, beside what a tool that clones for each task must do.
func BenchmarkCommentToPull(b *testing.B) {
	for _, s := range []shape{small, large} {
		b.Run(s.name, func(b *testing.B) {
			r := newRig(b, stage.Options{Script: model.Always(edits("echo more >> " + s.path(0))...)})
			repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "generated", From: generate(b, s)})
			first := r.commentToPull(repo, maintainer)

			var warm, plain samples
			for round := range *rounds {
				repo.Push(maintainer, "main", fakegithub.Commit{Message: "Move the base", Files: fakegithub.Files{s.path(round + 1): "moved\n"}})
				time.Sleep(rest)
				warm = append(warm, r.commentToPull(repo, maintainer))
				time.Sleep(rest)
				plain = append(plain, r.cloneAndPush(repo, s.path(0), fmt.Sprint("plain-", round)))
			}
			compare("comment to pull request, warm", warm, "git clone, commit, push", plain)
			compare("comment to pull request, the first task (once)", samples{first}, "git clone, commit, push", plain)
		})
	}
}

func (r *rig) commentToPull(repo *fakegithub.Repo, maintainer *fakegithub.User) time.Duration {
	issue, before := repo.OpenIssue(maintainer, "Change a file", ""), len(repo.Pulls())
	took := r.timed(func() { issue.Comment(maintainer, "/agent fix this") }, func() bool { return len(repo.Pulls()) > before })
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
