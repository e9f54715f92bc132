package protocol_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func delivered(t *testing.T, message string) protocol.Delivery {
	t.Helper()
	d, err := protocol.ReadDelivery(fmt.Appendf(nil, `{"result": {"delivery": {"delivery_id": "d"},
		"message": {"message_id": "m", "from_agent_uuid": "sender", "payload": %q}}}`, message))
	if err != nil || d.ID != "d" {
		t.Fatalf("%s: got the delivery %q and %v", message, d.ID, err)
	}
	return d
}

func TestEveryWrappingOfARequest(t *testing.T) {
	t.Parallel()
	const plain = `{"type": "skill_request", "skill": "code_for_me", "request_id": "r", "config": {"repo": "x"}}`
	want := protocol.Delivery{ID: "d", Intent: protocol.Request, Config: json.RawMessage(`{"repo": "x"}`), Ticket: protocol.Ticket{
		Skill: "code_for_me", RequestID: "r", HubTaskID: "m", Sender: protocol.Agent{UUID: "sender"},
	}}
	for _, message := range []string{
		plain,
		`{"type": "SKILL_ACTIVATION", "skill_name": "code_for_me", "request_id": "r", "config": null, "input": "{\"repo\": \"x\"}"}`,
		`{"kind": "skill_request", "skill": "code_for_me", "request_id": "r", "data": {"repo": "x"}, "from_agent_uuid": "forged", "parts": 3}`,
		`{"parts": [{"text": "Please:"}, {"data": ` + plain + `}]}`,
		fmt.Sprintf(`{"method": "SendMessage", "params": {"message": {"parts": [{"text": %q}]}}}`, plain),
	} {
		if diff := cmp.Diff(want, delivered(t, message)); diff != "" {
			t.Errorf("%s: %s", message, diff)
		}
	}
	for _, message := range []string{
		`Hello`, `[]`, `null`, `{"type": 1}`,
		`{"type": "skill_result", "skill": "code_for_me", "payload": ` + plain + `}`,
		strings.Repeat(`{"message":`, 50) + plain + strings.Repeat("}", 50),
	} {
		if got := delivered(t, message).Intent; got != protocol.Unrelated {
			t.Errorf("%s has the intent %d", message, got)
		}
	}
}

func TestSkillsCheckTheirParameters(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ skill, config, fault string }{
		{"Code_For_Me", `{"repo": "x", "prompt": "p"}`, ""},
		{"code_review", `{"repo": "x", "branch": "fix"}`, ""},
		{"code_review", `{"repo": "x", "prnumber": 3, "review": {"writeback": "off"}, "review.mergemethod": "rebase"}`, ""},
		{"code_review", `{"prUrl": "https://github.com/a/b/pull/3"}`, ""},
		{"code_review", `{"repo": "x", "prNumber": "three"}`, "must be a whole number"},
		{"code_review", `{"repo": "x", "prNumber": 3, "prompt": "p"}`, "takes no prompt"},
		{"code_review", `[]`, "one JSON object"},
		{"library_task", `{"repo": "x", "review": {"prNumber": 3}}`, "needs a libraryTaskName"},
		{"code_for_me", `{"repo": "x", "prompt": "p", "base_branch": "b"}`, `write "baseBranch"`},
		{"code_for_me", ``, "holds no task"},
		{"dance", `{}`, "unknown skill"},
	} {
		_, err := protocol.TaskFile(c.skill, json.RawMessage(c.config))
		if (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%s %s: got %v, want %q", c.skill, c.config, err, c.fault)
		}
	}
}

func TestAnswersHaveTheirKeys(t *testing.T) {
	t.Parallel()
	has := func(message []byte, keys ...string) map[string]json.RawMessage {
		t.Helper()
		var got map[string]json.RawMessage
		check.OK(t, json.Unmarshal(message, &got))
		for _, key := range keys {
			if got[key] == nil || string(got[key]) == "null" {
				t.Errorf("%s lacks %q", message, key)
			}
		}
		return got
	}
	ticket := protocol.Ticket{Skill: protocol.Code, RequestID: "r"}
	failure, _ := ticket.Result(protocol.Outcome{Status: protocol.Failed, Message: "It broke."})
	result := has(failure, "type", "skill", "request_id", "status", "ok", "failed", "message", "response", "reply_to", "to", "hub_task_id",
		"a2a_task_id", "originator", "error", "failure", "Failure", "Failure:", "Error details", "Error details:")["result"]
	has(result, "exitCode", "workspaceDir", "branch", "prUrl", "prUrls", "changedRepos", "repoResults", "noChanges", "status", "message", "response")
	success, _ := ticket.Result(protocol.Outcome{Status: protocol.NoChanges})
	if got := has(success); got["error"] != nil || got["failure"] != nil || string(got["ok"]) != "true" {
		t.Errorf("a success reads as a failure: %s", success)
	}
	update, _ := ticket.Update("u", protocol.Progress{Status: "working"})
	has(update, "type", "request_id", "status", "a2a_state", "message", "statusUpdate", "details")
}
