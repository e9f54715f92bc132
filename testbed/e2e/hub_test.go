package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakehub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// hubStory is a story with a hub, which every command of it is pointed at.
type hubStory struct {
	*story
	hub *fakehub.Server
}

func beginWithHub(t *testing.T, opts fakehub.Options, sc scene) hubStory {
	t.Helper()
	hub := fakehub.Start(opts)
	t.Cleanup(hub.Close)
	sc.noServer, sc.env = true, append(sc.env, "MOLTEN_HUB_URL="+hub.URL, "HARNESS_ALLOW_NON_MOLTEN_HUB_BASE_URL=1")
	sc.settings = "checks: {grace: 10ms}" // a user's token cannot read the organisation's file
	s := hubStory{begin(t, sc), hub}
	t.Cleanup(func() { lacks(t, "the log", s.Log(), hub.BindToken, hub.AgentToken) })
	return s
}

// initFile returns a file with the bind token and a user's GitHub token.
func (s hubStory) initFile() string {
	return s.tempFile(fmt.Sprintf(`{"bind_token": %q, "github_token": %q, // both are dummies
		"handle": "coder", "profile": {"bio": "Fixes sums."}, "review_watch": {"enabled": false}}`, s.hub.BindToken, s.GitHub.PersonalToken(s.maintainer)))
}

func (s hubStory) startHub(args ...string) {
	s.t.Helper()
	s.must(s.StartAs(s.t.Context(), append([]string{"hub"}, args...)...))
}

// request returns a skill request on the story's repository. more is further JSON members.
func (s hubStory) request(id, skill, more string) string {
	return fmt.Sprintf(`{"type": "skill_request", "skill_name": %q, "request_id": %q, "payload": {"repo": "%s/%s", %s}}`,
		skill, id, s.GitHub.WebURL, s.repo.FullName, more)
}

func (s hubStory) ask(id, skill, more string) string {
	return s.hub.Send(fakehub.Dispatcher, "%s", s.request(id, skill, more))
}

// hubAnswer is a message as its recipient reads it.
type hubAnswer struct {
	fakehub.Reply `json:"-"`

	Type, Status, Message, Response string
	RequestID                       string `json:"request_id"`
	HubTaskID                       string `json:"hub_task_id"`
	OK                              bool
	Result                          struct {
		ExitCode, ChangedRepos int
		Branch, PRURL          string
	}
}

func (s hubStory) received(kind, id string) (found []hubAnswer) {
	for _, reply := range s.hub.Replies() {
		a := hubAnswer{Reply: reply}
		s.must(json.Unmarshal(reply.Body, &a))
		if a.Type == kind && a.RequestID == id {
			found = append(found, a)
		}
	}
	return found
}

// result waits for a request's one result.
func (s hubStory) result(id, status string, parts ...string) hubAnswer {
	s.t.Helper()
	s.until("the result of "+id, func() bool { return len(s.received("skill_result", id)) > 0 })
	results := s.received("skill_result", id)
	if len(results) != 1 || results[0].Status != status {
		s.t.Fatalf("%s has %d results, want one that is %s:\n%s", id, len(results), status, results[0].Body)
	}
	contains(s.t, "the result of "+id, string(results[0].Body), parts...)
	return results[0]
}

func (s hubStory) settled() {
	s.t.Helper()
	s.until("the acknowledgements", func() bool { return s.hub.Unacknowledged() == 0 })
}

