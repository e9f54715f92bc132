package bench_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

const oneFinding = `{"verdict": "findings", "summary": "One fault.", "findings": [{"severity": "low", "path": "new/0.txt",
	"line": 1, "title": "A wrong line", "problem": "It is wrong.", "evidence": "It says so."}]}`

// BenchmarkRequestToReview times a review request until the review is posted,
// less the agent's time, in a repository of 200 files.
func BenchmarkRequestToReview(b *testing.B) {
	r := newRig(b, stage.Options{Script: model.Always(model.Answer(json.RawMessage(oneFinding)))})
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "reviewed", From: generate(b, small)})
	for _, size := range []int{10, 1000} {
		var took samples
		for round := range *rounds + 1 {
			files := fakegithub.Files{}
			for n := range size {
				files[fmt.Sprintf("new/%d.txt", n)] = strings.Repeat(fmt.Sprintln("line", size, round, n), 20)
			}
			pull := repo.OpenPull(maintainer, fakegithub.PullOptions{Title: "Add files", Files: files})
			time.Sleep(time.Second)
			whole := r.timed(func() { pull.RequestReview(maintainer, r.GitHub.Team("moltenhub")) }, func() bool { return len(pull.BotReviews()) > 0 })
			if round > 0 { // the first makes the mirror
				took = append(took, whole-r.agentTime())
			}
		}
		show(fmt.Sprintf("request to review, %d files changed", size), took)
	}
}
