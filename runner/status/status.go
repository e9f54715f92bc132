// Package status keeps GitHub's view of a task up to date: one comment in each
// conversation where an order was given, and a check run on each head.
//
// It compares what should be shown with what was last written, so it can be
// called at any time and any number of times. Turning points are shown at once.
// Mere progress is shown less and less often, to stay far inside GitHub's
// limits however long a task runs.
package status

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const (
	minPause = 5 * time.Second
	maxPause = 10 * time.Minute
	// giveUp is how long after a task's last change an outage is still sat out.
	giveUp = 24 * time.Hour
)

// Reporter shows tasks on GitHub.
type Reporter struct {
	store     *store.Store
	ledger    *spend.Ledger
	github    *github.Client
	publicURL string
}

// New returns a reporter. The client is used only for tasks with a GitHub side.
func New(s *store.Store, ledger *spend.Ledger, client *github.Client, publicURL string) *Reporter {
	return &Reporter{store: s, ledger: ledger, github: client, publicURL: publicURL}
}

// wish is something that GitHub should show.
type wish struct {
	slot    string
	content string // equal content is not written twice
	// phase names the turning point that the content shows; "" for progress.
	phase string
	write func(ctx context.Context, id int64) (int64, error)
}

// Report brings GitHub up to date with a task, and returns when to do so
// again; the zero time leaves that to the task's next change. The lease keeps
// a call that has been replaced from recording anything.
func (r *Reporter) Report(ctx context.Context, id string, lease *queue.Lease) (again time.Time, err error) {
	t, err := r.store.Task(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	posts, err := r.posts(ctx, id)
	if err != nil {
		return time.Time{}, err
	}
	wishes, err := r.wishes(ctx, t, posts)
	if err != nil {
		return time.Time{}, err
	}

	pause := min(max(minPause, time.Since(t.CreatedAt)/3), maxPause)
	if t.Status == task.Queued || t.Status == task.Running {
		again = time.Now().Add(pause)
	}
	for _, w := range wishes {
		post, known := posts[w.slot]
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(w.content)))
		if post.Digest == digest {
			continue
		}
		// Taking up an ended task again is a turning point too.
		turning := !known || t.Status.Ended() || w.phase != post.Phase && (w.phase != "" || post.Phase == ended)
		if due := post.At.Add(pause); !turning && due.After(time.Now()) {
			again = due
			continue
		}
		if err := r.fulfil(ctx, lease, t, w, store.Post{Slot: w.slot, GitHubID: post.GitHubID, Digest: digest, Phase: w.phase}); err != nil {
			return time.Time{}, err
		}
	}
	if !t.Status.Ended() {
		return again, nil
	}
	return again, r.record(ctx, lease, func(tx store.Tx) error { return tx.SetReported(ctx, id, t.Version) })
}

// fulfil writes to GitHub and records it. What GitHub refuses for good, as on
// a locked issue, counts as written: it must not hold up the rest.
func (r *Reporter) fulfil(ctx context.Context, lease *queue.Lease, t *task.Task, w wish, post store.Post) error {
	id, err := w.write(ctx, post.GitHubID)
	switch {
	case err == nil:
		post.GitHubID = id
	case ctx.Err() != nil, failure.Is(err, failure.Transient) && time.Since(t.UpdatedAt) < giveUp:
		return err
	default:
		zerolog.Ctx(ctx).Warn().Err(err).Str("task", t.ID).Str("post", w.slot).Msg("GitHub does not show the task's state")
	}
	post.At = time.Now()
	return r.record(ctx, lease, func(tx store.Tx) error { return tx.PutPost(ctx, t.ID, post) })
}

func (r *Reporter) record(ctx context.Context, lease *queue.Lease, change func(store.Tx) error) error {
	return r.store.Write(ctx, func(tx store.Tx) error {
		if err := lease.Fence(ctx, tx.DB); err != nil {
			return err
		}
		return change(tx)
	})
}

func (r *Reporter) posts(ctx context.Context, id string) (map[string]store.Post, error) {
	list, err := r.store.Posts(ctx, id)
	posts := make(map[string]store.Post, len(list))
	for _, post := range list {
		posts[post.Slot] = post
	}
	return posts, err
}

// wishes lists all that GitHub should show. The comments come last, so that
// whoever reads that a task has ended finds everything else in place.
func (r *Reporter) wishes(ctx context.Context, t *task.Task, posts map[string]store.Post) ([]wish, error) {
	if !t.Primary().OnGitHub() {
		return nil, nil
	}
	view := report.View{Task: t}
	if r.publicURL != "" {
		view.URL = r.publicURL + "/tasks/" + t.ID
	}
	total, err := r.ledger.Total(ctx, spend.Query{Task: t.ID})
	if err != nil {
		return nil, err
	}
	view.Usage, view.Cost = total.Usage, total.Cost.String()
	if t.Status == task.Running {
		if view.Commands, err = r.store.CountEvents(ctx, t.ID, store.Command); err != nil {
			return nil, err
		}
	}
	return slices.Concat(doubted(posts, r.checkRuns(view, posts)), r.descriptions(t, posts), r.related(t), r.resets(t), doubted(posts, r.comments(view))), nil
}
