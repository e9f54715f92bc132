package bench_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// BenchmarkTaskTraffic counts what each common task asks of GitHub and sends to
// the model, from its command until the server has fallen silent. The server is
// warm, and CI takes two seconds. The grace for further checks is cut to ten,
// which saves time and no request. With -v it lists the requests.
func BenchmarkTaskTraffic(b *testing.B) {
	r := newRig(b, stage.Options{Script: commonTasks, Config: "defaults: {checks: {grace: 10s}}\n"})
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "counted"})
	repo.SetCI(fakegithub.Job{Name: "test", Run: "sleep 2; ! grep broken README.md"})
	issue := func() *fakegithub.Issue { return repo.OpenIssue(maintainer, "Extend the README", "It is too short.") }

	r.live(issue(), maintainer, "/agent warm up")
	followed := 0
	for _, task := range []struct {
		name, command string
		place         func() *fakegithub.Issue
	}{
		{"a change with green CI", "/agent add a line", issue},
		{"a change with one repair", "/agent add a broken line", issue},
		{"a follow-up", "/agent add another", func() *fakegithub.Issue { followed++; return repo.Pulls()[followed].Issue }},
		{"a review", "/agent review", func() *fakegithub.Issue {
			defer r.awaitSilence()
			return repo.OpenPull(maintainer, fakegithub.PullOptions{Title: "Add a file", Files: fakegithub.Files{"new/0.txt": "new\n"}}).Issue
		}},
		{"an ask", "/agent ask what is this?", issue},
	} {
		// Events that arrive together are answered with one look at CI, so the counts vary.
		var lives []life
		for range min(*rounds, 3) {
			lives = append(lives, r.live(task.place(), maintainer, task.command))
		}
		slices.SortFunc(lives, func(a, b life) int { return len(a.github) - len(b.github) })
		show(task.name+", all requests", fmt.Sprintf("%d (%d-%d)", len(lives[len(lives)/2].github), len(lives[0].github), len(lives[len(lives)-1].github)))
		lives[len(lives)/2].show()
	}
}

// commonTasks runs one command in each turn, and answers in the form that is asked for.
func commonTasks(turn model.Turn) []model.Step {
	switch {
	case strings.Contains(turn.Schema, `"findings"`):
		return []model.Step{model.Shell("cat new/0.txt"), model.Answer(json.RawMessage(oneFinding))}
	case strings.Contains(turn.Schema, `"answer"`):
		return []model.Step{model.Shell("cat README.md"), model.Answer(json.RawMessage(`{"answer": "A sample."}`))}
	case strings.Contains(turn.Prompt, "Failed check"):
		return edits("sed -i s/broken/mended/ README.md")
	case strings.Contains(turn.Prompt, "a broken line"):
		return edits("echo broken >> README.md")
	}
	return edits("echo more >> README.md")
}

// life is all that one task sent.
type life struct {
	github []traffic.Request
	model  []model.Request
}

const anyRequest = "* /**"

// live gives a command and follows its task to the end.
func (r *rig) live(issue *fakegithub.Issue, by *fakegithub.User, command string) life {
	github, calls, comments := r.GitHub.Traffic.Count(anyRequest), len(r.Model.Requests()), len(issue.BotComments())
	r.timed(func() { issue.Comment(by, command) }, func() bool {
		now := issue.BotComments()
		return len(now) > comments && !strings.Contains(now[comments].Body(), "`/agent stop` ends it")
	})
	r.awaitSilence()
	if task := r.newest(); task.Status != "done" {
		r.b.Fatalf("%q left its task %s", command, task.Status)
	}
	// The server's search for missed deliveries belongs to no task.
	periodic := func(request traffic.Request) bool { return strings.HasPrefix(request.Path, "/app/hook/") }
	return life{slices.DeleteFunc(r.GitHub.Traffic.Requests(anyRequest)[github:], periodic), r.Model.Requests()[calls:]}
}

func (r *rig) awaitSilence() {
	for seen := -1; seen != r.GitHub.Traffic.Count(anyRequest); time.Sleep(3 * time.Second) {
		seen = r.GitHub.Traffic.Count(anyRequest)
	}
}

// creation matches the requests that GitHub's limits on content creation count for certain.
var creation = regexp.MustCompile(`^POST .*/(comments|replies|pulls|reviews|requested_reviewers)$`)

func (l life) show() {
	var api, unchanged, graphQL, git, writes, creations int
	for _, request := range l.github {
		switch {
		case strings.Contains(request.Path, ".git/"):
			git++
		case request.Path == "/graphql":
			graphQL++
		default:
			api++
			if request.Status == http.StatusNotModified {
				unchanged++
			}
			if request.Method != http.MethodGet && strings.HasPrefix(request.Path, "/repos/") {
				writes++
			}
			if creation.MatchString(request.Method + " " + request.Path) {
				creations++
			}
		}
	}
	var prompts, total int
	for _, call := range l.model {
		if total += len(call.Body); len(call.Outputs) == 0 {
			prompts += len(call.Prompt)
		}
	}
	first := l.model[0]
	ours := len(first.Guide) + len(first.Prompt) + len(first.Schema)

	show("  requests: REST (answered 304), GraphQL, git", fmt.Sprintf("%d (%d), %d, %d", api, unchanged, graphQL, git))
	show("  writes (that create content)", fmt.Sprintf("%d (%d)", writes, creations))
	show("  bytes of the first model call: ours, the CLI's", fmt.Sprintf("%d, %d", ours, len(first.Body)-ours))
	show("  bytes of our turns' prompts; of all model calls", fmt.Sprintf("%d; %d in %d", prompts, total, len(l.model)))
	if testing.Verbose() {
		for _, request := range l.github {
			fmt.Println("     ", request.Status, request.Method, request.Path)
		}
	}
}
