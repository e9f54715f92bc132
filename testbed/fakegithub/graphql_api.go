package fakegithub

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/graphql"
)

func serveGraphQL(c *call, req graphql.Request) reply {
	response, err := graphql.Execute(req,
		graphql.Object{"repository": graphql.Resolver(c.queryRepository), "node": graphql.Resolver(c.queryNode), "viewer": c.token.user.object()},
		graphql.Object{"resolveReviewThread": graphql.Resolver(c.resolveThread)})
	if errors.Is(err, graphql.ErrUnserved) {
		c.s.check(err)
	}
	return ok(response)
}

func unresolvable(what string) error {
	return &graphql.Error{Type: "NOT_FOUND", Message: "Could not resolve to " + what + "."}
}

func forbidden() error { return &graphql.Error{Type: "FORBIDDEN", Message: inaccessible} }

func (c *call) queryRepository(args graphql.Args) (any, error) {
	r := c.s.findRepo(args.Text("owner"), args.Text("name"))
	if !c.token.sees(r) {
		return nil, unresolvable(fmt.Sprintf("a Repository with the name '%s/%s'", args.Text("owner"), args.Text("name")))
	}
	return graphql.Object{"pullRequest": graphql.Resolver(func(args graphql.Args) (any, error) {
		issue := r.issue(args.Int("number"))
		switch {
		case !c.token.may(r, "pull_requests=read"):
			return nil, forbidden()
		case issue == nil || issue.pull == nil:
			return nil, unresolvable(fmt.Sprint("a PullRequest with the number of ", args.Int("number")))
		}
		return graphql.Object{
			"id": node("PR", issue.pull.pullID).NodeID, "number": issue.Number, "headRefOid": issue.pull.head,
			"reviewThreads": graphql.Connection(issue.pull.liveThreads(), (*Thread).object),
		}, nil
	})}, nil
}

// thread finds a thread by its global id.
func (c *call) thread(id string) (*Thread, error) {
	for _, r := range where(c.s.repos, c.token.sees) {
		for _, p := range r.pulls {
			if t := find(p.liveThreads(), func(t *Thread) bool { return t.nodeID() == id }); t != nil && c.token.may(r, "pull_requests=read") {
				return t, nil
			}
		}
	}
	return nil, unresolvable(fmt.Sprintf("a node with the global id of '%s'", id))
}

func (c *call) queryNode(args graphql.Args) (any, error) {
	t, err := c.thread(args.Text("id"))
	if err != nil {
		return nil, err
	}
	return t.object(), nil
}

func (c *call) resolveThread(args graphql.Args) (any, error) {
	t, err := c.thread(args.Input().Text("threadId"))
	if err != nil {
		return nil, err
	}
	if !c.token.may(t.pull.repo, "contents=write") {
		return nil, forbidden()
	}
	t.resolver = cmp.Or(t.resolver, c.token.user)
	return graphql.Object{"thread": t.object(), "clientMutationId": args.Input()["clientMutationId"]}, nil
}

// object is for fields of type User, where a bot keeps its "[bot]".
func (u *User) object() graphql.Object {
	if u == nil {
		return nil
	}
	return graphql.Object{"__typename": "User", "login": u.Login, "databaseId": u.ID}
}

func (t *Thread) nodeID() string { return node("PRRT", t.id).NodeID }

func (t *Thread) object() graphql.Object {
	return graphql.Object{
		"__typename": "PullRequestReviewThread", "id": t.nodeID(), "path": t.Path, "diffSide": t.Side,
		"isResolved": t.resolver != nil, "resolvedBy": t.resolver.object(), "isOutdated": t.line == 0,
		"line": nullable(t.line), "startLine": nullable(t.startLine()), "originalLine": t.Line, "originalStartLine": nullable(t.StartLine),
		"comments": graphql.Connection(t.comments, (*Comment).object),
	}
}

func (c *Comment) object() graphql.Object {
	rest := c.reviewCommentJSON()
	return graphql.Object{
		"__typename": "PullRequestReviewComment", "id": rest.NodeID, "databaseId": c.ID, "fullDatabaseId": fmt.Sprint(c.ID),
		"body": rest.Body, "url": rest.HTMLURL, "path": rest.Path, "diffHunk": rest.DiffHunk, "createdAt": rest.CreatedAt,
		"viewerDidAuthor": c.Author == c.s.Bot,
		// Unlike REST, GraphQL gives a bot's login without "[bot]".
		"author": graphql.Object{"__typename": c.Author.Type, "login": c.Author.slug(), "databaseId": c.Author.ID},
	}
}
