package event

import "fmt"

// issueCommentEvent is a comment in the main conversation of an issue or a pull request.
type issueCommentEvent struct {
	envelope
	Issue   issue   `json:"issue"`
	Comment comment `json:"comment"`
}

func screenIssueComment(action string, p payload) Screening {
	return screenComment(action, p, "issue.number")
}

func decideIssueComment(e *issueCommentEvent) Decision {
	d := e.order(Change, "a command in a comment", e.Issue.subject(), fmt.Sprint("comment/", e.Comment.ID), e.Comment.CreatedAt)
	d.Order.Comment, d.Eyes.Comment = e.Comment.ID, e.Comment.ID
	return commanded(d, e.Comment.Body)
}
