package handlers_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestIssueEvents(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	issue := w.repo.OpenIssue(w.reader, "Sum is off", "")
	issue.Label(w.maintainer, "bug")
	issue.Label(w.maintainer, "MoltenHub")
	w.expect("labels", `change #1 "fix this"`)
	issue.Close(w.reader)
	w.expect("closing", "signal issue closed #1")
	equal(t, "label", w.lastRequest().Order.Label, "MoltenHub")
}

func TestPullRequestNews(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(w.reader, false)
	pull.Push(w.maintainer, fakegithub.Commit{Message: "More", Files: fakegithub.Files{"more.txt": "4\n"}})
	pull.Review(w.maintainer, fakegithub.ChangesRequested, "Not the App's business.")
	pull.Review(w.maintainer, fakegithub.Approved, "")
	w.expect("a push and an approval", "signal pull #1", "signal pull #1")
	if err := pull.Merge(w.maintainer); err != nil {
		t.Fatal(err)
	}
	w.expect("merged", "signal merged #1")
	other := w.repo.OpenPull(w.maintainer, fakegithub.PullOptions{Title: "Other", Files: fakegithub.Files{"other.txt": "5\n"}})
	w.settle()
	other.Close(w.maintainer)
	w.expect("closed", "signal closed #2")
}

func TestWaysToAskForAReview(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.runner.with(func(r *recorder) { r.review.Reviewers = []string{"Stand-In", "acme/robots"} })
	pull := w.openPull(w.reader, false)
	for reviewer, want := range map[*fakegithub.User]task.Reviewer{
		w.repo.Collaborator("stand-in", fakegithub.Read): {User: "stand-in"},
		w.Team("robots"):    {Team: "robots"},
		w.Team("moltenhub"): {Team: "moltenhub"},
	} {
		pull.RequestReview(w.maintainer, reviewer)
		w.expect(reviewer.Login, `review #1 ""`)
		equal(t, "reviewer", w.lastRequest().Order.Reviewer, want)
	}
	pull.RequestReview(w.maintainer, w.Team("people"))
	w.expect("another team")
	pull.Label(w.maintainer, "moltenhub-review")
	pull.Comment(w.maintainer, "/agent review high locking")
	w.expect("a label and a comment", `review #1 ""`, `review #1 "locking"`)
	equal(t, "level", w.lastRequest().Level, "high")
}

// Two requests within a second have the same payload.
func TestARepeatCountsOnlyWhileItStandsUnanswered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.runner.with(func(r *recorder) { r.review.Reviewers = []string{"stand-in"} })
	pull, standIn := w.openPull(w.reader, false), w.repo.Collaborator("stand-in", fakegithub.Read)
	for name, ask := range map[string]func(){
		"label": func() { pull.Label(w.maintainer, "moltenhub-review") },
		"user":  func() { pull.RequestReview(w.maintainer, standIn) },
		"team":  func() { pull.RequestReview(w.maintainer, w.Team("moltenhub")) },
	} {
		w.settle()
		ask()
		w.expect(name, `review #1 ""`)
		all, first := w.Webhooks.Deliveries("pull_request"), w.lastRequest().Order
		repeat := func(guid string, tasks ...*task.Task) {
			w.runner.with(func(r *recorder) { r.tasks = tasks })
			w.post(w.signed("pull_request", name+guid, all[len(all)-1].Payload))
		}
		repeat("1", &task.Task{Status: task.Running})
		w.expect(name + " while its task is at work")
		repeat("2")
		w.expect(name+" after its task", `review #1 ""`)
		equal(t, "the order has a key of its own", w.lastRequest().Order.Key != first.Key, true)

		repo := w.github.Repo(w.lastRequest().Targets[0].GitHub)
		if first.Label != "" {
			equal(t, "withdrawing", repo.RemoveLabel(t.Context(), 1, first.Label), nil)
		} else {
			equal(t, "withdrawing", repo.RemoveReviewer(t.Context(), 1, first.Reviewer), nil)
		}
		repeat("3")
		w.expect(name + " once withdrawn")
	}
}

func TestReviewOnOpen(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.runner.with(func(r *recorder) { r.review = settings.Review{OnOpen: true, Bots: []string{"dependabot", "moltenhub"}} })
	for _, author := range []*fakegithub.User{w.reader, w.OtherBot("renovate"), w.Bot} {
		w.openPull(author, false)
	}
	draft := w.openPull(w.maintainer, true)
	w.expect("a reader, an unlisted bot, the App and a draft")
	draft.SetDraft(w.maintainer, false)
	w.expect("ready", `review #4 ""`, "signal pull #4")
	w.openPull(w.OtherBot("dependabot"), false)
	w.expect("a listed bot", `review #5 ""`)
}

