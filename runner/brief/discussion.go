// Package brief reads what the agent is told about a task: its subject, the
// comments that may be trusted, and the maintainers' instructions. Package prompt words it.
package brief

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// maxDiscussion is the most bytes of comments that the agent is given.
const maxDiscussion = 192 << 10

// Reader reads a task's discussion.
type Reader struct {
	GitHub *github.Client
	Task   *task.Task
}

var closes = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d{1,9})\b`)

// Gather collects the subject, its discussion, and what the agent said about it before.
func (r Reader) Gather(ctx context.Context, target *task.Target, earlier []*task.Task) (prompt.Context, error) {
	subject := r.Task.Subject
	if subject.Number == 0 {
		return prompt.Context{}, nil
	}
	var (
		repo             = r.GitHub.Repo(target.GitHub)
		brief            = prompt.Context{Subjects: []task.Subject{subject}, Earlier: recollect(earlier)}
		general, onLines []github.Comment
	)
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		general, err = repo.Comments(ctx, subject.Number)
		return err
	})
	if subject.IsPull {
		work.Go(func(ctx context.Context) (err error) {
			onLines, err = repo.ReviewComments(ctx, subject.Number)
			return err
		})
	}
	if link := closes.FindStringSubmatch(markdown.Visible(subject.Body)); subject.IsPull && link != nil {
		work.Go(func(ctx context.Context) error {
			number, _ := strconv.Atoi(link[1]) // nine digits at most
			issue, err := repo.Issue(ctx, number)
			if err == nil {
				brief.Subjects = append(brief.Subjects, task.Subject{Number: number, Title: issue.Title, Body: issue.Body, Author: issue.Author})
			} else if !errors.Is(err, rest.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	if err := work.Wait(); err != nil {
		return brief, err
	}
	comments := slices.Concat(general, onLines)
	slices.SortStableFunc(comments, func(a, b github.Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	var err error
	brief.Comments, brief.Omitted, err = r.Admissible(ctx, repo, comments, r.Task.Orders[0])
	return brief, err
}

// Admissible picks the comments that may go with an order: those by the
// subject's author or by people with write access, as they stood when the
// order was given, and the newest if there are too many.
func (r Reader) Admissible(ctx context.Context, repo *github.Repo, comments []github.Comment, order task.Order) (kept []prompt.Comment, omitted int, err error) {
	comments = slices.DeleteFunc(slices.Clone(comments), func(c github.Comment) bool {
		return c.Bot || !precedes(c, order)
	})
	var others []string
	for _, c := range comments {
		if c.Author != r.Task.Subject.Author && c.Author != order.Requester {
			others = append(others, c.Author)
		}
	}
	trusted, err := Writers(ctx, repo, others)
	if err != nil {
		return nil, 0, err
	}
	trusted[r.Task.Subject.Author], trusted[order.Requester] = true, true
	room := maxDiscussion
	for _, c := range slices.Backward(comments) {
		switch {
		case !trusted[c.Author]:
		case editedSince(c, order), len(c.Body) > room:
			omitted++
		default:
			room -= len(c.Body)
			kept = append(kept, prompt.Comment{Author: c.Author, Body: c.Body, Lines: c.Lines})
		}
	}
	slices.Reverse(kept)
	return kept, omitted, nil
}

// precedes reports whether a comment was there when an order was given. Times
// are whole seconds, so IDs decide where they can: conversations and review
// threads each count their own.
func precedes(c github.Comment, order task.Order) bool {
	if order.Comment != 0 && (c.Thread == 0) == (order.Place.Thread == 0) && c.ID >= order.Comment {
		return false
	}
	return !c.CreatedAt.After(order.At)
}

// editedSince reports whether a comment may read otherwise than when an order
// was given. In the order's own second, only its giver has the benefit of the doubt.
func editedSince(c github.Comment, order task.Order) bool {
	if c.UpdatedAt.Equal(order.At) {
		return c.UpdatedAt.After(c.CreatedAt) && c.Author != order.Requester
	}
	return c.UpdatedAt.After(order.At)
}

// Writers asks GitHub which of the logins have write access.
func Writers(ctx context.Context, repo *github.Repo, logins []string) (map[string]bool, error) {
	logins = slices.Compact(slices.Sorted(slices.Values(logins)))
	answers, err := iter.Mapper[string, bool]{MaxGoroutines: 8}.MapErr(logins, func(login *string) (bool, error) {
		return repo.CanWrite(ctx, *login)
	})
	writer := make(map[string]bool, len(logins))
	for i, login := range logins {
		writer[login] = answers[i]
	}
	return writer, err
}

// recollect returns the latest plan, answer and question from earlier tasks.
// They come from the store, because a comment can be edited by others.
func recollect(earlier []*task.Task) []prompt.Earlier {
	var said []prompt.Earlier
	for _, t := range earlier {
		var heading string
		switch {
		case t.Status != task.Done:
			continue
		case t.Kind == task.Plan:
			heading = "The plan that you proposed"
		case t.Kind == task.Ask:
			heading = "Your answer to an earlier question"
		case t.Ending == task.Asked:
			heading = "What you asked earlier"
		default:
			continue
		}
		if !slices.ContainsFunc(said, func(e prompt.Earlier) bool { return e.Heading == heading }) {
			said = slices.Insert(said, 0, prompt.Earlier{Heading: heading, Text: t.Reply})
		}
	}
	return said
}

// WithRemarks adds to each order the inline comments of its review, or the
// earlier comments of its thread.
func (r Reader) WithRemarks(ctx context.Context, orders []task.Order) ([]prompt.Order, error) {
	full := make([]prompt.Order, len(orders))
	for i, order := range orders {
		full[i].Order = order
		if order.ReviewID == 0 && order.Place.Thread == 0 {
			continue
		}
		repo := r.GitHub.Repo(r.Task.Primary().GitHub)
		comments, err := repo.ReviewComments(ctx, order.Place.Number)
		if err != nil {
			return nil, err
		}
		me, err := r.GitHub.Identity(ctx)
		if err != nil {
			return nil, err
		}
		comments = slices.DeleteFunc(comments, func(c github.Comment) bool {
			if order.Place.Thread != 0 {
				return c.ID != order.Place.Thread && c.Thread != order.Place.Thread
			}
			return c.ReviewID != order.ReviewID
		})
		if full[i].Remarks, _, err = r.Admissible(ctx, repo, comments, order); err != nil {
			return nil, err
		}
		// A thread that the App began is one of its findings, which "fix this" refers to.
		if len(comments) > 0 && comments[0].ID == order.Place.Thread && comments[0].Author == me.Login {
			full[i].Remarks = slices.Insert(full[i].Remarks, 0, prompt.Comment{Author: "The reviewer", Body: comments[0].Body})
		}
	}
	return full, nil
}
