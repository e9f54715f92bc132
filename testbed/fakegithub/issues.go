package fakegithub

import (
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// Issue is an issue, or the conversation of a pull request.
type Issue struct {
	Number int
	Author *User

	reactable
	repo        *Repo
	pull        *Pull
	id          int64
	title, body string
	labels      []string
	comments    []*Comment
	times       wire.Times
	closed      *time.Time
}

// Comment is a comment in a conversation or in a review thread.
type Comment struct {
	ID     int64
	Author *User

	reactable
	issue    *Issue
	thread   *Thread // nil in a conversation
	review   *Review
	versions []string
	times    wire.Times
}

type reactable struct {
	s         *Server
	reactions []*wire.Reaction
}

// Reactions returns the kinds of reaction given, such as "eyes", oldest first.
func (r *reactable) Reactions() []string {
	defer r.s.read()()
	return each(r.reactions, func(r *wire.Reaction) string { return r.Content })
}

func justNow() wire.Times { return wire.Times{CreatedAt: now(), UpdatedAt: now()} }

// OpenIssue has someone open an issue.
func (r *Repo) OpenIssue(by *User, title, body string) *Issue {
	defer r.s.write()()
	issue := r.newIssue(by, title, body)
	issue.emit(by, wire.Event{Action: "opened"})
	return issue
}

func (r *Repo) newIssue(by *User, title, body string) *Issue {
	issue := &Issue{
		Number: len(r.issues) + 1, Author: by, reactable: reactable{s: r.s},
		repo: r, id: r.s.nextID(), title: title, body: body, times: justNow(),
	}
	r.issues = append(r.issues, issue)
	return issue
}

// Issues returns the issues that are not pull requests, oldest first.
func (r *Repo) Issues() []*Issue {
	defer r.s.read()()
	return where(r.issues, func(i *Issue) bool { return i.pull == nil })
}

func (r *Repo) issue(number int) *Issue {
	if number < 1 || number > len(r.issues) {
		return nil
	}
	return r.issues[number-1]
}

// emit sends an issues event or, for a pull request, a pull_request event.
func (i *Issue) emit(by *User, e wire.Event) {
	i.times.UpdatedAt = now()
	if i.pull == nil {
		e.Issue = new(i.json())
		i.repo.emit("issues", by, e)
		return
	}
	e.Number, e.PullRequest = i.Number, new(i.pull.detailJSON())
	i.repo.emit("pull_request", by, e)
}

// Title returns the current title.
func (i *Issue) Title() string {
	defer i.s.read()()
	return i.title
}

// Body returns the current description.
func (i *Issue) Body() string {
	defer i.s.read()()
	return i.body
}

// IsOpen reports whether it is neither closed nor merged.
func (i *Issue) IsOpen() bool {
	defer i.s.read()()
	return i.closed == nil
}

// Edit has someone replace the title and the description.
func (i *Issue) Edit(by *User, title, body string) {
	defer i.s.write()()
	i.edit(by, title, body)
}

func (i *Issue) edit(by *User, title, body string) {
	changes := map[string]wire.Change{}
	if title != i.title {
		changes["title"] = wire.Change{From: i.title}
	}
	if body != i.body {
		changes["body"] = wire.Change{From: i.body}
	}
	if i.title, i.body = title, body; len(changes) > 0 {
		i.emit(by, wire.Event{Action: "edited", Changes: changes})
	}
}

// Close has someone close it.
func (i *Issue) Close(by *User) {
	defer i.s.write()()
	i.setOpen(by, false)
}

// Reopen has someone reopen it.
func (i *Issue) Reopen(by *User) {
	defer i.s.write()()
	i.setOpen(by, true)
}

func (i *Issue) setOpen(by *User, open bool) {
	switch {
	case open == (i.closed == nil):
	case open:
		i.closed = nil
		if i.pull != nil {
			i.pull.catchUp()
		}
		i.emit(by, wire.Event{Action: "reopened"})
	default:
		i.closed = new(now())
		i.emit(by, wire.Event{Action: "closed"})
	}
}

// Labels returns the names of its labels.
func (i *Issue) Labels() []string {
	defer i.s.read()()
	return slices.Clone(i.labels)
}

// Label has someone add a label.
func (i *Issue) Label(by *User, name string) {
	defer i.s.write()()
	i.label(by, name)
}

// Unlabel has someone remove a label.
func (i *Issue) Unlabel(by *User, name string) {
	defer i.s.write()()
	i.unlabel(by, name)
}

func (i *Issue) labelIndex(name string) int {
	return slices.IndexFunc(i.labels, func(label string) bool { return strings.EqualFold(label, name) })
}

func (i *Issue) label(by *User, name string) {
	if i.labelIndex(name) < 0 {
		i.labels = append(i.labels, name)
		i.emit(by, wire.Event{Action: "labeled", Label: new(i.repo.labelJSON(name))})
	}
}

func (i *Issue) unlabel(by *User, name string) bool {
	at := i.labelIndex(name)
	if at >= 0 {
		label := i.repo.labelJSON(i.labels[at])
		i.labels = slices.Delete(i.labels, at, at+1)
		i.emit(by, wire.Event{Action: "unlabeled", Label: &label})
	}
	return at >= 0
}

// Comment has someone add to the conversation.
func (i *Issue) Comment(by *User, body string) *Comment {
	defer i.s.write()()
	return i.comment(by, body)
}

func (i *Issue) comment(by *User, body string) *Comment {
	c := i.newComment(by, body)
	i.comments = append(i.comments, c)
	c.emit(by, wire.Event{Action: "created"})
	return c
}

func (i *Issue) newComment(by *User, body string) *Comment {
	c := &Comment{ID: i.s.nextID(), Author: by, reactable: reactable{s: i.s}, issue: i, versions: []string{body}, times: justNow()}
	i.repo.comments[c.ID] = c
	return c
}

// Comments returns the conversation, oldest first.
func (i *Issue) Comments() []*Comment {
	defer i.s.read()()
	return slices.Clone(i.comments)
}

// BotComments returns the App's part of the conversation.
func (i *Issue) BotComments() []*Comment {
	return where(i.Comments(), func(c *Comment) bool { return c.Author == i.s.Bot })
}

// BotSaid reports whether one of the App's comments now contains text.
func (i *Issue) BotSaid(text string) bool {
	return slices.ContainsFunc(i.BotComments(), func(c *Comment) bool { return strings.Contains(c.Body(), text) })
}

// Body returns the current text.
func (c *Comment) Body() string {
	defer c.s.read()()
	return c.body()
}

func (c *Comment) body() string { return c.versions[len(c.versions)-1] }

// Versions returns the first text and that of each edit.
func (c *Comment) Versions() []string {
	defer c.s.read()()
	return slices.Clone(c.versions)
}

// Edit has someone, who need not be the author, replace the text.
func (c *Comment) Edit(by *User, body string) {
	defer c.s.write()()
	c.edit(by, body)
}

func (c *Comment) edit(by *User, body string) {
	changes := map[string]wire.Change{"body": {From: c.body()}}
	c.versions, c.times.UpdatedAt = append(c.versions, body), now()
	c.emit(by, wire.Event{Action: "edited", Changes: changes})
}

// Delete has someone delete the comment.
func (c *Comment) Delete(by *User) {
	defer c.s.write()()
	c.delete(by)
}

func (c *Comment) delete(by *User) {
	c.emit(by, wire.Event{Action: "deleted"})
	delete(c.issue.repo.comments, c.ID)
	list := &c.issue.comments
	if c.thread != nil {
		list = &c.thread.comments
	}
	*list = where(*list, func(other *Comment) bool { return other != c })
}

func (c *Comment) emit(by *User, e wire.Event) {
	e.Comment = c.json()
	if c.thread != nil {
		e.PullRequest = new(c.issue.pull.json())
		c.issue.repo.emit("pull_request_review_comment", by, e)
		return
	}
	e.Issue = new(c.issue.json())
	c.issue.repo.emit("issue_comment", by, e)
}
