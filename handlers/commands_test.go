package handlers_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestACommandBecomesOneRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	issue := w.repo.OpenIssue(w.reader, "Sum is off", "By one.")
	comment := issue.Comment(w.maintainer, "/agent fix this")
	issue.Edit(w.reader, "Something else", "Altogether.")
	w.expect("the command", `change #1 "fix this"`)
	request := w.lastRequest()
	equal(t, "subject", request.Subject, task.Subject{Number: 1, Title: "Sum is off", Body: "By one.", Author: "reader"})
	equal(t, "repository", request.Targets[0].GitHub, task.Repo{
		ID: w.repo.ID, Installation: w.InstallationID, Owner: "acme", Name: "widgets", DefaultBranch: "main", Private: true,
	})
	equal(t, "requester", request.Order.Requester, "maintainer")
	equal(t, "reactions", comment.Reactions(), []string{"eyes"})
	delivery := w.Webhooks.Deliveries("issue_comment")[0]
	equal(t, "outcome", w.outcome(delivery.GUID), inbox.Outcome{State: inbox.Done, Action: "change", Reason: "a command in a comment", TaskID: "new"})

	for _, guid := range []string{delivery.GUID, "another"} {
		equal(t, "status", w.post(w.signed(delivery.Event, guid, delivery.Payload)), http.StatusOK)
	}
	comment.Edit(w.maintainer, "/agent fix that")
	w.expect("repeats and an edit")
}

func TestOthersGetNeitherTaskNorAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	issue := w.repo.OpenIssue(w.reader, "Sum is off", "")
	for _, body := range []string{"/agent fix this", "/agent help", "/agent stop"} {
		issue.Comment(w.reader, body)
		issue.Comment(w.OtherBot("dependabot"), body)
		issue.Comment(w.Bot, body)
	}
	issue.Label(w.reader, "moltenhub")
	w.expect("commands without authority")
	equal(t, "writes to GitHub", w.Traffic.Count("POST /repos/**"), 0)
}

func TestOnlyListedAccountsUseTheServer(t *testing.T) {
	t.Parallel()
	for account, admitted := range map[string]bool{"Guest": true, "other": false} {
		w := newWorld(t, account)
		w.Webhooks.Drop()
		w.repo.OpenIssue(w.reader, "Sum is off", "").Comment(w.maintainer, "/agent fix this")
		w.settle()
		payload := bytes.ReplaceAll(w.Webhooks.Deliveries("issue_comment")[0].Payload, []byte(`"acme"`), []byte(`"guest"`))
		w.post(w.signed("issue_comment", "guid", payload))
		w.settle()
		equal(t, "asked for the sender's permission", w.Traffic.Count("GET /repos/guest/widgets/collaborators/**") > 0, admitted)
	}
}

func TestStopEndsWorkAtOnceAndAgainAfterAFixThatMustWait(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.runner.with(func(r *recorder) { r.failures = []error{failure.New(failure.Transient, "Not now.", "")} })
	w.Traffic.On("POST /repos/*/*/issues/comments/*/reactions").Fail(100, http.StatusUnprocessableEntity)
	issue := w.repo.OpenIssue(w.reader, "Sum is off", "")
	stop := stopCall(task.Selector{Repo: w.repo.ID, Number: 1}, "Stopped by maintainer.")
	gate := w.Traffic.On("GET /repos/*/*/collaborators/colleague/permission").PauseBefore()
	issue.Comment(w.repo.Collaborator("colleague", fakegithub.Write), "/agent fix this")
	issue.Comment(w.maintainer, "/agent stop")
	issue.Comment(w.maintainer, "/agent retry")
	w.await(stop)
	gate.Release()
	w.expect("calls", stop, `change #1 "fix this"`, stop, `retry "" at #1`)
}

func TestOnlyAWritersStopOrACloseGoesAhead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	issue := w.repo.OpenIssue(w.reader, "Sum is off", "")
	gate := w.Traffic.On("GET /repos/*/*/collaborators/maintainer/permission").PauseBefore()
	issue.Comment(w.maintainer, "/agent fix this")
	issue.Comment(w.reader, "/agent stop")
	issue.Comment(w.repo.Collaborator("colleague", fakegithub.Write), "/agent stop the counter at ten")
	issue.Close(w.reader)
	const closed = "signal issue closed #1"
	w.await(closed)
	gate.Release()
	w.expect("calls", closed, `change #1 "fix this"`, `change #1 "stop the counter at ten"`, closed)
}

func TestReplies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.runner.with(func(r *recorder) {
		r.failures = []error{failure.New(failure.User, "The settings are invalid.", "Mend them.")}
	})
	for body, want := range map[string]string{
		"/agent":           "`/agent ask <question>`",
		"/agent ask":       "Write `/agent ask <question>`.",
		"/agent review":    "Only a pull request",
		"/agent stop":      "no work here to stop",
		"/agent task nope": "`nope`",
		"/agent fix this":  "The settings are invalid.",
	} {
		issue := w.repo.OpenIssue(w.reader, "Sum is off", "")
		issue.Comment(w.maintainer, body)
		w.settle()
		replies := issue.BotComments()
		if len(replies) != 1 {
			t.Fatalf("%s has %d replies", body, len(replies))
		}
		if got := replies[0].Body(); !strings.Contains(got, want) {
			t.Errorf("%s is answered with %q, want %q in it", body, got, want)
		}
	}
}
