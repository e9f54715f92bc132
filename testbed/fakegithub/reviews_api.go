package fakegithub

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

func listReviews(c *call) reply { return ok(each(page(c, c.pull.reviews), (*Review).json)) }

func (c *call) review() *Review {
	return find(c.pull.reviews, func(r *Review) bool { return r.ID == c.id("review_id") })
}

func getReview(c *call) reply {
	if review := c.review(); review != nil {
		return ok(review.json())
	}
	return notFound()
}

type reviewInput struct {
	CommitID    string `json:"commit_id"`
	Body, Event string
	Comments    []Inline
}

// refuseReview reports errors as plain strings, as GitHub's review endpoints do.
func refuseReview(reason string) reply {
	return unprocessable("Unprocessable Entity", strings.ToUpper(reason[:1])+reason[1:])
}

func createReview(c *call, in reviewInput) reply {
	verdict, known := map[string]Verdict{"": Pending, "APPROVE": Approved, "REQUEST_CHANGES": ChangesRequested, "COMMENT": Commented}[in.Event]
	if !known {
		return refuseReview("event is invalid")
	}
	review, err := c.pull.review(c.token.user, verdict, in.Body, cmp.Or(in.CommitID, c.pull.head), in.Comments)
	if err != nil {
		return refuseReview(err.Error())
	}
	return ok(review.json())
}

// editReview makes a new review in the old one's place, since tests read its fields without the lock.
func editReview(c *call, in commentInput) reply {
	old := c.review()
	switch {
	case old == nil || old.Author != c.token.user:
		return notFound()
	case in.Body == "" || tooLong(in.Body, maxBody):
		return refuseReview("body is blank or too long")
	}
	edited := *old
	edited.Body = in.Body
	c.pull.reviews[slices.Index(c.pull.reviews, old)] = &edited
	return ok(edited.json())
}

func (p *Pull) reviewComments() []*Comment {
	var all []*Comment
	for _, t := range p.threads {
		all = append(all, t.comments...)
	}
	slices.SortFunc(all, func(a, b *Comment) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

func listReviewComments(c *call) reply { return c.commentPage(c.pull.reviewComments()) }

// listCommentsOfReview is an older endpoint, which gives positions but no lines.
func listCommentsOfReview(c *call) reply {
	review := c.review()
	if review == nil {
		return notFound()
	}
	comments := where(c.pull.reviewComments(), func(c *Comment) bool { return c.review.ID == review.ID })
	return ok(each(page(c, comments), func(c *Comment) wire.ReviewComment {
		out := c.reviewCommentJSON()
		out.ReviewLines = nil
		return out
	}))
}

type reviewCommentInput struct {
	Inline
	CommitID  string `json:"commit_id"`
	InReplyTo int64  `json:"in_reply_to"`
}

func createReviewComment(c *call, in reviewCommentInput) reply {
	if in.InReplyTo != 0 {
		c.comment = c.repo.comments[in.InReplyTo]
		return createReply(c, commentInput{Body: in.Body})
	}
	review, err := c.pull.review(c.token.user, Commented, "", in.CommitID, []Inline{in.Inline})
	if err != nil {
		return invalid("PullRequestReviewComment", "", err.Error())
	}
	return created(review.Threads[0].comments[0].json())
}

func createReply(c *call, in commentInput) reply {
	to := c.comment
	if to == nil || to.thread == nil || to.thread.pull != c.pull || to != to.thread.comments[0] {
		return invalid("PullRequestReviewComment", "in_reply_to", "")
	}
	if refusal := checkText("PullRequestReviewComment", "body", in.Body, maxBody); refusal != nil {
		return *refusal
	}
	return created(to.thread.reply(c.token.user, in.Body).json())
}

func listReviewers(c *call) reply {
	return ok(wire.Reviewers{Users: each(c.pull.reviewers, c.s.userJSON), Teams: each(c.pull.teams, c.s.teamJSON)})
}

type reviewersInput struct {
	Reviewers []string
	Teams     []string `json:"team_reviewers"`
}

// accounts looks the reviewers up, with nil for those that do not exist.
func (in reviewersInput) accounts(s *Server) []*User {
	teams := each(in.Teams, func(slug string) string { return s.Org.Login + "/" + slug })
	return each(slices.Concat(in.Reviewers, teams), func(login string) *User { return s.users[strings.ToLower(login)] })
}

func requestReviewers(c *call, in reviewersInput) reply {
	// GitHub drops a bot without saying so.
	reviewers := where(in.accounts(c.s), func(u *User) bool { return u == nil || u.Type != "Bot" })
	for _, u := range reviewers {
		switch {
		case u == c.pull.Author:
			return unprocessable("Review cannot be requested from pull request author.")
		case u == nil || u.Type != "Team" && c.repo.roles[u].legacy() == None:
			return unprocessable("Reviews may only be requested from collaborators.")
		}
	}
	for _, u := range reviewers {
		c.pull.setRequested(c.token.user, u, true)
	}
	return created(c.pull.json())
}

func removeReviewers(c *call, in reviewersInput) reply {
	reviewers := in.accounts(c.s)
	switch {
	case in.Reviewers == nil:
		return unprocessable("Invalid request.\n\n\"reviewers\" wasn't supplied.")
	case slices.Contains(reviewers, nil):
		return invalid("PullRequest", "reviewers", "")
	}
	for _, u := range reviewers {
		c.pull.setRequested(c.token.user, u, false)
	}
	return ok(c.pull.json())
}

func (r *Review) json() wire.Review {
	p, web := r.pull, fmt.Sprint(r.pull.URL(), "#pullrequestreview-", r.ID)
	return wire.Review{
		Node: node("PRR", r.ID), User: p.s.userJSON(r.Author), Body: &r.Body, State: string(r.Verdict), CommitID: r.SHA,
		SubmittedAt: r.submitted, AuthorAssociation: p.repo.association(r.Author), HTMLURL: web, PullRequestURL: p.pullURL(),
		Links: map[string]wire.Link{"html": {Href: web}, "pull_request": {Href: p.pullURL()}},
	}
}

// startLine returns where the range starts at the current head, or 0.
func (t *Thread) startLine() int {
	if t.line == 0 || t.StartLine == 0 {
		return 0
	}
	return t.StartLine + t.line - t.Line
}

// nullable makes null of a line number that is 0.
func nullable(line int) *int {
	if line == 0 {
		return nil
	}
	return &line
}

func (c *Comment) reviewCommentJSON() wire.ReviewComment {
	t, p := c.thread, c.thread.pull
	out := wire.ReviewComment{
		Comment: c.commonJSON("PRRC", "/pulls/comments/", "#discussion_r"), PullRequestReviewID: c.review.ID,
		Path: t.Path, DiffHunk: t.hunk, CommitID: t.sha, OriginalCommitID: t.sha, OriginalPosition: strings.Count(t.hunk, "\n"),
		SubjectType: "line", PullRequestURL: p.pullURL(),
		ReviewLines: &wire.ReviewLines{
			Line: nullable(t.line), OriginalLine: t.Line, Side: t.Side,
			StartLine: nullable(t.startLine()), OriginalStartLine: nullable(t.StartLine), StartSide: wire.Text(t.StartSide),
		},
	}
	if t.line != 0 {
		out.CommitID, out.Position = p.head, new(out.OriginalPosition)
	}
	if first := t.comments[0]; c != first {
		out.InReplyToID = first.ID
	}
	out.Links = map[string]wire.Link{"self": {Href: out.URL}, "html": {Href: out.HTMLURL}, "pull_request": {Href: p.pullURL()}}
	return out
}
