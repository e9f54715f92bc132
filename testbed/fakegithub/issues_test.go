package fakegithub_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/webhook"
)

func TestConversation(t *testing.T) {
	w := start(t, fakegithub.Options{})
	issue := w.repo.OpenIssue(w.maintainer, "Broken", "")
	command := issue.Comment(w.maintainer, "/agent fix this")
	reactions := fmt.Sprintf("POST issues/comments/%d/reactions", command.ID)
	w.want(201, reactions, `{"content":"eyes"}`)
	w.want(200, reactions, `{"content":"eyes"}`)
	w.want(201, "POST issues/1/reactions", `{"content":"+1"}`)
	check.Same(w, "reactions", command.Reactions(), []string{"eyes"})

	w.want(201, "POST issues/1/comments", `{"body":"Working"}`, `"performed_via_github_app":{`)
	status := issue.BotComments()[0]
	path := fmt.Sprint(" issues/comments/", status.ID)
	w.want(200, "PATCH"+path, `{"body":"Done"}`)
	check.Same(w, "versions", status.Versions(), []string{"Working", "Done"})
	check.Same(w, "said", []bool{issue.BotSaid("Working"), issue.BotSaid("Done")}, []bool{false, true})
	w.want(404, fmt.Sprint("GET pulls/comments/", status.ID), "")
	w.want(204, "DELETE"+path, "")
	w.want(404, "PATCH"+path, `{"body":"Gone"}`)

	w.want(200, "POST issues/1/labels", `["good/first"]`, `"name":"good/first"`)
	w.want(200, "DELETE issues/1/labels/Good%2FFirst", "", "[]")
	w.want(404, "DELETE issues/1/labels/absent", "")
	w.want(200, "PATCH issues/1", `{"body":"Details","state":"closed"}`, `"state":"closed"`)
	issue.Reopen(w.maintainer)
	w.want(200, "GET issues/1", "", `"body":"Details"`)
	w.want(404, "GET pulls/1", "")
	check.Same(w, "events", w.events(), []string{
		"issues.opened", "issue_comment.created", "issue_comment.created", "issue_comment.edited", "issue_comment.deleted",
		"issues.labeled", "issues.unlabeled", "issues.edited", "issues.closed", "issues.reopened",
	})
}

func TestBodyLimitCountsCharacters(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.want(201, "POST issues", `{"title":"Long"}`)
	w.want(201, "POST issues/1/comments", `{"body":"`+strings.Repeat("é", 65536)+`"}`)
	w.want(422, "POST issues/1/comments", `{"body":"`+strings.Repeat("e", 65537)+`"}`, "too long")
	w.want(422, "POST issues/1/comments", `{"body":" "}`, "blank")
}

func TestPagingAndETags(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.gh.Webhooks.Drop()
	issue := w.repo.OpenIssue(w.maintainer, "Busy", "")
	for i := range 5 {
		issue.Comment(w.maintainer, fmt.Sprint(i))
	}
	client := github.NewClient(nil).WithAuthToken(w.token)
	client.BaseURL = check.Sure(client.BaseURL.Parse(w.gh.APIURL + "/"))
	var bodies []string
	for page := 1; page != 0; {
		comments, resp, err := client.Issues.ListComments(t.Context(), "acme", "widgets", 1,
			&github.IssueListCommentsOptions{ListOptions: github.ListOptions{Page: page, PerPage: 2}})
		check.Sure(0, err)
		for _, c := range comments {
			bodies = append(bodies, c.GetBody())
		}
		page = resp.NextPage
	}
	check.Same(w, "bodies", bodies, []string{"0", "1", "2", "3", "4"})
	check.Same(w, "requests", w.gh.Traffic.Count("GET /repos/*/*/issues/*/comments"), 3)
	check.Same(w, "future comments", w.want(200, "GET issues/1/comments?since=2999-01-01T00:00:00Z", "").body, "[]")

	etag := w.want(200, "GET issues/1", "").header.Get("ETag")
	check.Same(w, "unchanged", check.Sure(w.try("GET issues/1", "", "If-None-Match", etag)).status, 304)
	issue.Edit(w.maintainer, "Quiet", "")
	check.Same(w, "changed", check.Sure(w.try("GET issues/1", "", "If-None-Match", etag)).status, 200)
}

