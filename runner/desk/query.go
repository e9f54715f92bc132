package desk

import (
	"context"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Tasks returns the most recent matching tasks, newest first.
func (d *Desk) Tasks(ctx context.Context, sel task.Selector) ([]*task.Task, error) {
	return d.store.Tasks(ctx, sel, Recent)
}

// Watching reports whether an active task is watching a commit.
func (d *Desk) Watching(ctx context.Context, repo int64, head string) (bool, error) {
	return d.store.Watching(ctx, repo, head)
}

// Settings returns a repository's effective settings.
func (d *Desk) Settings(ctx context.Context, repo task.Repo) (settings.Settings, error) {
	ofOwner, ofRepo, err := d.host.GitHub.Repo(repo).SettingsFiles(ctx)
	if err != nil {
		return settings.Settings{}, err
	}
	return settings.Resolve(d.opts.Defaults, d.host.Ceilings, ofOwner, ofRepo)
}

// Follow calls see with a task and its new events whenever there may be news,
// until the task has ended and GitHub shows it, or see returns an error.
// Events up to the one numbered after are passed over.
func (d *Desk) Follow(ctx context.Context, id string, after int64, see func(*task.Task, []store.Event) error) error {
	const (
		page = 500
		// Other nodes' writes raise no signal here.
		otherNodes = time.Second
	)
	for {
		changed := d.store.Changed()
		t, err := d.store.Task(ctx, id)
		if err != nil {
			return err
		}
		events, err := d.store.Events(ctx, id, after, page)
		if err != nil {
			return err
		}
		if err := see(t, events); err != nil {
			return err
		}
		if len(events) > 0 {
			after = events[len(events)-1].Seq
			continue
		}
		if t.Status.Ended() {
			if reported, err := d.store.Reported(ctx, id); err != nil || reported >= t.Version || t.Forgotten {
				return err
			}
		}
		select {
		case <-changed:
		case <-time.After(otherNodes):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// lastProver returns the task that pushed last to a pull request of the App's, if any did.
func lastProver(ctx context.Context, from store.Reader, repo int64, number int) (*task.Task, error) {
	tasks, err := from.Tasks(ctx, task.Selector{Repo: repo, Number: number, Kind: task.Change}, Recent)
	if i := slices.IndexFunc(tasks, func(t *task.Task) bool { return provenPull(t, repo, number) != nil }); i >= 0 {
		return tasks[i], err
	}
	return nil, err
}

func provenPull(t *task.Task, repo int64, number int) *proof.Report {
	for _, target := range t.Targets {
		if target.GitHub.ID == repo && target.Pull.Number == number && target.Pull.Own {
			return target.Proof.Pushed
		}
	}
	return nil
}

// RequireTeam refuses a person whom the operator's teams keep from giving a task orders.
func (d *Desk) RequireTeam(ctx context.Context, t *task.Task, login string) error {
	if len(d.host.Limits.Teams) == 0 {
		return nil
	}
	for _, target := range t.Targets {
		if err := d.host.GitHub.Repo(target.GitHub).RequireTeam(ctx, d.host.Limits.Teams, login); err != nil {
			return err
		}
	}
	return nil
}

// Ledger returns the usage ledger, with the operator's prices.
func (d *Desk) Ledger() *spend.Ledger { return spend.New(d.store, d.opts.Prices) }

// LastProof returns the proof of the latest push to one of the App's pull requests, if any.
func (d *Desk) LastProof(ctx context.Context, repo int64, number int) (*proof.Report, error) {
	t, err := lastProver(ctx, d.store.Reader, repo, number)
	if t == nil {
		return nil, err
	}
	return provenPull(t, repo, number), err
}
