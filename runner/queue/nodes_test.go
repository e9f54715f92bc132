//go:build full

package queue

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

func TestFrozenNodeIsReplacedAndFenced(t *testing.T) {
	t.Parallel()
	url := databases.PostgresURL(t)
	child, wantLine := startChild(t, url, "")
	if err := child.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	n := newNode(t, databases.Open(t, url), 1, Options{LeaseTime: shortLease}, nil)
	n.start()
	n.expect("a", "waiting").finish(Next{})
	r := n.expect("a", "held")

	if err := child.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	wantLine(ErrLeaseLost.Error())
	wantLine(`check lease on "held": ` + ErrLeaseLost.Error())
	wantLine("<nil>")

	// The child's worker asked to forget the key, which was no longer its to ask.
	if err := n.fence(r); err != nil {
		t.Errorf("the new holder's Fence = %v", err)
	}
}

func TestNodeHandedItsOwnKeyWaitsForTheOldWorker(t *testing.T) {
	t.Parallel()
	n := newNode(t, databases.Open(t, databases.PostgresURL(t)), 2, Options{LeaseTime: time.Hour}, nil)
	n.start()
	n.wakeNow("a", "k")
	old := n.expect("a", "k")
	if err := n.takeOver(t.Context(), anyRunning); err != nil {
		t.Fatal(err)
	}
	wantEnded(t, old, ErrLeaseLost)

	n.wakeNow("b", "other")
	n.expect("b", "other").finish(Next{})
	old.finish(Next{})
	n.expect("a", "k").finish(Next{})
	n.awaitEmpty()
}

func TestNodeWithoutWorkersWakesAndInterrupts(t *testing.T) {
	t.Parallel()
	url := databases.PostgresURL(t)
	worker := newNode(t, databases.Open(t, url), 1, Options{}, nil)
	intake := newNode(t, databases.Open(t, url), 0, Options{}, nil)
	worker.start()
	intake.start()

	intake.wakeNow("a", "k")
	r := worker.expect("a", "k")
	intake.interrupt("k")
	wantEnded(t, r, ErrInterrupted)
	r.finish(Next{})
	intake.awaitEmpty()
}

func TestOutageTakesNoKeyFromItsNode(t *testing.T) {
	t.Parallel()
	url := databases.PostgresURL(t)
	options := Options{LeaseTime: 3 * time.Second}
	holder := newNode(t, databases.Open(t, url), 1, options, nil)
	holder.start()
	holder.wakeNow("a", "long")
	long := holder.expect("a", "long")
	holder.wakeNow("b", "short")
	short := holder.expect("b", "short")
	rival := newNode(t, databases.Open(t, url), 1, options, nil)
	rival.start()
	rival.wakeNow("a", "probe")
	rival.expect("a", "probe").finish(Next{})
	rival.await(`queue_keys`, 2)

	// The passing of lease times is what is under test.
	restore := databases.Outage(t, url)
	short.finish(Next{})
	time.Sleep(options.LeaseTime * 5 / 4)
	restore()
	time.Sleep(options.LeaseTime * 5 / 4)

	holder.await(`queue_keys`, 1)
	if cause, err := context.Cause(long.ctx), holder.fence(long); cause != nil || err != nil {
		t.Errorf("context ended with %v, Fence = %v; want neither", cause, err)
	}
	if runs := len(holder.runs) + len(rival.runs); runs > 0 {
		t.Errorf("%d more runs, want none", runs)
	}
	rival.wakeNow("a", "after")
	rival.expect("a", "after")
}

// A holder that is slow to reconnect must find its key still its own.
func TestReaperWaitsAfterRegainingContact(t *testing.T) {
	t.Parallel()
	n := newNode(t, databases.Open(t, databases.PostgresURL(t)), 1, Options{LeaseTime: time.Hour}, nil)
	n.wakeNow("a", "k")
	if err := n.driver.GetExecutor().Exec(t.Context(), `UPDATE river_job SET state = 'running', attempted_at = now() - interval '1 day'`); err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	yesterday := now.Add(-24 * time.Hour)
	for _, step := range []struct {
		seen     contact
		wantHeld int
	}{{contact{}, 1}, {contact{yesterday, yesterday}, 1}, {contact{now, now}, 1}, {contact{yesterday, now}, 0}} {
		if _, err := n.reapOnce(t.Context(), step.seen); err != nil {
			t.Fatal(err)
		}
		n.await(`river_job WHERE state = 'running'`, step.wantHeld)
	}
}

func TestReaperLosesContactWithAFullDatabase(t *testing.T) {
	t.Parallel()
	n := newNode(t, databases.Open(t, databases.PostgresURL(t)), 1, Options{LeaseTime: time.Hour}, nil)
	n.wakeNow("a", "k")
	for _, statement := range []string{
		`UPDATE river_job SET state = 'running', attempted_at = now() - interval '1 day'`,
		`CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'`,
		`CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON river_job EXECUTE FUNCTION no_room()`,
	} {
		if err := n.driver.GetExecutor().Exec(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
	now := time.Now()
	if seen, err := n.reapOnce(t.Context(), contact{now.Add(-24 * time.Hour), now}); err == nil || seen != (contact{}) {
		t.Errorf("reapOnce = %v, %v; want no contact and an error", seen, err)
	}
}

func BenchmarkWakePostgres(b *testing.B) { benchmarkWake(b, databases.PostgresURL) }