func TestDeliveries(t *testing.T) {
	w := start(t, fakegithub.Options{})
	hooks := w.gh.Webhooks
	states := func() (states []webhook.State) {
		w.wait(hooks.Idle)
		for _, d := range hooks.Deliveries() {
			states = append(states, d.State)
		}
		return states
	}
	stop, release := hooks.Drop("issues.opened"), hooks.Hold("issue_comment")
	w.repo.OpenIssue(w.maintainer, "Lost", "").Comment(w.maintainer, "Late")
	check.Same(w, "diverted", states(), []webhook.State{webhook.Dropped, webhook.Held})

	stop()
	release()
	guid := hooks.Deliveries()[0].GUID
	check.Sure(0, hooks.Redeliver(guid))
	check.Same(w, "delivered", states(), []webhook.State{webhook.Dropped, webhook.Answered, webhook.Answered})
	again := hooks.Deliveries()[2]
	check.Same(w, "redelivery", []any{again.GUID, again.Status, again.Redelivery}, []any{guid, http.StatusAccepted, true})
}

func TestFaults(t *testing.T) {
	w := start(t, fakegithub.Options{})
	issue := w.repo.OpenIssue(w.maintainer, "Flaky", "")
	const pattern, request, body = "POST /repos/**/comments", "POST issues/1/comments", `{"body":"hi"}`
	tap := w.gh.Traffic
	tap.On(pattern).Containing("other").Fail(traffic.Always, 500)
	tap.On(pattern).Fail(1, 502)
	tap.On(pattern).PrimaryLimit(1, 403, time.Minute)
	tap.On(pattern).SecondaryLimit(1, 429, 3*time.Second)
	tap.On(pattern).Drop(1)
	tap.On(pattern).ApplyThenDrop(1)
	w.want(502, request, body)
	check.Same(w, "remaining", w.want(403, request, body).header.Get("X-RateLimit-Remaining"), "0")
	check.Same(w, "wait", w.want(429, request, body).header.Get("Retry-After"), "3")
	for applied := range 2 {
		_, err := w.try(request, body)
		check.Same(w, "dropped", err != nil, true)
		check.Same(w, "comments", len(issue.Comments()), applied)
	}
	w.want(201, request, body)
	var statuses []int
	for _, r := range tap.Requests(pattern) {
		statuses = append(statuses, r.Status)
	}
	check.Same(w, "log", statuses, []int{502, 403, 429, 0, 0, 201})
}

func TestGatesHoldAPush(t *testing.T) {
	w := start(t, fakegithub.Options{})
	dir := w.clone("a", "a")
	pushed := make(chan error)
	push := func() {
		_, err := w.git(dir, "push", "origin", "HEAD:refs/heads/fix")
		pushed <- err
	}
	before, after := w.gh.Traffic.On(traffic.GitPush).PauseBefore(), w.gh.Traffic.On(traffic.GitPush).PauseAfter()
	go push()
	w.wait(before.Reached)
	before.Abort()
	check.Same(w, "aborted push failed", <-pushed != nil, true)
	check.Same(w, "branches", w.repo.Branches(), []string{"trunk"})

	go push()
	w.wait(after.Reached)
	check.Same(w, "branches", w.repo.Branches(), []string{"fix", "trunk"})
	after.Release()
	check.Same(w, "released push", <-pushed, nil)
}

func TestWaitForGivesUp(t *testing.T) {
	w := start(t, fakegithub.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	check.Same(w, "timed out", errors.Is(w.gh.WaitFor(ctx, func() bool { return false }), context.DeadlineExceeded), true)
}
