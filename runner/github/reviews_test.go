package github

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestPostReviewNeverDuplicates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	pull := w.openPull()
	pull.Review(w.maintainer, fakegithub.Commented, Marker("pass"))
	review := NewReview{Key: "pass", Commit: pull.Head(), Body: "Two things.", Comments: []InlineComment{
		{Path: "count.txt", StartLine: 1, Line: 1, Body: "One"},
		{Path: "count.txt", StartLine: 2, Line: 3, Body: "Two"},
	}}

	w.Traffic.On("POST /repos/*/*/pulls/*/reviews").ApplyThenDrop(1)
	url := check.Must(w.repo.PostReview(t.Context(), pull.Number, review))(t)
	reviews := check.Must(w.repo.Reviews(t.Context(), pull.Number))(t)
	if len(reviews) != 2 || url == "" || reviews[1].URL != url || !reviews[1].Bot || reviews[1].State != "COMMENTED" || reviews[1].Commit != pull.Head() {
		t.Fatalf("got %+v, want the maintainer's review and the App's at %q", reviews, url)
	}
	lines := each(check.Must(w.repo.ReviewComments(t.Context(), pull.Number))(t), func(c Comment) [2]int { return [2]int{c.Lines.Start, c.Lines.End} })
	check.Same(t, "lines", lines, [][2]int{{0, 1}, {2, 3}})

	review.Key, review.Comments[0] = "stray", InlineComment{Path: "count.txt", Line: 99, Body: "Far"}
	_, err := w.repo.PostReview(t.Context(), pull.Number, review)
	check.Failure(t, err, failure.User, "GitHub refused")
}

func TestAReviewThatWasOvertakenIsWithdrawn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	pull := w.openPull()
	review := NewReview{Key: "pass", Commit: pull.Head(), Body: "One thing.", Comments: []InlineComment{{Path: "count.txt", Line: 1, Body: "One"}}}

	var (
		slow    conc.WaitGroup
		lateURL string
		lateErr error
	)
	gate := w.Traffic.On("POST /repos/*/*/pulls/*/reviews").PauseBefore()
	slow.Go(func() { lateURL, lateErr = w.repo.PostReview(t.Context(), pull.Number, review) })
	check.OK(t, w.WaitFor(t.Context(), gate.Reached))
	url := check.Must(w.repo.PostReview(t.Context(), pull.Number, review))(t)
	time.Sleep(overtakeTime)
	gate.Release()
	slow.Wait()

	check.OK(t, lateErr)
	check.Same(t, "the address", lateURL, url)
	check.Same(t, "the copy", pull.BotReviews()[1].Body, "Withdrawn: a copy of "+url)
	check.Same(t, "threads", len(pull.Threads()), 1)
}

func TestThreads(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{Enterprise: true})
	pull := w.openPull()
	comments := make([]fakegithub.Inline, rest.PageSize+1)
	for i := range comments {
		comments[i] = fakegithub.Inline{Path: "count.txt", Line: 1, Body: fmt.Sprint("Remark ", i)}
	}
	last := pull.Review(w.maintainer, fakegithub.Commented, "Many", comments...).Threads[rest.PageSize]

	place := task.Place{Number: pull.Number, Thread: last.Comments()[0].ID}
	w.Traffic.On("POST /repos/*/*/pulls/*/comments/*/replies").ApplyThenDrop(1)
	id := check.Must(w.repo.Post(t.Context(), place, "reply", "Working", time.Now()))(t)
	check.OK(t, w.repo.Edit(t.Context(), place, id, "reply", "Done"))
	check.OK(t, w.repo.React(t.Context(), Reactable{ReviewComment: place.Thread}))
	check.Same(t, "reactions", last.Comments()[0].Reactions(), []string{"eyes"})

	check.OK(t, w.repo.ResolveThread(t.Context(), check.Must(w.repo.Threads(t.Context(), pull.Number))(t)[rest.PageSize].ID))
	threads := check.Must(w.repo.Threads(t.Context(), pull.Number))(t)
	check.Same(t, "threads", len(threads), rest.PageSize+1)
	check.Same(t, "first and last are resolved", []bool{threads[0].Resolved, threads[rest.PageSize].Resolved}, []bool{false, true})
	check.Same(t, "resolved by", threads[rest.PageSize].ResolvedBy, w.Bot.Login)
	check.Same(t, "conversation", each(threads[rest.PageSize].Comments, func(c Comment) string { return c.Author + ": " + c.Body }),
		[]string{"maintainer: Remark 100", "moltenhub[bot]: Done\n\n" + Marker("reply")})

	if err := w.repo.ResolveThread(t.Context(), "unknown"); !errors.Is(err, rest.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func TestGraphQLErrorsHaveAKind(t *testing.T) {
	t.Parallel()
	for answer, kind := range map[string]failure.Kind{
		`{"type":"RATE_LIMITED","message":"API rate limit exceeded"}`:             failure.Transient,
		`{"type":"FORBIDDEN","message":"Resource not accessible by integration"}`: failure.Credentials,
	} {
		repo := stub(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"data":null,"errors":[%s]}`, answer) })
		check.Failure(t, repo.ResolveThread(t.Context(), "id"), kind, "resolve a review thread")
	}
}

func TestReviewRequests(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	pull := w.openPull()
	w.widgets.Collaborator("reader", fakegithub.Read)
	w.Team("core")
	check.OK(t, w.repo.RequestReviewers(t.Context(), pull.Number, []string{"@reader", "acme/core"}))
	check.Same(t, "requests", len(pull.RequestedReviewers()), 2)
	for _, reviewer := range []task.Reviewer{{Team: "core"}, {User: "reader"}, {User: "reader"}} {
		check.OK(t, w.repo.RemoveReviewer(t.Context(), pull.Number, reviewer))
	}
	check.Same(t, "requests", len(pull.RequestedReviewers()), 0)
}
