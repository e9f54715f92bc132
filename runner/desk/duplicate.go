package desk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// duplicateWindow is how long a task that is done still stands for its request.
const duplicateWindow = 2 * time.Hour

// DuplicateError refuses a unique request for work that a task is doing or has
// just done. A task that failed or was stopped refuses nothing.
type DuplicateError struct {
	TaskID string
	Status task.Status
}

func (e DuplicateError) Error() string {
	return fmt.Sprintf("the same request went to task %s, which is %s", e.TaskID, e.Status)
}

// tracked wraps the step that gives a request to a task. The search for a
// duplicate and the record of this request share that step's transaction, so of
// two that arrive together, one finds the other.
func tracked(ctx context.Context, req task.Request, give func(store.Tx) (task.Receipt, error)) func(store.Tx) (task.Receipt, error) {
	fingerprint := req.Fingerprint()
	return func(tx store.Tx) (task.Receipt, error) {
		if req.Unique {
			if err := refuseDuplicate(ctx, tx, fingerprint); err != nil {
				return task.Receipt{}, err
			}
		}
		receipt, err := give(tx)
		if err != nil {
			return receipt, err
		}
		return receipt, tx.AddRequest(ctx, receipt.TaskID, fingerprint, req.Choices.Library)
	}
}

func refuseDuplicate(ctx context.Context, tx store.Tx, fingerprint string) error {
	id, err := tx.TaskFor(ctx, fingerprint, time.Now().Add(-duplicateWindow))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	earlier, err := tx.Task(ctx, id)
	if err != nil {
		return err
	}
	return DuplicateError{id, earlier.Status}
}
