package github

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestPostNeverDuplicates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	issue := w.widgets.OpenIssue(w.maintainer, "Title", "")
	place := task.Place{Number: issue.Number}
	post := func(key, body string) int64 {
		return check.Must(w.repo.Post(t.Context(), place, key, body, time.Now()))(t)
	}

	forged := issue.Comment(w.maintainer, Marker("status"))
	for range rest.PageSize {
		issue.Comment(w.maintainer, "filler")
	}
	quoting := post("answer", "it said "+Marker("status"))

	const create = "POST /repos/*/*/issues/*/comments"
	w.Traffic.On(create).Fail(1, http.StatusBadGateway)
	w.Traffic.On(create).ApplyThenDrop(1)
	id := post("status", "working")
	if id == forged.ID || id == quoting {
		t.Fatal("a forged or quoted marker was honoured")
	}
	check.Same(t, "ID when posted again", post("status", "done"), id)
	check.Same(t, "comments by the App", len(issue.BotComments()), 2)
	check.Same(t, "versions", issue.BotComments()[1].Versions(), []string{"working\n\n" + Marker("status"), "done\n\n" + Marker("status")})

	comments := check.Must(w.repo.Comments(t.Context(), issue.Number))(t)
	check.Same(t, "comments read", len(comments), rest.PageSize+3)
	check.Same(t, "first and last are a bot's", []bool{comments[0].Bot, comments[rest.PageSize+2].Bot}, []bool{false, true})
}

func TestEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	issue := w.widgets.OpenIssue(w.maintainer, "Title", "")
	place := task.Place{Number: issue.Number}
	const key = "a --> b"
	id := check.Must(w.repo.Post(t.Context(), place, key, "short", time.Time{}))(t)

	check.OK(t, w.repo.Edit(t.Context(), place, id, key, strings.Repeat("é", 2*maxBody)))
	body := issue.BotComments()[0].Body()
	if utf8.RuneCountInString(body) != maxBody || !strings.HasSuffix(body, "é…\n\n"+Marker(key)) || strings.Count(body, "-->") != 1 {
		t.Errorf("got %d characters ending in %q", utf8.RuneCountInString(body), body[len(body)-60:])
	}

	issue.BotComments()[0].Delete(w.maintainer)
	if err := w.repo.Edit(t.Context(), place, id, key, "again"); !errors.Is(err, rest.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func TestPostingStopsAtGitHubsLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	issue := w.widgets.OpenIssue(w.maintainer, "Title", "")
	const perMinute = 80
	for range perMinute {
		check.OK(t, w.repo.session.Admit())
	}
	_, err := w.client.Repo(w.repo.repo).Post(t.Context(), task.Place{Number: issue.Number}, "key", "body", time.Time{})
	check.Failure(t, err, failure.Transient, "as much as GitHub allows")
	if got := failure.Of(err); got.RetryAfter <= 0 {
		t.Errorf("RetryAfter = %s, want the rest of the minute", got.RetryAfter)
	}
	check.Same(t, "comments", len(issue.Comments()), 0)
}

func TestReactionsAndLabels(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	issue := w.widgets.OpenIssue(w.maintainer, "Title", "")
	comment := issue.Comment(w.maintainer, "/agent fix this")
	check.OK(t, w.repo.AddLabels(t.Context(), issue.Number, []string{"bug", "area/50% #1?"}))
	for range 2 {
		check.OK(t, w.repo.React(t.Context(), Reactable{Comment: comment.ID}))
		check.OK(t, w.repo.React(t.Context(), Reactable{Issue: issue.Number}))
		check.OK(t, w.repo.RemoveLabel(t.Context(), issue.Number, "area/50% #1?"))
	}
	check.Same(t, "reactions", append(comment.Reactions(), issue.Reactions()...), []string{"eyes", "eyes"})
	check.Same(t, "labels", issue.Labels(), []string{"bug"})
}
