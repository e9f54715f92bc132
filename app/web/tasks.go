package web

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/terminal"
)

// card is a task in the list.
type card struct {
	*task.Task
	// Output is the last few lines of the transcript, while the task is running.
	Output string
}

// cards is a page of the list.
type cards struct {
	Query url.Values
	Cards []card
	Next  string
}

func (d *Dashboard) tasks(w http.ResponseWriter, r *http.Request) error {
	list, err := d.cards(r.Context(), r.URL.Query())
	if err != nil {
		return err
	}
	return ui.Render(w, r, http.StatusOK, tasksPage(list, d.Studio))
}

func (d *Dashboard) followTasks(events *ui.Stream, r *http.Request) error {
	return d.Board.Watch(r.Context(), func(ctx context.Context) error {
		list, err := d.cards(ctx, r.URL.Query())
		if err != nil {
			return err
		}
		return events.Patch(ctx, cardList(list))
	})
}

func (d *Dashboard) cards(ctx context.Context, query url.Values) (cards, error) {
	page, err := d.Board.BusiestTasks(ctx, query)
	if err != nil {
		return cards{}, err
	}
	list := cards{Query: query, Next: page.Next, Cards: make([]card, len(page.Items))}
	for i, t := range page.Items {
		if list.Cards[i].Task = t; t.Status != task.Running {
			continue
		}
		open, err := d.Board.Open(ctx, t)
		if err != nil {
			return cards{}, err
		}
		events, err := open.LastEvents(ctx, previewLines)
		if err != nil {
			return cards{}, err
		}
		list.Cards[i].Output = preview(events)
	}
	return list, nil
}

const previewLines = 3

func preview(events []store.Event) string {
	var lines []string
	for _, e := range events {
		switch e.Kind {
		case store.Output:
			lines = append(lines, strings.FieldsFunc(plain(terminal.End(e.Text, 1<<10)), func(r rune) bool { return r == '\n' || r == '\r' })...)
		default:
			lines = append(lines, prefix(e.Kind)+firstLine(cmp.Or(gist(e), e.Text)))
		}
	}
	return strings.Join(lines[max(0, len(lines)-previewLines):], "\n")
}

// Summary is a line on how the task stands, or on what came of it.
func (c card) Summary() string {
	if c.Failure != nil {
		return firstLine(c.Failure.Cause)
	}
	return firstLine(cmp.Or(c.Note, c.Reply, c.Passes.Answer.Summary))
}
