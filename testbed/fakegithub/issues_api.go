package fakegithub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// GitHub's limits, in characters.
const (
	maxTitle = 256
	maxBody  = 65536
)

func tooLong(text string, limit int) bool { return utf8.RuneCountInString(text) > limit }

// checkText returns the refusal for a blank or overlong field, or nil.
func checkText(resource, field, text string, limit int) *reply {
	switch {
	case strings.TrimSpace(text) == "":
		return new(invalid(resource, field, field+" cannot be blank"))
	case tooLong(text, limit):
		return new(invalid(resource, field, fmt.Sprintf("%s is too long (maximum is %d characters)", field, limit)))
	}
	return nil
}

func checkTopic(resource, title, body string) *reply {
	if tooLong(body, maxBody) {
		return checkText(resource, "body", body, maxBody)
	}
	return checkText(resource, "title", title, maxTitle)
}

type issueInput struct {
	Title  string
	Body   *string
	State  string
	Labels []string
}

func createIssue(c *call, in issueInput) reply {
	body := *cmp.Or(in.Body, new(""))
	if refusal := checkTopic("Issue", in.Title, body); refusal != nil {
		return *refusal
	}
	issue := c.repo.newIssue(c.token.user, in.Title, body)
	issue.labels = in.Labels
	issue.emit(c.token.user, wire.Event{Action: "opened"})
	return created(issue.json())
}

func getIssue(c *call) reply { return ok(c.issue.json()) }

func editIssue(c *call, in issueInput) reply {
	if refusal := c.applyEdit(in); refusal != nil {
		return *refusal
	}
	return ok(c.issue.json())
}

func (c *call) applyEdit(in issueInput) *reply {
	i := c.issue
	title, body := cmp.Or(in.Title, i.title), *cmp.Or(in.Body, &i.body)
	if refusal := checkTopic("Issue", title, body); refusal != nil {
		return refusal
	}
	if !slices.Contains([]string{"", "open", "closed"}, in.State) || in.State == "open" && c.pull != nil && c.pull.merger != nil {
		return new(invalid("Issue", "state", ""))
	}
	i.edit(c.token.user, title, body)
	if in.Labels != nil {
		for _, name := range where(i.labels, func(name string) bool { return !slices.Contains(in.Labels, name) }) {
			i.unlabel(c.token.user, name)
		}
		for _, name := range in.Labels {
			i.label(c.token.user, name)
		}
	}
	if in.State != "" {
		i.setOpen(c.token.user, in.State == "open")
	}
	return nil
}

func listLabels(c *call) reply { return ok(each(page(c, c.issue.labels), c.repo.labelJSON)) }

// addLabels takes the names bare or in an object, as GitHub does.
func addLabels(c *call) reply {
	var in issueInput
	if json.Unmarshal(c.body, &in.Labels) != nil && json.Unmarshal(c.body, &in) != nil || len(in.Labels) == 0 {
		return invalid("Label", "labels", "")
	}
	for _, name := range in.Labels {
		c.issue.label(c.token.user, name)
	}
	return listLabels(c)
}

func removeLabel(c *call) reply {
	if !c.issue.unlabel(c.token.user, c.PathValue("name")) {
		return refuse(http.StatusNotFound, "Label does not exist")
	}
	return listLabels(c)
}

type commentInput struct{ Body string }

func listComments(c *call) reply { return c.commentPage(c.issue.comments) }

func (c *call) commentPage(comments []*Comment) reply {
	since := c.since()
	recent := where(comments, func(c *Comment) bool { return !c.times.UpdatedAt.Before(since) })
	return ok(each(page(c, recent), (*Comment).json))
}

func createComment(c *call, in commentInput) reply {
	if refusal := checkText("IssueComment", "body", in.Body, maxBody); refusal != nil {
		return *refusal
	}
	return created(c.issue.comment(c.token.user, in.Body).json())
}

func getComment(c *call) reply { return ok(c.comment.json()) }

func editComment(c *call, in commentInput) reply {
	if refusal := checkText("IssueComment", "body", in.Body, maxBody); refusal != nil {
		return *refusal
	}
	c.comment.edit(c.token.user, in.Body)
	return ok(c.comment.json())
}

func deleteComment(c *call) reply {
	c.comment.delete(c.token.user)
	return noContent()
}

