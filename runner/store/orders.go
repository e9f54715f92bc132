package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Receipt returns what became of the order with this key, or ErrNotFound.
func (r Reader) Receipt(ctx context.Context, key string) (task.Receipt, error) {
	receipts, err := collect(ctx, r, "order", func(rows *sql.Rows) (receipt task.Receipt, err error) {
		err = rows.Scan(&receipt.TaskID, &receipt.Joined)
		return receipt, err
	}, `SELECT task_id, position > 0 FROM orders WHERE key = $1`, key)
	if err != nil {
		return task.Receipt{}, err
	}
	if len(receipts) == 0 {
		return task.Receipt{}, ErrNotFound
	}
	return receipts[0], nil
}

// Joined returns the orders that have joined t and are not among its Orders yet.
func (r Reader) Joined(ctx context.Context, t *task.Task) ([]task.Order, error) {
	return collect(ctx, r, "orders", func(rows *sql.Rows) (order task.Order, err error) {
		var document []byte
		if err := rows.Scan(&document); err != nil {
			return order, err
		}
		err = json.Unmarshal(document, &order)
		return order, err
	}, `SELECT document FROM orders WHERE task_id = $1 AND position >= $2 ORDER BY position`, t.ID, len(t.Orders))
}

// AddOrder puts an order after the task's others.
func (tx Tx) AddOrder(ctx context.Context, taskID string, order task.Order) error {
	document, err := json.Marshal(order)
	if err != nil {
		return fmt.Errorf("encode order: %w", err)
	}
	return tx.exec(ctx, "add order", `
		INSERT INTO orders (key, task_id, position, document)
		VALUES ($1, $2, (SELECT COALESCE(MAX(position), -1) + 1 FROM orders WHERE task_id = $2), $3)`,
		order.Key, taskID, string(document))
}

// AddRetry remembers the key of an order to retry, which has nothing to say
// to the agent.
func (tx Tx) AddRetry(ctx context.Context, taskID, key string) error {
	return tx.exec(ctx, "add retry", `INSERT INTO orders (key, task_id, position, document) VALUES ($1, $2, -1, '')`, key, taskID)
}
