package queue

import (
	"context"
	"database/sql"
	"fmt"
	"sync"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// insertTopic is where River listens for news of jobs.
const insertTopic = "river_insert"

func insertPayload(lane Lane) string { return fmt.Sprintf(`{"queue": %q}`, lane) }

// driver is River's driver, with a dependable way to announce a job. River's
// own announcements are dropped when they follow each other closely, and on
// SQLite they are found by polling a table.
type driver interface {
	riverdriver.Driver[*sql.Tx]
	// announce has the workers of lane look for jobs when tx commits.
	announce(ctx context.Context, tx *database.Tx, lane Lane) error
}

func newDriver(db *database.DB) driver {
	base := dispatchOnly{db.River()}
	if db.Shared() {
		return sharedDriver{base}
	}
	return localDriver{base, &mailbox{lanes: map[Lane]bool{}, filled: make(chan struct{}, 1)}}
}

// dispatchOnly keeps River from recording that a job has ended. The job of a
// released key is gone by then, and the job of a key that could not be released
// must stay running, since that is how takeover finds it.
type dispatchOnly struct{ riverdriver.Driver[*sql.Tx] }

func (d dispatchOnly) GetExecutor() riverdriver.Executor {
	return noCompletion{d.Driver.GetExecutor()}
}

type noCompletion struct{ riverdriver.Executor }

func (noCompletion) JobSetStateIfRunningMany(context.Context, *riverdriver.JobSetStateIfRunningManyParams) ([]*rivertype.JobRow, error) {
	return nil, nil
}

// sharedDriver announces to all nodes, with PostgreSQL's NOTIFY.
type sharedDriver struct{ riverdriver.Driver[*sql.Tx] }

func (d sharedDriver) announce(ctx context.Context, tx *database.Tx, lane Lane) error {
	return d.UnwrapExecutor(tx.Tx).NotifyMany(ctx, &riverdriver.NotifyManyParams{Topic: insertTopic, Payload: []string{insertPayload(lane)}})
}

// localDriver announces in memory, as SQLite has only this process to tell.
type localDriver struct {
	riverdriver.Driver[*sql.Tx]
	mailbox *mailbox
}

func (d localDriver) announce(_ context.Context, tx *database.Tx, lane Lane) error {
	tx.AfterCommit(func() { d.mailbox.post(lane) })
	return nil
}

// SupportsListenNotify keeps River from writing notifications to a table.
func (localDriver) SupportsListenNotify() bool { return false }

func (d localDriver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener {
	return d.mailbox
}

// mailbox is a River listener that reports the lanes posted to it.
type mailbox struct {
	mu     sync.Mutex
	lanes  map[Lane]bool
	filled chan struct{}
}

func (m *mailbox) post(lane Lane) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lanes[lane] = true
	nudge(m.filled)
}

func (m *mailbox) take() (Lane, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for lane := range m.lanes {
		delete(m.lanes, lane)
		return lane, true
	}
	return "", false
}

func (m *mailbox) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	for {
		if lane, ok := m.take(); ok {
			return &riverdriver.Notification{Topic: insertTopic, Payload: insertPayload(lane)}, nil
		}
		select {
		case <-m.filled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (*mailbox) Connect(context.Context) error          { return nil }
func (*mailbox) Close(context.Context) error            { return nil }
func (*mailbox) Ping(context.Context) error             { return nil }
func (*mailbox) Listen(context.Context, string) error   { return nil }
func (*mailbox) Unlisten(context.Context, string) error { return nil }
func (*mailbox) Schema() string                         { return "" }
func (*mailbox) SetAfterConnectExec(string)             {}
