package fakegithub_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestCreatePull(t *testing.T) {
	w := start(t, fakegithub.Options{})
	issue := w.repo.OpenIssue(w.maintainer, "Broken", "")
	dir := w.clone("a", "a\n")
	w.mustGit(dir, "push", "origin", "HEAD:refs/heads/fix", "HEAD~:refs/heads/empty")
	create := func(head string) string {
		return `{"title":"Fix","body":"Closes #1","base":"trunk","head":"` + head + `"}`
	}
	w.want(422, "POST pulls", create("absent"), `"field":"head"`)
	w.want(422, "POST pulls", create("empty"), "No commits between trunk and empty")
	w.want(201, "POST pulls", create("acme:fix"), `"number":2`, `"additions":1`)
	w.want(422, "POST pulls", create("fix"), "A pull request already exists for acme:fix")
	w.want(200, "GET pulls?head=acme:fix", "", `"number":2`)
	check.Same(w, "other head", w.want(200, "GET pulls?head=acme:empty", "").body, "[]")
	w.want(200, "PATCH pulls/2", `{"title":"Better"}`, `"title":"Better"`)
	w.want(422, "POST pulls/2/reviews", `{"event":"APPROVE"}`, "your own pull request")
	w.want(422, "POST pulls/2/reviews", `{"event":"REQUEST_CHANGES","body":"b"}`, "your own pull request")

	pull := w.repo.Pulls()[0]
	pull.Label(w.maintainer, "bug")
	pull.Unlabel(w.maintainer, "bug")
	pull.Comment(w.maintainer, "Thanks")
	check.Sure(0, pull.Merge(w.maintainer))
	check.Same(w, "merged file", w.repo.File("trunk", "a"), "a\n")
	check.Same(w, "parents", len(w.repo.Log("trunk")[0].Parents), 2)
	check.Same(w, "issue is open", issue.IsOpen(), false)
	w.want(200, "GET pulls?state=closed", "", `"merged_at":"2`)
	w.want(422, "PATCH pulls/2", `{"state":"open"}`)
}

func TestMergeableAndMerge(t *testing.T) {
	w := start(t, fakegithub.Options{})
	pull := w.pull(fakegithub.PullOptions{Draft: true})
	w.want(200, "GET pulls/1", "", `"mergeable":null`)
	w.want(200, "GET pulls/1", "", `"mergeable":true,"mergeable_state":"draft"`)
	w.want(405, "PUT pulls/1/merge", "", "draft")
	pull.SetDraft(w.maintainer, false)

	w.repo.Push(w.maintainer, "trunk", fakegithub.Commit{Files: fakegithub.Files{"n.txt": "uno" + tenLines[1:]}})
	w.want(200, "GET pulls/1", "", `"mergeable":null`)
	w.want(200, "GET pulls/1", "", `"mergeable":false,"mergeable_state":"dirty"`)
	w.want(405, "PUT pulls/1/merge", "", "not mergeable")

	stale := pull.Head()
	head := pull.Push(pull.Author, fakegithub.Commit{Parent: "trunk", Files: fakegithub.Files{"b": "b"}, Delete: []string{"n.txt"}})
	check.Same(w, "commits after a force-push", len(pull.Commits()), 1)
	w.want(409, "PUT pulls/1/merge", `{"sha":"`+stale+`"}`)

	w.repo.Protect("trunk", fakegithub.Protection{Checks: []string{"test"}, Approvals: 1})
	w.want(405, "PUT pulls/1/merge", "", "Required status check")
	w.repo.SetCheck(head, fakegithub.Check{Name: "test", Conclusion: "success"})
	pull.Review(w.repo.Collaborator("reader", fakegithub.Read), fakegithub.Approved, "")
	w.want(405, "PUT pulls/1/merge", "", "approving review")
	pull.Review(w.maintainer, fakegithub.Approved, "")
	w.want(200, "PUT pulls/1/merge", `{"sha":"`+head+`","merge_method":"squash"}`)
	by, method := pull.Merged()
	check.Same(w, "merged", by.Login+" "+method, "moltenhub[bot] squash")
	check.Same(w, "files", w.repo.Paths("trunk"), []string{"b", "dir/é \"x\".txt"})
	check.Same(w, "events", w.events("pull_request"), []string{
		"pull_request.opened", "pull_request.ready_for_review", "pull_request.synchronize", "pull_request.closed",
	})
}

