package store_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

func TestEveryReadAndSaveFollowsAMove(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		both := newTask("b", task.Change, 2, 8)
		both.Targets = append(both.Targets, newTask("", task.Change, 3, 0).Primary())
		f.save(both)
		second, third := task.Repo{ID: 2, Installation: 9, Owner: "acme", Name: "gears"}, task.Repo{ID: 3, Installation: 9, Owner: "acme", Name: "cogs"}
		for _, to := range []task.Repo{{ID: 2, Name: "interim"}, second, third} {
			to.DefaultBranch = "renamed"
			f.write(func(tx store.Tx) error { return tx.Move(ctx, to) })
		}
		moved, err := f.Task(ctx, "b")
		if err != nil {
			t.Fatal(err)
		}
		reads(t, []task.Repo{second, third})([]task.Repo{moved.Targets[0].GitHub, moved.Targets[1].GitHub}, nil)
		reads(t, []*task.Task{moved})(f.Tasks(ctx, task.Selector{Installation: 9}, store.All))
		reads(t, []*task.Task{moved, f.a})(f.List(ctx, store.Listing{Limit: 5}))

		f.save(both) // as a worker would that read it before the move
		reads(t, moved.Targets)(both.Targets, nil)
	})
}
