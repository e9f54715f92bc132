package event

import (
	"cmp"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// reviewCommentEvent is a comment in a thread on a pull request's code.
type reviewCommentEvent struct {
	envelope
	Pull    pull `json:"pull_request"`
	Comment struct {
		comment
		InReplyTo int64  `json:"in_reply_to_id"`
		Path      string `json:"path"`
		Hunk      string `json:"diff_hunk"`
		// A thread that a push has outdated has only its original lines.
		StartLine         int `json:"start_line"`
		Line              int `json:"line"`
		OriginalStartLine int `json:"original_start_line"`
		OriginalLine      int `json:"original_line"`
	} `json:"comment"`
}

func screenReviewComment(action string, p payload) Screening {
	return screenComment(action, p, pullNumber)
}

func decideReviewComment(e *reviewCommentEvent) Decision {
	c := e.Comment
	start, end := c.StartLine, c.Line
	if end == 0 {
		start, end = c.OriginalStartLine, c.OriginalLine
	}
	d := e.order(Change, "a command in a review thread", e.Pull.subject(), fmt.Sprint("review-comment/", c.ID), c.CreatedAt)
	d.Order.Place.Thread = cmp.Or(c.InReplyTo, c.ID)
	d.Order.Lines = task.Lines{Path: c.Path, Start: cmp.Or(start, end), End: end, Hunk: c.Hunk}
	d.Order.Comment, d.Eyes.ReviewComment = c.ID, c.ID
	return commanded(d, c.Body)
}