func TestHubRequestBecomesPullRequest(t *testing.T) {
	for name, opts := range map[string]fakehub.Options{"hosted": {}, "open source, by polling": {OpenSource: true, NoWebSocket: true}} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			s := beginWithHub(t, opts, scene{env: withoutApp(), script: model.Always(append([]model.Step{model.Hold(release)}, fixes()...)...)})
			s.startHub("--init", s.initFile(), "--parallel", "2", "--ui-listen", "127.0.0.1:0")
			contains(t, "the checklist", s.Log(), "acting as maintainer", "accepts the token")
			lacks(t, "the checklist", s.Log(), "warn  ")
			contains(t, "the profile", s.hub.Profile(), "code_for_me", "code_review", "library_task", "readme-upkeep", "Fixes sums.")

			s.hub.Send(fakehub.Dispatcher, `{"type": 7, "text": "Good morning."}`)
			s.hub.Send(fakehub.Stranger, "%s", s.request("untrusted", "dance", `"prompt": "Dance"`))
			message := s.ask("fix", "code_for_me", `"prompt": "Fix the sum"`)
			s.ask("fix", "code_for_me", `"prompt": "Fix the sum"`)
			s.until("progress", func() bool { return len(s.received("task_status_update", "fix")) > 0 })
			s.ask("again", "moltenhub_code_run", `"prompt": "Fix the sum"`)
			s.ask("command", "code_for_me", `"prompt": "Fix it", "agentCommand": "sh"`)
			s.ask("prompted", "library_task", `"libraryTaskName": "readme-upkeep", "prompt": "Also this"`)
			s.hub.Send(fakehub.Dispatcher, `{"type": "skill_request", "skill": "code_for_me", "request_id": "path", "reply_to": %q, "config": {"repo": %q, "prompt": "Fix it"}}`,
				fakehub.Neighbour, s.repo.Dir)
			s.result("again", "duplicate", `"duplicate_of":"fix"`)
			s.result("command", "error", "only the admin", `"exitCode":10`, `"Error details:"`)
			s.result("prompted", "error", "takes no prompt")
			equal(t, "the recipient", s.result("path", "error", "only the admin").To, fakehub.Neighbour)

			close(release)
			got, pull := s.result("fix", "completed", "Add instead of subtracting"), s.onlyPull()
			equal(t, "the pull request", got.Result.PRURL, fmt.Sprintf("%s/%s/pull/%d", s.GitHub.WebURL, s.repo.FullName, pull.Number))
			equal(t, "the rest", fmt.Sprint(got.OK, got.Result.ChangedRepos, " ", got.Result.Branch, got.To, got.HubTaskID),
				fmt.Sprint(true, 1, " ", "moltenhub-fix-the-sum", fakehub.Dispatcher, message))
			equal(t, "sent by A2A", got.A2A, !opts.OpenSource)
			equal(t, "a WebSocket is open", s.hub.Sockets() == 1, !opts.NoWebSocket)
			equal(t, "tasks", len(s.tasks()), 1)
			s.settled()
			contains(t, "the log", s.Log(), "no_trust_path")

			s.must(s.Terminate()())
			equal(t, "farewells", s.hub.Calls("offline"), 1)
		})
	}
}

func TestHubResultSurvivesCrashes(t *testing.T) {
	release := make(chan struct{})
	s := beginWithHub(t, fakehub.Options{OpenSource: true}, scene{database: onSQLite, env: withoutApp(),
		script: model.Always(append([]model.Step{model.Hold(release)}, fixes()...)...)})
	file := s.initFile()
	s.hub.Break(fakehub.Down, "ack")
	s.startHub("--init", file)
	s.ask("fix", "code_for_me", `"prompt": "Fix the sum"`)
	s.until("the agent", func() bool { return len(s.turns()) > 0 })
	s.Kill()

	// The request comes again, and the hub's answer to the result is lost.
	close(release)
	s.hub.Break(fakehub.None, "ack")
	s.hub.Break(fakehub.LostAnswer, "publish")
	s.startHub("--config", file)
	s.until("the acknowledgement", func() bool {
		s.hub.ExpireLeases()
		return s.hub.Unacknowledged() == 0
	})
	s.result("fix", "completed")
	s.Kill()

	s.hub.Break(fakehub.None, "publish")
	s.startHub("--init", file)
	s.until("the result to be sent again", func() bool { return strings.Contains(s.Log(), "sent a result") })
	s.result("fix", "completed")
	s.onlyPull()
	equal(t, "tasks", len(s.tasks()), 1)
	equal(t, "binds", s.hub.Calls("bind"), 1)
	files, err := filepath.Glob(s.DataDir + "/*.*")
	s.must(err)
	var stored strings.Builder
	for _, name := range files {
		data, _ := os.ReadFile(name) // a directory holds nothing
		stored.Write(data)
	}
	if !strings.Contains(stored.String(), s.hub.URL) || strings.Contains(stored.String(), s.hub.AgentToken) {
		t.Error("the database does not hold the binding, or holds its token in the clear")
	}
}

