package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/review"
)

// Scope is the artifact that says what the current review pass was given.
const Scope Artifact = "scope"

// Ledger returns a pull request's review ledger, which is empty at first.
func (r Reader) Ledger(ctx context.Context, repo int64, pull int) (*review.Ledger, error) {
	ledger := new(review.Ledger)
	document, err := value[[]byte](ctx, r, "ledger", `SELECT document FROM ledgers WHERE repo = $1 AND pull = $2`, repo, pull)
	if errors.Is(err, ErrNotFound) {
		return ledger, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(document, ledger); err != nil {
		return nil, fmt.Errorf("decode ledger: %w", err)
	}
	return ledger, nil
}

// UpdateLedger stores a pull request's ledger as change leaves it.
func (tx Tx) UpdateLedger(ctx context.Context, repo int64, pull int, change func(*review.Ledger)) error {
	ledger, err := tx.Ledger(ctx, repo, pull)
	if err != nil {
		return err
	}
	change(ledger)
	document, err := json.Marshal(ledger)
	if err != nil {
		return fmt.Errorf("encode ledger: %w", err)
	}
	return tx.exec(ctx, "save ledger", `
		INSERT INTO ledgers (repo, pull, document, updated_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repo, pull) DO UPDATE SET document = $3, updated_at = $4`,
		repo, pull, string(document), time.Now().UnixMilli())
}
