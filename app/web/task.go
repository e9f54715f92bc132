package web

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/moltenhub-app/moltenhub/app/board"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const (
	maxFindings = 50
	maxSteps    = 100
	maxOrders   = 20
)

// taskView is all that a task's page shows, besides its transcript and its diff.
type taskView struct {
	board.Task
	*Dashboard
	Used     spend.Total
	Findings []review.Entry // the open ones first
}

func (d *Dashboard) view(ctx context.Context, t board.Task) (v taskView, err error) {
	v = taskView{Task: t, Dashboard: d}
	if v.Used, err = t.Usage(ctx); err != nil {
		return v, err
	}
	findings, err := t.Findings(ctx)
	isOpen := func(e review.Entry) bool { return e.State == review.Open }
	for _, finding := range findings {
		if isOpen(finding) {
			v.Findings = append(v.Findings, finding)
		}
	}
	v.Findings = append(v.Findings, slices.DeleteFunc(findings, isOpen)...)
	return v, err
}

func (d *Dashboard) overview(w http.ResponseWriter, r *http.Request, t board.Task) error {
	v, err := d.view(r.Context(), t)
	if err != nil {
		return err
	}
	events, err := t.LastEvents(r.Context(), eventsPerPage)
	if err != nil {
		return err
	}
	return ui.Render(w, r, http.StatusOK, overviewPage(v, excerpt{Task: t.Task, Events: events}))
}

func (d *Dashboard) followTask(stream *ui.Stream, r *http.Request) error {
	t, err := d.Board.Task(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	after, err := board.Number(r.URL.Query(), "after", 0, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	last, err := t.LastEvents(r.Context(), 1)
	if err != nil {
		return err
	}
	after = max(after, excerpt{Events: last}.Last()-longestLog)
	err = t.Follow(r.Context(), after, func(ctx context.Context, t board.Task, events []store.Event) error {
		if news := (excerpt{Task: t.Task, Events: events, Whole: r.URL.Query().Has("whole")}); len(events) > 0 {
			if err := stream.Append(ctx, news.Last(), entries(news)); err != nil {
				return err
			}
		}
		v, err := d.view(ctx, t)
		if err != nil {
			return err
		}
		return stream.Patch(ctx, liveParts(v))
	})
	if err != nil {
		return err
	}
	return stream.End()
}

// act does something to a task and shows its page again.
func act(do func(board.Task, context.Context) error) func(http.ResponseWriter, *http.Request, board.Task) error {
	return func(w http.ResponseWriter, r *http.Request, t board.Task) error {
		if err := do(t, r.Context()); err != nil {
			return err
		}
		http.Redirect(w, r, taskPath(t.ID), http.StatusSeeOther)
		return nil
	}
}

// onGitHub returns the address of a page below a repository.
func (d *Dashboard) onGitHub(repository, kind string, name any) string {
	return fmt.Sprintf("%s/%s/%s/%v", d.GitHubURL, repository, kind, name)
}

// end returns when the task ended, or the present.
func (v taskView) end() time.Time {
	if v.Status.Ended() {
		return v.UpdatedAt
	}
	return time.Now()
}

// step is a row of the timeline. Its bar is in hundredths of the task's life.
type step struct {
	Name      task.Step
	Took      string
	Left, Bar string
	Tone      string
}

func (v taskView) steps() []step {
	whole := max(v.end().Sub(v.CreatedAt), time.Millisecond)
	share := func(d time.Duration) float64 { return 100 * float64(d) / float64(whole) }
	format := func(share float64) string { return strconv.FormatFloat(share, 'f', 1, 64) }
	spans := latest(v.Timeline, maxSteps)
	steps := make([]step, len(spans))
	for i, span := range spans {
		if span.End.IsZero() {
			span.End = v.end()
		}
		took := span.End.Sub(span.Start)
		bar := max(share(took), 1.5)
		steps[i] = step{span.Step, lasting(took), format(min(share(span.Start.Sub(v.CreatedAt)), 100-bar)), format(bar), "good"}
	}
	if len(steps) > 0 {
		steps[len(steps)-1].Tone = tone(v.Status)
	}
	return steps
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

func latest[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