func TestForkPull(t *testing.T) {
	w := start(t, fakegithub.Options{})
	pull := w.pull(fakegithub.PullOptions{Fork: true, Branch: "trunk"})
	first := pull.Head()
	second := pull.Push(pull.Author, fakegithub.Commit{Parent: "trunk", Files: fakegithub.Files{"b": "b"}})
	w.want(200, "GET pulls/1", "", `"full_name":"contributor/widgets"`)
	check.Contains(w, w.mustGit("", "ls-remote", w.repo.CloneURL), second+"\trefs/pull/1/head")
	check.Same(w, "base moved", len(w.repo.Log("trunk")), 1)
	dir := w.clone("a", "a")
	w.mustGit(dir, "fetch", "origin", first)
	w.gitRefused(dir, "not found", "push", w.gh.WebURL+"/contributor/widgets.git", "HEAD:trunk")

	w.repo.SetCheck(second, fakegithub.Check{Name: "test"})
	w.want(200, "GET commits/"+second+"/check-runs", "", `"pull_requests":[]`, `"head_branch":null`)
}

func TestDeletingTheBranchClosesThePull(t *testing.T) {
	w := start(t, fakegithub.Options{})
	pull := w.pull(fakegithub.PullOptions{})
	w.repo.DeleteBranch(w.maintainer, pull.Branch)
	check.Same(w, "open", pull.IsOpen(), false)
	w.want(404, "GET branches/"+pull.Branch, "")
}

func TestReviewAnchors(t *testing.T) {
	w := start(t, fakegithub.Options{})
	pull := w.pull(fakegithub.PullOptions{})
	// What the base gains later is not part of the diff.
	w.repo.Push(w.maintainer, "trunk", fakegithub.Commit{Files: fakegithub.Files{"later": "x\n"}})
	review := func(place string) string {
		return `{"event":"COMMENT","body":"b","comments":[{"path":"n.txt","line":1,"body":"fine"},{"body":"c",` + place + `}]}`
	}
	for place, reason := range map[string]string{
		`"path":"n.txt","line":5`:                                     "line must be part of the diff",
		`"path":"n.txt","line":4,"start_line":9`:                      "same hunk",
		`"path":"n.txt","line":2,"start_line":2`:                      "must precede",
		`"path":"later","line":1,"side":"LEFT"`:                       "path is invalid",
		`"path":"n.txt","line":1,"side":"LEFT","start_line":1`:        "must precede",
		`"path":"n.txt","line":5,"start_line":1,"start_side":"RIGHT"`: "line must be part of the diff",
	} {
		w.want(422, "POST pulls/1/reviews", review(place), reason)
	}
	w.want(422, "POST pulls/1/reviews", `{"event":"COMMENT"}`, "blank")
	w.want(422, "POST pulls/1/reviews", `{"event":"COMMENT","body":"b","commit_id":"`+w.repo.Head("trunk")+`"}`, "not part of the pull request")
	check.Same(w, "threads of refused reviews", len(pull.Threads()), 0)

	w.want(200, "POST pulls/1/reviews", review(`"path":"n.txt","line":4,"start_line":2`), `"state":"COMMENTED"`)
	w.want(200, "GET pulls/1/reviews", "", pull.Head())
	w.want(200, fmt.Sprintf("GET pulls/1/reviews/%d/comments", pull.BotReviews()[0].ID), "", `@@\n-1\n+one"`)
	pull.Push(pull.Author, fakegithub.Commit{Files: fakegithub.Files{"n.txt": "zero\nuno" + tenLines[1:]}})
	w.want(200, "GET pulls/1/comments", "", `"line":null,"original_line":1`, `"line":5,"original_line":4,"side":"RIGHT","start_line":3`)
}

func TestReviewAnchorsInUnusualFiles(t *testing.T) {
	w := start(t, fakegithub.Options{})
	pull := w.pull(fakegithub.PullOptions{})
	pull.Push(pull.Author, fakegithub.Commit{
		Delete: []string{"n.txt", "dir/é \"x\".txt"},
		Files: fakegithub.Files{
			"new name.txt": tenLines + "11", "a b/binary b/c": "\x00\x01", "empty file": "", "tab\tand\nline": "x\r\n",
		},
	})
	for place, status := range map[string]int{
		`"path":"new name.txt","line":11`:                 200,
		`"path":"new name.txt","line":12`:                 422,
		`"path":"n.txt","line":10,"side":"LEFT"`:          422,
		`"path":"dir/é \"x\".txt","line":1,"side":"LEFT"`: 200,
		`"path":"dir/é \"x\".txt","line":1`:               422,
		`"path":"a b/binary b/c","line":1`:                422,
		`"path":"empty file","line":1`:                    422,
		`"path":"tab\tand\nline","line":1`:                200,
	} {
		w.want(status, "POST pulls/1/reviews", `{"event":"COMMENT","body":"b","comments":[{"body":"c",`+place+`}]}`)
	}
}

