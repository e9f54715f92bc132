package bench_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakehub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// entrance is a server with one repository, and the hub beside it.
type entrance struct {
	*rig
	project    *fakegithub.Repo
	maintainer *fakegithub.User
	hub        *fakehub.Server
	// pause lets the server make its spare checkout, which it begins after a second.
	pause time.Duration
	asked int
}

// BenchmarkDoors times the same work through each way in, less the agent's time,
// after one round that makes the mirror. The repository has no CI and says so
// with checks.grace, or every result would wait a minute for a first check.
func BenchmarkDoors(b *testing.B) {
	for _, s := range []shape{small, {name: "5,000 files", files: 5000, commits: 500, lines: 100}} {
		b.Run(s.name, func(b *testing.B) {
			e := newEntrance(b, s)
			for _, door := range []struct {
				name  string
				round func() time.Duration
			}{
				{"a comment to its pull request", func() time.Duration { return e.commentToPull(e.project, e.maintainer) }},
				{"a follow-up comment to its push", e.followUp},
				{"/agent ask to its answer", func() time.Duration { return e.answered("/agent ask why") }},
				{"/agent plan to its answer", func() time.Duration { return e.answered("/agent plan") }},
				{"the API to its pull request", func() time.Duration { return e.posted(http.DefaultClient, "Bearer "+e.AdminToken) }},
				{"Studio, for a person, to its pull request", e.fromStudio()},
				{"the hub's request to its result", e.fromHub},
				{"run, from start to exit", func() time.Duration { return e.fromTerminal("run", 1) }},
				{"multiplex, for each of two tasks in turn", func() time.Duration { return e.fromTerminal("multiplex", 2, "--parallel", "1") }},
			} {
				var took samples
				for range *rounds {
					time.Sleep(e.pause)
					took = append(took, door.round())
				}
				show(door.name, took)
			}
		})
	}
}

func newEntrance(b *testing.B, s shape) *entrance {
	e := &entrance{hub: fakehub.Start(fakehub.Options{}), pause: 1200*time.Millisecond + time.Duration(s.files)*200*time.Microsecond}
	b.Cleanup(e.hub.Close)
	e.rig = newRig(b, stage.Options{
		// One App does in a minute what several would, so the limit on a person's tasks is lifted.
		Config: "dashboard: {url: '" + proxied + "'}\nlimits: {tasks_per_user_per_hour: 1000}\n",
		Env: []string{
			"GITHUB_OAUTH_CLIENT_ID=" + fakegithub.ClientID, "GITHUB_OAUTH_CLIENT_SECRET=" + fakegithub.ClientSecret,
			"MOLTEN_HUB_URL=" + e.hub.URL, "MOLTEN_HUB_TOKEN=" + e.hub.BindToken, "HARNESS_ALLOW_NON_MOLTEN_HUB_BASE_URL=1",
		},
		Script: func(turn model.Turn) []model.Step {
			if strings.Contains(turn.Schema, `"answer"`) {
				return []model.Step{answers}
			}
			return edits("date +%N >> " + s.path(0))
		},
	})
	e.Kill()
	e.project, e.maintainer = e.repo(fakegithub.RepoOptions{Name: "generated", From: generate(b, s)})
	e.project.Push(e.maintainer, "main", fakegithub.Commit{Files: fakegithub.Files{".github/moltenhub.yml": "checks: {grace: 1ms}"}})
	e.must(e.StartAs(b.Context(), "hub"))
	e.commentToPull(e.project, e.maintainer)
	return e
}

// taskFile returns a task that is like no other, since a duplicate is refused.
func (e *entrance) taskFile() string {
	e.asked++
	return fmt.Sprintf(`{"repo": %q, "prompt": "Make change %d"}`, e.project.CloneURL, e.asked)
}

func (e *entrance) followUp() time.Duration {
	e.must(stage.Until(e.b.Context(), func() (bool, error) { return e.newest().Status.Ended(), nil })) // or the comment would join it
	pull := e.project.Pulls()[0]
	head := pull.Head()
	return e.timed(func() { pull.Comment(e.maintainer, "/agent and once more") }, func() bool { return pull.Head() != head }) - e.agentTime()
}

func (e *entrance) answered(command string) time.Duration {
	return e.reply(e.project.OpenIssue(e.maintainer, "A question", ""), e.maintainer, command, theAnswer) - e.agentTime()
}

func (e *entrance) posted(client *http.Client, authorization string) time.Duration {
	request, err := http.NewRequestWithContext(e.b.Context(), http.MethodPost, e.URL()+"/api/local-prompt", strings.NewReader(e.taskFile()))
	e.must(err)
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	before := len(e.project.Pulls())
	return e.timed(func() {
		response, err := client.Do(request)
		e.must(err)
		if response.Body.Close(); response.StatusCode != http.StatusAccepted {
			e.b.Fatal("the task was answered with ", response.Status)
		}
	}, func() bool { return len(e.project.Pulls()) > before }) - e.agentTime()
}

// fromStudio posts what the form does, in a person's session.
func (e *entrance) fromStudio() func() time.Duration {
	session := e.browser(e.maintainer)
	return func() time.Duration { return e.posted(session, "") }
}

func (e *entrance) fromHub() time.Duration {
	ctx, cancel := context.WithTimeout(e.b.Context(), stage.Patience)
	defer cancel()
	var result struct{ Type, Status string }
	file, before := e.taskFile(), len(e.hub.Replies())
	took := clocked(func() {
		e.hub.Send(fakehub.Dispatcher, `{"type": "skill_request", "skill_name": "code_for_me", "request_id": "%d", "payload": %s}`, e.asked, file)
		e.must(e.hub.WaitFor(ctx, func() bool {
			return slices.ContainsFunc(e.hub.Replies()[before:], func(reply fakehub.Reply) bool {
				return json.Unmarshal(reply.Body, &result) == nil && result.Type == "skill_result"
			})
		}))
	})
	if result.Status != "completed" {
		e.b.Fatal("the hub's result is ", result.Status)
	}
	return took - e.agentTime()
}

var agentRan = regexp.MustCompile(`The agent ran for (\S+)\.`)

// fromTerminal runs a command on so many task files, and returns its time for each.
func (e *entrance) fromTerminal(command string, tasks int, flags ...string) time.Duration {
	args := append([]string{command}, flags...)
	for range tasks {
		args = append(args, "--config", e.written(e.taskFile()))
	}
	took, printed := e.invoked(args...)
	runs := agentRan.FindAllStringSubmatch(printed, -1)
	if len(runs) != tasks {
		e.b.Fatalf("%s names %d runs of the agent, want %d:\n%s", command, len(runs), tasks, printed)
	}
	for _, run := range runs {
		agent, err := time.ParseDuration(run[1])
		e.must(err)
		took -= agent
	}
	return took / time.Duration(tasks)
}

// written returns the path of a new file with the text.
func (r *rig) written(text string) string {
	path := filepath.Join(r.b.TempDir(), "input.json")
	r.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// invoked runs a command of the binary, which must succeed.
func (r *rig) invoked(args ...string) (took time.Duration, printed string) {
	ctx, cancel := context.WithTimeout(r.b.Context(), stage.Patience)
	defer cancel()
	start := time.Now()
	out, err := r.Command(ctx, args...).CombinedOutput()
	if err != nil {
		r.b.Fatalf("%s: %v\n%s", args[0], err, out)
	}
	return time.Since(start), string(out)
}
