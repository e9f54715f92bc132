package e2e_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestDoctor(t *testing.T) {
	s := begin(t, scene{database: onSQLite, script: model.Always(model.Say("ready"))})
	got := s.invoke(nil, "doctor")
	got.expect(0, "in use by a server", "ok    sandbox", "acting as moltenhub[bot]")
	equal(t, "model calls without --live", len(s.Model.Requests()), 0)
	lacks(t, "the output", got.output(), "FAIL", s.ModelKey, s.GitHub.WebhookSecret)

	s.invoke(nil, "doctor", "--live").expect(0, "it answered")
	equal(t, "model calls with --live", len(s.Model.Requests()), 1)
	s.invoke([]string{"OPENAI_API_KEY=dummy-revoked"}, "doctor", "--live").expect(1, "FAIL  model", "OPENAI_API_KEY")

	broken := []string{s.pathWithGitAlone(), "OPENAI_API_KEY=", "GITHUB_APP_WEBHOOK_SECRET="}
	s.invoke(broken, "doctor").expect(1, "FAIL  sandbox", "npm install", "FAIL  github", "webhook_secret", "FAIL  model")
	s.invoke(nil, "doctor", "--config", s.tempFile("sever: {}")).expect(10, "FAIL  settings", "sever")
}

func TestExplain(t *testing.T) {
	s := begin(t, scene{noServer: true})
	for _, c := range []struct{ comment, action, instruction string }{
		{"/agent\r\n\r\nfix `<this>` & that", "change", "fix `<this>` & that"},
		{"/agent ask why?", "ask", "why?"},
		{"/agent stop", "stop", ""},
		{"/agent stop logging passwords", "change", "stop logging passwords"},
		{"> /agent fix this", "ignore", ""},
	} {
		s.command(c.comment)
		deliveries := s.GitHub.Webhooks.Deliveries("issue_comment")
		got := s.invoke(nil, "explain", "issue_comment", s.tempFile("\uFEFF"+string(deliveries[len(deliveries)-1].Payload)))
		got.expect(0)
		var explained struct{ Action, Reason, Instruction string }
		s.must(json.Unmarshal([]byte(got.stdout.String()), &explained))
		equal(t, fmt.Sprintf("the action of %q", c.comment), explained.Action, c.action)
		equal(t, fmt.Sprintf("the instruction of %q", c.comment), explained.Instruction, c.instruction)
		equal(t, "there is a reason", explained.Reason != "", true)
	}
	s.invoke(nil, "explain", "star", s.tempFile("{}")).expect(0, `"action":"ignore"`)
	s.invoke(nil, "explain", "issue_comment", s.tempFile("<html>")).expect(2, "JSON")
	s.invoke(nil, "explain", "issue_comment", "missing.json").expect(2, "missing.json")
	s.invoke(nil, "explain").expect(2, "--help")
	equal(t, "requests to GitHub", s.GitHub.Traffic.Count("* /**"), 0)
}
