package library

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Apply turns a request into one for this task. The request's own text follows
// the prompt, and its own choices win.
func (t Task) Apply(req task.Request) task.Request {
	if req.Kind = task.Change; t.IsReview() {
		req.Kind = task.Review
	}
	req.Order.Text = strings.TrimSpace(t.Prompt + "\n\n" + req.Order.Text)
	c := &req.Choices
	c.Library = t.Name
	c.CommitMessage, c.PullTitle, c.PullBody = cmp.Or(c.CommitMessage, t.CommitMessage), cmp.Or(c.PullTitle, t.PRTitle), cmp.Or(c.PullBody, t.PRBody)
	if c.Labels == nil {
		c.Labels = task.Names(t.Labels)
	}
	if c.Reviewers == nil {
		c.Reviewers = task.Logins([]string{t.GitHubHandle}, t.Reviewers)
	}
	req.Targets = slices.Clone(req.Targets)
	for i := range req.Targets {
		target := &req.Targets[i]
		target.Subdir, target.Reuse = cmp.Or(target.Subdir, t.TargetSubdir), target.Reuse || t.RequiresNonDefaultBranch
	}
	return req
}
