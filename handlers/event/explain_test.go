package event_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/handlers/event"
)

func TestExplain(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, body  string
		action      event.Action
		instruction string
	}{
		{"issue_comment", "\ufeff" + `{"action":"created","comment":{"body":"\/agent\r\n\r\nfix this"}}`, event.Change, "fix this"},
		{"issue_comment", `{"action":"created","comment":{"body":"/agent task tidy docs"}}`, event.Task, "tidy docs"},
		{"issue_comment", `{"action":"created","comment":{"body":"> /agent fix this"}}`, event.Ignore, ""},
		{"issue_comment", `{"action":"edited","comment":{"body":"/agent fix this"}}`, event.Ignore, ""},
		{"pull_request", `{"action":"review_requested","requested_team":{"name":"MoltenHub"}}`, event.Review, ""},
		{"pull_request", `{"action":"review_requested","requested_reviewer":{"login":"moltenhub[bot]"}}`, event.Review, ""},
		{"pull_request", `{"action":"review_requested","requested_reviewer":null}`, event.Ignore, ""},
		{"pull_request", `{"action":"opened"}`, event.Ignore, ""},
		{"check_run", `{"action":"completed","check_run":{"head_sha":"abc"}}`, event.Wake, ""},
		{"installation", `{"action":"created"}`, event.Sync, ""},
		{"push", `{}`, event.Ignore, ""},
	} {
		got, err := event.Explain(c.name, []byte(c.body))
		if err != nil || got.Action != c.action || got.Instruction != c.instruction || got.Reason == "" {
			t.Errorf("Explain(%s, %s) = %+v, %v", c.name, c.body, got, err)
		}
	}
	for _, body := range []string{"", "[]", `{"action":"closed"`, `{"action":"closed","issue":"one"}`} {
		if got, err := event.Explain("issues", []byte(body)); err == nil {
			t.Errorf("Explain(issues, %s) = %+v", body, got)
		}
	}
}