func react(c *call, in struct{ Content string }) reply {
	if !slices.Contains([]string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}, in.Content) {
		return invalid("Reaction", "content", "")
	}
	var target *reactable
	if c.comment != nil {
		target = &c.comment.reactable
	} else {
		target = &c.issue.reactable
	}
	if given := find(target.reactions, func(r *wire.Reaction) bool { return r.Content == in.Content && r.User.ID == c.token.user.ID }); given != nil {
		return ok(given)
	}
	reaction := &wire.Reaction{Node: node("REA", c.s.nextID()), Content: in.Content, User: c.s.userJSON(c.token.user), CreatedAt: now()}
	target.reactions = append(target.reactions, reaction)
	return created(reaction)
}

func (r *reactable) reactionsJSON(self string) wire.Reactions {
	n := map[string]int{}
	for _, reaction := range r.reactions {
		n[reaction.Content]++
	}
	return wire.Reactions{
		URL: self + "/reactions", TotalCount: len(r.reactions), ThumbsUp: n["+1"], ThumbsDown: n["-1"], Laugh: n["laugh"],
		Confused: n["confused"], Heart: n["heart"], Hooray: n["hooray"], Eyes: n["eyes"], Rocket: n["rocket"],
	}
}

func (r *Repo) labelJSON(name string) wire.Label {
	if r.labels[name] == 0 {
		r.labels[name] = r.s.nextID()
	}
	return wire.Label{Node: node("LA", r.labels[name]), Name: name, URL: r.api("/labels/" + url.PathEscape(name)), Color: "ededed", Description: wire.Text(name)}
}

// URL returns the address of its web page.
func (i *Issue) URL() string {
	if i.pull != nil {
		return i.repo.web(fmt.Sprint("/pull/", i.Number))
	}
	return i.repo.web(fmt.Sprint("/issues/", i.Number))
}

func (i *Issue) issueURL() string { return i.repo.api(fmt.Sprint("/issues/", i.Number)) }

func (i *Issue) state() string {
	if i.closed != nil {
		return "closed"
	}
	return "open"
}

func (i *Issue) topicJSON() wire.Topic {
	return wire.Topic{
		Node: node("I", i.id), Times: i.times, Number: i.Number, Title: i.title, Body: wire.Text(i.body),
		State: i.state(), ClosedAt: i.closed, User: i.s.userJSON(i.Author), AuthorAssociation: i.repo.association(i.Author),
		Labels: each(i.labels, i.repo.labelJSON), Assignees: []wire.User{}, Comments: len(i.comments),
		URL: i.issueURL(), HTMLURL: i.URL(), CommentsURL: i.issueURL() + "/comments",
	}
}

func (i *Issue) json() wire.Issue {
	self := i.issueURL()
	out := wire.Issue{
		Topic: i.topicJSON(), RepositoryURL: i.repo.api(""),
		LabelsURL: self + "/labels{/name}", EventsURL: self + "/events", Reactions: i.reactionsJSON(self),
	}
	if p := i.pull; p != nil {
		out.PullRequest = &wire.IssuePull{URL: p.pullURL(), HTMLURL: p.URL(), DiffURL: p.URL() + ".diff", PatchURL: p.URL() + ".patch", MergedAt: p.mergedAt()}
	}
	return out
}

func (c *Comment) commonJSON(kind, collection, fragment string) wire.Comment {
	self := c.issue.repo.api(fmt.Sprint(collection, c.ID))
	return wire.Comment{
		Node: node(kind, c.ID), Times: c.times, Body: c.body(), User: c.s.userJSON(c.Author),
		AuthorAssociation: c.issue.repo.association(c.Author), Reactions: c.reactionsJSON(self),
		URL: self, HTMLURL: fmt.Sprint(c.issue.URL(), fragment, c.ID),
	}
}

// json returns a wire.IssueComment or a wire.ReviewComment.
func (c *Comment) json() any {
	if c.thread != nil {
		return c.reviewCommentJSON()
	}
	out := wire.IssueComment{Comment: c.commonJSON("IC", "/issues/comments/", "#issuecomment-"), IssueURL: c.issue.issueURL()}
	if c.Author.AppID != 0 {
		out.PerformedViaGitHubApp = new(c.s.appJSON(c.Author))
	}
	return out
}
