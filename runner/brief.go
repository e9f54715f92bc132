package runner

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sourcegraph/conc/iter"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The most bytes of each kind of context that the agent is given.
const (
	maxDiscussion = 192 << 10
	maxGuide      = 32 << 10
)

var closes = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d{1,9})\b`)

// gather collects the subject, its discussion, and what the agent said about it before.
func (r *run) gather(ctx context.Context, target *task.Target, earlier []*task.Task) (prompt.Context, error) {
	subject := r.task.Subject
	if subject.Number == 0 {
		return prompt.Context{}, nil
	}
	var (
		repo             = r.github(target)
		brief            = prompt.Context{Subjects: []task.Subject{subject}, Earlier: recollect(earlier)}
		general, onLines []github.Comment
	)
	work := together(ctx)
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
	brief.Comments, brief.Omitted, err = r.admissible(ctx, repo, comments, r.task.Orders[0])
	return brief, err
}

// admissible picks the comments that may go with an order: those by the
// subject's author or by people with write access, as they stood when the
// order was given, and the newest if there are too many.
func (r *run) admissible(ctx context.Context, repo *github.Repo, comments []github.Comment, order task.Order) (kept []prompt.Comment, omitted int, err error) {
	comments = slices.DeleteFunc(slices.Clone(comments), func(c github.Comment) bool {
		return c.Bot || !precedes(c, order)
	})
	var others []string
	for _, c := range comments {
		if c.Author != r.task.Subject.Author && c.Author != order.Requester {
			others = append(others, c.Author)
		}
	}
	trusted, err := writers(ctx, repo, others)
	if err != nil {
		return nil, 0, err
	}
	trusted[r.task.Subject.Author], trusted[order.Requester] = true, true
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

// writers asks GitHub which of the logins have write access.
func writers(ctx context.Context, repo *github.Repo, logins []string) (map[string]bool, error) {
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

// guide reads what a target's maintainers tell every agent.
func (r *run) guide(ctx context.Context, target *task.Target, checkout string) (prompt.Guide, error) {
	guide := prompt.Guide{Path: checkout, Commit: target.Trusted, Extra: target.Settings.Agent.Instructions}
	work := together(ctx)
	for name, text := range map[string]*string{"AGENTS.md": &guide.Text, "BACKPRESSURE.md": &guide.Criteria} {
		work.Go(func(ctx context.Context) (err error) {
			*text, err = r.readDown(ctx, target, name)
			return err
		})
	}
	err := work.Wait()
	return guide, err
}

// readDown joins the files of one name from a target's root down to the working
// directory. They come from the default branch, never from a pull request.
func (r *run) readDown(ctx context.Context, target *task.Target, name string) (string, error) {
	var texts []string
	for dir := path.Clean(target.Subdir); ; dir = path.Dir(dir) {
		data, err := r.mirror(target).ReadFile(ctx, target.Trusted, path.Join(dir, name))
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err == nil {
			texts = slices.Insert(texts, 0, markdown.Cut(string(data), maxGuide))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if dir == "." {
			return strings.TrimSpace(strings.Join(texts, "\n\n")), nil
		}
	}
}

// inherit takes over the conversation of the task that this one continues:
// one on the same pull request, or one that stopped to ask a question. The
// edits that the latter had made so far come along.
func (r *run) inherit(ctx context.Context, earlier []*task.Task) error {
	i := slices.IndexFunc(earlier, func(t *task.Task) bool { return t.Kind == task.Change && t.Author.Conversation != "" })
	if i < 0 {
		return nil
	}
	last, target := earlier[i], r.task.Primary()
	was := last.Primary()
	asked := last.Ending == task.Asked
	if len(last.Targets) > 1 || was.Pull.Number != target.Pull.Number || !asked && (!target.HasPull() || was.HasWork()) {
		return nil
	}
	for _, name := range []store.Artifact{store.Conversation, store.Pack(0)} {
		data, err := r.store.Artifact(ctx, last.ID, name)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		r.put(ctx, name, data)
	}
	r.task.Author = task.Author{Conversation: last.Author.Conversation}
	if was.HasWork() {
		target.Head, target.Work, r.task.Result = was.Head, was.Work, last.Result
	}
	return nil
}
