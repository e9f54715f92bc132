package bench_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

const theAnswer = "It is as it should be."

// answers is the model's reply to a question, or its plan.
var answers = model.Answer(json.RawMessage(`{"answer": "` + theAnswer + `"}`))

// BenchmarkCommands times the commands that run no agent: a comment until its
// reply, and the binary from its start until it exits or listens.
func BenchmarkCommands(b *testing.B) {
	r := newRig(b, stage.Options{Script: model.Always(model.Hold(nil))})
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "commanded"})
	var help, status, stop samples
	for round := range *rounds {
		issue := repo.OpenIssue(maintainer, "Never done", "")
		issue.Comment(maintainer, "/agent fix this")
		r.must(stage.Until(b.Context(), func() (bool, error) { return len(r.Model.Requests()) > round, nil }))
		help = append(help, r.reply(issue, maintainer, "/agent help", "/agent review"))
		status = append(status, r.reply(issue, maintainer, "/agent status", "Working"))
		stop = append(stop, r.timed(func() { issue.Comment(maintainer, "/agent stop") }, func() bool { return issue.BotSaid("**Stopped.**") }))
	}
	show("/agent help to its reply", help)
	show("/agent status to its reply", status)
	show("/agent stop, with the agent at work, to its report", stop)
	r.Kill()

	exits := func(args ...string) func() time.Duration {
		return func() time.Duration {
			took, _ := r.invoked(args...)
			return took
		}
	}
	// explains is explain on a comment with so many lines of text after its command.
	explains := func(lines int) func() time.Duration {
		repo.OpenIssue(maintainer, "Explained", "").Comment(maintainer, "/agent fix this\n"+strings.Repeat("Some *words* on `it`. \n", lines))
		deliveries := r.GitHub.Webhooks.Deliveries("issue_comment")
		return exits("explain", "issue_comment", r.written(string(deliveries[len(deliveries)-1].Payload)))
	}
	for _, command := range []struct {
		name  string
		round func() time.Duration
	}{
		{"--version", exits("--version")},
		{"explain", explains(0)},
		{"explain, a comment of 60 kB", explains(2600)},
		{"doctor", exits("doctor")},
		{"serve, until it listens, with no data yet", func() time.Duration { return r.untilListening(b.TempDir()) }},
		{"serve, until it listens, again", func() time.Duration { return r.untilListening(r.DataDir) }},
	} {
		var took samples
		for range *rounds {
			took = append(took, command.round())
		}
		show(command.name, took)
	}
}

// reply returns the time from a comment until a new one of the App's has the text.
func (r *rig) reply(issue *fakegithub.Issue, by *fakegithub.User, comment, text string) time.Duration {
	before := len(issue.BotComments())
	return r.timed(func() { issue.Comment(by, comment) }, func() bool {
		return slices.ContainsFunc(issue.BotComments()[before:], func(c *fakegithub.Comment) bool { return strings.Contains(c.Body(), text) })
	})
}

// untilListening reads the server's log as it comes, where Start would poll.
func (r *rig) untilListening(dataDir string) time.Duration {
	server := r.Command(r.b.Context(), "serve")
	server.Env = append(server.Env, "MOLTENHUB_DATA_DIR="+dataDir)
	log, err := server.StderrPipe()
	r.must(err)
	start := time.Now()
	r.must(server.Start())
	defer server.Wait()         //nolint:errcheck // It was killed.
	defer server.Process.Kill() //nolint:errcheck // It may have exited.
	defer time.AfterFunc(stage.Patience, func() { _ = server.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), `"message":"listening"`) {
			return time.Since(start)
		}
	}
	r.must(fmt.Errorf("the server on %s did not listen", dataDir))
	return 0
}

func clocked(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}
