// Package recovery finds the webhooks that never arrived.
//
// GitHub does not send a delivery twice, but it logs every attempt. A pass
// reads that log back to a stored cursor, fetches the payloads of the
// unanswered deliveries that may matter, and puts them in the inbox, oldest
// first. It asks for no redelivery, so it also works while GitHub cannot reach
// the server, and it cannot flood it.
//
// The cursor begins at the server's first start. What was said to the App
// before that was not said to this server.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/github"
)

// overlap is how far each pass reads into the last, since entries reach the log late.
const overlap = 10 * time.Minute

// Door takes deliveries in.
type Door interface {
	Wants(event, action string) bool
	Find(ctx context.Context, guid string) (inbox.Delivery, error)
	Take(ctx context.Context, event, guid string, payload []byte) error
}

// Options are the parts of a Recovery.
type Options struct {
	App    int64
	DB     *database.DB
	GitHub *github.Client
	Door   Door
	// Resync stands in for missed events about installations and repositories.
	// Replaying an old suspension or removal would stop the work of today.
	Resync func(context.Context) error
}

// Recovery reads one App's delivery log. It makes one pass at a time.
type Recovery struct {
	Options
	resynced map[string]bool // the missed deliveries that a Resync has covered
}

// New returns a Recovery. If the App has no cursor yet, it begins now.
func New(ctx context.Context, opts Options) (*Recovery, error) {
	r := &Recovery{Options: opts}
	return r, r.write(ctx, `INSERT INTO delivery_cursors (app, position) VALUES ($1, $2) ON CONFLICT (app) DO NOTHING`, time.Now())
}

// Pass recovers what was missed since the last pass. One that fails is made
// good by the next.
func (r *Recovery) Pass(ctx context.Context) error {
	missed, newest, err := r.unanswered(ctx)
	if err != nil || newest.IsZero() {
		return err
	}
	stale, covered := false, map[string]bool{}
	for _, attempt := range missed {
		switch attempt.Event {
		case "installation", "installation_repositories", "repository":
			stale, covered[attempt.GUID] = stale || !r.resynced[attempt.GUID], true
		default:
			if err := r.fetch(ctx, attempt); err != nil {
				return err
			}
		}
	}
	if stale {
		if err := r.Resync(ctx); err != nil {
			return err
		}
	}
	r.resynced = covered
	return r.write(ctx, `UPDATE delivery_cursors SET position = $2 WHERE app = $1 AND position < $2`, newest.Add(-overlap))
}

// unanswered returns an attempt at each delivery since the cursor that was
// never answered, oldest first, and the time of the log's newest entry.
func (r *Recovery) unanswered(ctx context.Context) (missed []github.Attempt, newest time.Time, err error) {
	var cursor int64
	if err := r.DB.QueryRowContext(ctx, `SELECT position FROM delivery_cursors WHERE app = $1`, r.App).Scan(&cursor); err != nil {
		return nil, newest, fmt.Errorf("read the delivery cursor: %w", err)
	}
	settled := map[string]bool{}
	for attempt, err := range r.GitHub.Attempts(ctx) {
		if err != nil {
			return nil, newest, err
		}
		if attempt.At.UnixMicro() < cursor {
			break
		}
		if newest.IsZero() {
			newest = attempt.At
		}
		if attempt.Answered {
			settled[attempt.GUID] = true
		} else {
			missed = append(missed, attempt)
		}
	}
	slices.Reverse(missed)
	return slices.DeleteFunc(missed, func(attempt github.Attempt) bool { return settled[attempt.GUID] }), newest, nil
}

func (r *Recovery) fetch(ctx context.Context, attempt github.Attempt) error {
	if !r.Door.Wants(attempt.Event, attempt.Action) {
		return nil
	}
	// It may have been stored although its answer came too late, or by an earlier pass.
	if _, err := r.Door.Find(ctx, attempt.GUID); !errors.Is(err, inbox.ErrNotFound) {
		return err
	}
	payload, err := r.GitHub.Payload(ctx, attempt.ID)
	if err != nil || payload == nil {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("delivery", attempt.GUID).Str("event", attempt.Event).Msg("recovering a missed delivery")
	return r.Door.Take(ctx, attempt.Event, attempt.GUID, payload)
}

func (r *Recovery) write(ctx context.Context, statement string, position time.Time) error {
	err := r.DB.Write(ctx, func(tx *database.Tx) error {
		_, err := tx.ExecContext(ctx, statement, r.App, position.UnixMicro())
		return err
	})
	if err != nil {
		return fmt.Errorf("store the delivery cursor: %w", err)
	}
	return nil
}