func TestHubReviewsAndCancelsAsTheApp(t *testing.T) {
	s := beginWithHub(t, fakehub.Options{}, scene{script: func(turn model.Turn) []model.Step {
		if !strings.Contains(turn.Schema, "verdict") {
			return []model.Step{model.Hold(nil)}
		}
		return []model.Step{model.Say(`{"verdict": "clean", "summary": "The sum adds now.", "good": [], "unread": [], "findings": [], "earlier": []}`)}
	}})
	s.startHub("--init", s.tempFile(fmt.Sprintf(`{"agent_token": %q}`, s.hub.AgentToken)))
	pull := s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Files: fakegithub.Files{"sum.sh": fixedSum}})

	s.hub.Send(fakehub.Dispatcher, `{"jsonrpc": "2.0", "method": "SendMessage", "params": {"message": {"taskId": "upkeep-task", "parts": [{"text": %q}]}}}`,
		s.request("upkeep", "library_task", `"librarytaskname": "readme-upkeep"`))
	s.until("the agent", func() bool { return len(s.turns()) > 0 })
	const cancel = `{"jsonrpc": "2.0", "method": "tasks/cancel", "params": {"id": "upkeep-task"}}`
	s.hub.Send(fakehub.Neighbour, cancel)
	s.ask("review", "code_review", fmt.Sprintf(`"prNumber": %d`, pull.Number))
	s.result("review", "completed", "The sum adds now.")
	equal(t, "reviews", len(pull.Reviews()), 1)
	equal(t, "results after another agent's cancel", len(s.received("skill_result", "upkeep")), 0)

	s.hub.Send(fakehub.Dispatcher, cancel)
	s.result("upkeep", "stopped", "cancelled", `"hub_task_id":"upkeep-task"`)

	s.hub.Revoke()
	s.ask("late", "dance", `"prompt": "Dance"`)
	s.until("local-only mode", func() bool { return strings.Contains(s.Log(), "running local-only") && s.hub.Sockets() == 0 })
	equal(t, "tasks", len(s.tasks()), 2)
}

func TestHubStartUp(t *testing.T) {
	s := beginWithHub(t, fakehub.Options{}, scene{env: withoutApp()})
	s.startHub("--ui-automatic")
	contains(t, "the checklist", s.Log(), "running local-only: there is no hub token", "no credentials")
	equal(t, "tasks", len(s.tasks()), 0)
	s.must(s.Terminate()())
	s.invoke(nil, "hub", "--ui-listen", "").expect(10, "neither a hub nor a dashboard", "no hub token")
	token := []string{"MOLTEN_HUB_TOKEN=" + s.hub.BindToken}
	s.invoke(append(token, "HARNESS_ALLOW_NON_MOLTEN_HUB_BASE_URL="), "hub").expect(10, "the hub's URL must be")
	s.invoke(token, "hub", "--init", s.tempFile(`{"bindToken": "x"}`)).expect(10, `unknown key "bindToken"`)
	s.invoke(token, "hub", "--ui-listen", "7777").expect(2, "127.0.0.1:7777")
	equal(t, "calls to the hub", s.hub.Calls(), 0)

	s.hub.Break(fakehub.Down, "ping")
	s.invoke(token, "hub").expect(20, "ping failed", "503")
	s.hub.Break(fakehub.None, "ping")
	s.invoke([]string{"MOLTEN_HUB_TOKEN=wrong"}, "hub", "--ui-listen=").expect(21, "neither a hub nor a dashboard", "rejected")
	s.startHub("--init", s.tempFile(`{"agent_token": "wrong"}`))
	contains(t, "the checklist", s.Log(), "running local-only: the hub rejected the token")
	s.must(s.Terminate()())

	headless := s.launch(token, "hub", "--ui-listen=")
	s.ask("fix", "code_for_me", `"prompt": "Fix the sum"`)
	s.result("fix", "error", "no GitHub credentials", `"exitCode":21`)
	s.hub.Revoke()
	s.hub.Send(fakehub.Dispatcher, `{}`)
	headless.finish().expect(21, "neither a hub nor a dashboard")
	lacks(t, "the log", headless.output(), "listening")
}