func TestOrdersInReviews(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(w.Bot, false)
	pull.Review(w.reader, fakegithub.ChangesRequested, "Without authority.")
	review := pull.Review(w.maintainer, fakegithub.ChangesRequested, "Count further.", fakegithub.Inline{Path: "count.txt", StartLine: 1, Line: 2, Body: "Here."})
	w.expect("changes requested", `change #1 "Count further."`)
	equal(t, "review", w.lastRequest().Order.ReviewID, review.ID)

	thread := review.Threads[0]
	reply := thread.Reply(w.maintainer, "/agent use words")
	w.expect("in a thread", `change #1 "use words"`)
	order := w.lastRequest().Order
	equal(t, "place", order.Place, task.Place{Number: 1, Thread: thread.Comments()[0].ID})
	equal(t, "lines", []any{order.Lines.Path, order.Lines.Start, order.Lines.End, order.Lines.Hunk != ""}, []any{"count.txt", 1, 2, true})
	equal(t, "reactions", reply.Reactions(), []string{"eyes"})

	pull.Review(w.maintainer, fakegithub.Approved, "/agent ask why")
	w.expect("in an approval", `ask #1 "why"`, "signal pull #1")
}

func TestChecksWakeOnlyAWatchedCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	head := w.openPull(w.maintainer, false).Head()
	w.runner.with(func(r *recorder) { r.watched = head })
	w.repo.SetCheck("main", fakegithub.Check{Name: "test", Conclusion: "failure"})
	w.repo.SetCheck(head, fakegithub.Check{Name: report.CheckName, App: w.Bot, Conclusion: "success"})
	w.expect("another commit, and the App's own check")
	w.repo.SetCheck(head, fakegithub.Check{Name: "test"})
	w.repo.SetStatus(head, fakegithub.Status{Context: "lint", State: "success"})
	w.expect("a check and a status", "signal check started #0"+head, "signal checks #0"+head)
}

func TestClicksOnTheAppsCheck(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	head := w.openPull(w.maintainer, false).Head()
	checkOf := func(status task.Status) *fakegithub.CheckRun {
		target := &task.Target{Location: task.Location{GitHub: task.Repo{ID: w.repo.ID}}, Pull: task.Pull{Number: 1}}
		w.runner.with(func(r *recorder) {
			r.tasks = []*task.Task{{ID: "old", Status: status, Targets: []*task.Target{target}}}
		})
		return w.repo.SetCheck(head, fakegithub.Check{
			Name: report.CheckName, App: w.Bot, Conclusion: "neutral", ExternalID: "old",
			Buttons: []fakegithub.Button{{Identifier: report.RetryButton}, {Identifier: report.StopButton}},
		})
	}
	run := checkOf(task.Failed)
	run.Click(w.reader, report.RetryButton)
	run.Rerun(w.reader)
	w.expect("a reader")
	run.Click(w.maintainer, report.StopButton)
	run.Click(w.maintainer, report.RetryButton)
	run.Rerun(w.maintainer)
	w.expect("a failed task", stopCall(task.Selector{Repo: w.repo.ID, ID: "old"}, "Stopped by maintainer."), `retry "old" at #1`, `retry "old" at #1`)
	run.Click(w.maintainer, report.RetryButton)
	w.expect("the task has failed again within a second", `retry "old" at #1`)
	checkOf(task.Running)
	run.Click(w.maintainer, report.RetryButton)
	w.expect("a double click")
	checkOf(task.Done).Rerun(w.maintainer)
	w.expect("a finished task", `review #1 ""`)
}

func TestLosingAccessStopsTasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.repo.RemoveFromInstallation(w.maintainer)
	w.Suspend(w.maintainer)
	w.Unsuspend(w.maintainer)
	w.Uninstall(w.maintainer)
	installation := task.Selector{Installation: w.InstallationID}
	w.expect("calls",
		stopCall(task.Selector{Repo: w.repo.ID}, "The repository was removed from the App's installation."),
		stopCall(installation, "The App's installation was suspended."),
		stopCall(installation, "The App was uninstalled."))
	w.post(w.signed("repository", "archived", []byte(`{"action":"archived","repository":{"id":7}}`)))
	w.post(w.signed("repository", "without-id", []byte(`{"action":"deleted"}`)))
	w.expect("repositories", stopCall(task.Selector{Repo: 7}, "The repository was archived."))
}