func (w *world) graphQL(query string, variables map[string]any, parts ...string) {
	w.Helper()
	w.want(200, "POST /graphql", string(check.Sure(json.Marshal(map[string]any{"query": query, "variables": variables}))), parts...)
}

func TestThreads(t *testing.T) {
	w := start(t, fakegithub.Options{})
	pull := w.pull(fakegithub.PullOptions{})
	review := pull.Review(w.maintainer, fakegithub.ChangesRequested, "",
		fakegithub.Inline{Path: "n.txt", Line: 1, Side: "LEFT", Body: "Keep it"}, fakegithub.Inline{Path: "n.txt", Line: 2, Body: "Why?"})
	thread := review.Threads[0]
	first := thread.Comments()[0]
	w.want(201, fmt.Sprintf("POST pulls/comments/%d/reactions", first.ID), `{"content":"eyes"}`)
	w.want(201, fmt.Sprintf("POST pulls/1/comments/%d/replies", first.ID), `{"body":"On it"}`, fmt.Sprint(`"in_reply_to_id":`, first.ID))
	w.want(201, "POST pulls/1/comments", fmt.Sprintf(`{"body":"Also","in_reply_to":%d}`, first.ID))
	reply := thread.Comments()[1]
	w.want(422, fmt.Sprintf("POST pulls/1/comments/%d/replies", reply.ID), `{"body":"Nested"}`)
	w.want(200, fmt.Sprint("PATCH pulls/comments/", reply.ID), `{"body":"Done"}`)
	w.want(204, fmt.Sprint("DELETE pulls/comments/", thread.Comments()[2].ID), "")
	check.Same(w, "the App's reviews", len(pull.BotReviews()), 0)
	check.Same(w, "review events", len(w.events("pull_request_review.submitted")), 3)

	const threads = `query($after: String) { repository(owner: "acme", name: "widgets") { pullRequest(number: 1) {
		reviewThreads(first: 1, after: $after) { pageInfo { hasNextPage endCursor }
			nodes { id isResolved resolvedBy { login } comments(first: 9) { nodes { body author { login ... on Bot { databaseId } } } } } } } } }`
	review.Threads[1].Resolve(w.maintainer)
	w.graphQL(threads, nil, `"hasNextPage":true`, `"resolvedBy":null`, fmt.Sprintf(`{"databaseId":%d,"login":"moltenhub"},"body":"Done"`, w.gh.Bot.ID))
	w.graphQL(threads, map[string]any{"after": "1"}, `"hasNextPage":false`, `"resolvedBy":{"login":"maintainer"}`)

	type listing struct {
		Data struct {
			Repository struct {
				PullRequest struct {
					ReviewThreads struct{ Nodes []struct{ ID string } }
				}
			}
		}
	}
	list := decode[listing](w.want(200, "POST /graphql", string(check.Sure(json.Marshal(map[string]string{"query": threads})))))
	id := map[string]any{"id": list.Data.Repository.PullRequest.ReviewThreads.Nodes[0].ID}
	const resolve = `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }`
	w.narrowed(`{"permissions":{"pull_requests":"write"}}`).graphQL(resolve, id, "FORBIDDEN")
	check.Same(w, "resolver", thread.ResolvedBy(), nil)
	w.graphQL(resolve, id, `"isResolved":true`)
	check.Same(w, "resolver", thread.ResolvedBy(), w.gh.Bot)
}

func TestReviewRequests(t *testing.T) {
	w := start(t, fakegithub.Options{})
	pull, team := w.pull(fakegithub.PullOptions{}), w.gh.Team("moltenhub")
	pull.RequestReview(w.maintainer, team)
	const route = " pulls/1/requested_reviewers"
	w.want(422, "POST"+route, `{"reviewers":["contributor"]}`, "author")
	w.want(422, "POST"+route, `{"reviewers":["`+w.gh.User("stranger").Login+`"]}`, "collaborators")
	w.want(201, "POST"+route, `{"reviewers":["maintainer","moltenhub[bot]"]}`)
	check.Same(w, "requested", pull.RequestedReviewers(), []*fakegithub.User{w.maintainer, team})
	w.want(200, "GET"+route, "", `"slug":"moltenhub"`)
	w.want(200, "DELETE"+route, `{"reviewers":["maintainer"],"team_reviewers":["moltenhub"]}`)
	check.Same(w, "requested", len(pull.RequestedReviewers()), 0)
	check.Same(w, "events", len(w.events("pull_request.review_requested", "pull_request.review_request_removed")), 4)
}
