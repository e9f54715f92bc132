package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Runner is what a Keeper needs of the pipeline. The reasons are public.
type Runner interface {
	Stop(ctx context.Context, which task.Selector, reason string) ([]*task.Task, error)
	Evict(ctx context.Context, repo int64, reason string) error
}

// Keeper keeps the list true. A webhook is only its cue to ask GitHub, since
// events come late, out of order or not at all. Its methods can be repeated and
// can run side by side: of two answers, the one that was asked for later wins.
type Keeper struct {
	DB     *database.DB
	Store  *store.Store
	GitHub *github.Client
	Runner Runner
	// Accounts may use the server, besides the App's owner. The installations
	// of others are not listed.
	Accounts []string
}

// SyncAll brings the whole list up to date.
func (k *Keeper) SyncAll(ctx context.Context) error {
	return k.sync(ctx, func(int64) bool { return true })
}

// SyncInstallation brings one installation's part of the list up to date.
func (k *Keeper) SyncInstallation(ctx context.Context, id int64) error {
	return k.sync(ctx, func(installation int64) bool { return installation == id })
}

// SyncRepo brings one entry up to date, with one request if it is still there.
func (k *Keeper) SyncRepo(ctx context.Context, repo task.Repo) error {
	asked := time.Now()
	known, err := New(k.DB).Find(ctx, repo.ID)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if known.Installation == repo.Installation && known.Owner == repo.Owner {
		if now, ok, _ := k.GitHub.Repo(repo).Current(ctx); ok { // the long way explains a failure better
			return k.record(ctx, []github.Installed{now}, asked)
		}
	}
	return k.sync(ctx, func(installation int64) bool {
		return installation == repo.Installation || installation == known.Installation
	})
}

func (k *Keeper) sync(ctx context.Context, concerns func(installation int64) bool) error {
	asked := time.Now()
	installations, err := k.served(ctx)
	if err != nil {
		return err
	}
	var failed error
	unread := map[int64]bool{} // nothing is known to have left these
	for _, installation := range installations {
		if !concerns(installation.ID) {
			continue
		}
		if installation.Suspended {
			err = k.suspend(ctx, installation.ID, asked)
		} else {
			err = k.list(ctx, installation.ID, asked)
		}
		unread[installation.ID], failed = err != nil, errors.Join(failed, err)
	}

	unseen, err := read(ctx, k.DB, `WHERE seen_at < $1`, asked.UnixMicro())
	gone := slices.DeleteFunc(unseen, func(r Repo) bool { return !concerns(r.Installation) || unread[r.Installation] })
	return errors.Join(failed, err, k.remove(ctx, gone, asked))
}

// served returns the installations of the accounts that may use the server.
func (k *Keeper) served(ctx context.Context) ([]github.Installation, error) {
	app, err := k.GitHub.Check(ctx) // not the remembered identity: an owner can be renamed
	if err != nil {
		return nil, err
	}
	accounts := append([]string{app.Identity.Owner}, k.Accounts...)
	installations, err := k.GitHub.Installations(ctx)
	return slices.DeleteFunc(installations, func(i github.Installation) bool {
		return !slices.ContainsFunc(accounts, func(account string) bool { return strings.EqualFold(account, i.Account) })
	}), err
}

func (k *Keeper) list(ctx context.Context, installation int64, asked time.Time) error {
	repos, err := k.GitHub.Repositories(ctx, installation)
	if err != nil {
		return err
	}
	return k.record(ctx, repos, asked)
}

// record stores what GitHub said, and has tasks follow what moved.
func (k *Keeper) record(ctx context.Context, repos []github.Installed, asked time.Time) error {
	const batch = 200 // webhooks wait for the same writer
	for some := range slices.Chunk(repos, batch) {
		err := k.Store.Write(ctx, func(tx store.Tx) error {
			for _, repo := range some {
				if err := put(ctx, tx, repo, asked); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("store repositories: %w", err)
		}
	}
	return nil
}

func put(ctx context.Context, tx store.Tx, r github.Installed, asked time.Time) error {
	before, err := read(ctx, tx.DB, `WHERE id = $1`, r.ID)
	if err != nil {
		return err
	}
	result, err := tx.DB.ExecContext(ctx, `
		INSERT INTO repositories (id, installation, owner, name, default_branch, private, archived, suspended, seen_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, FALSE, $8)
		ON CONFLICT (id) DO UPDATE SET
			installation = $2, owner = $3, name = $4, default_branch = $5, private = $6, archived = $7, suspended = FALSE, seen_at = $8
		WHERE repositories.seen_at < $8`,
		r.ID, r.Installation, r.Owner, r.Name, r.DefaultBranch, r.Private, r.Archived, asked.UnixMicro())
	if err != nil {
		return err
	}
	if stored, err := result.RowsAffected(); err != nil || stored == 0 || len(before) == 1 && before[0].Repo == r.Repo {
		return err
	}
	return tx.Move(ctx, r.Repo)
}

// suspend keeps the entries and the copies, since a suspension can be undone.
func (k *Keeper) suspend(ctx context.Context, installation int64, asked time.Time) error {
	if _, err := k.Runner.Stop(ctx, task.Selector{Installation: installation}, "The App's installation was suspended."); err != nil {
		return err
	}
	return k.Store.Write(ctx, func(tx store.Tx) error {
		_, err := tx.DB.ExecContext(ctx, `UPDATE repositories SET suspended = TRUE, seen_at = $1 WHERE installation = $2 AND seen_at < $1`,
			asked.UnixMicro(), installation)
		return err
	})
}

// remove deletes the entries last, so that the next sync finishes one that was cut off.
func (k *Keeper) remove(ctx context.Context, gone []Repo, asked time.Time) error {
	if len(gone) == 0 {
		return nil
	}
	for _, repo := range gone {
		if err := k.Runner.Evict(ctx, repo.ID, "The App no longer has access to the repository."); err != nil {
			return fmt.Errorf("remove %s: %w", repo.FullName(), err)
		}
	}
	return k.Store.Write(ctx, func(tx store.Tx) error {
		for _, repo := range gone {
			_, err := tx.DB.ExecContext(ctx, `DELETE FROM repositories WHERE id = $1 AND seen_at < $2`, repo.ID, asked.UnixMicro())
			if err == nil {
				err = k.noteRemoval(ctx, tx.DB, repo.ID)
			}
			if err != nil {
				return fmt.Errorf("remove %s: %w", repo.FullName(), err)
			}
		}
		return nil
	})
}
