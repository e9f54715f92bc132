package queue

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

const (
	childRole = "as-node"
	// shortLease makes takeover quick.
	shortLease = 2 * time.Second
)

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == childRole {
		fmt.Println(childNode(os.Args[2], os.Args[3]))
		return
	}
	m.Run()
}

// childNode has one worker, which holds on to a key until its context ends and
// prints what happens to it. A second key waits behind the first.
func childNode(url, dir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	db, err := database.Open(ctx, url, dir)
	if err != nil {
		return err
	}
	q, err := New(db, Options{LeaseTime: shortLease, Lanes: map[Lane]LaneConfig{"a": {Workers: 1, Work: func(work context.Context, lease *Lease) (Next, error) {
		fmt.Println("holding", lease.Key)
		<-work.Done()
		fmt.Println(context.Cause(work))
		fmt.Println(db.Write(ctx, func(tx *database.Tx) error { return lease.Fence(ctx, tx) }))
		cancel()
		return Next{}, nil
	}}}})
	if err != nil {
		return err
	}
	for _, key := range []string{"held", "waiting"} {
		if err := db.Write(ctx, func(tx *database.Tx) error { return q.Wake(ctx, tx, "a", key) }); err != nil {
			return err
		}
	}
	return q.Run(ctx)
}

// startChild starts childNode in a process, and waits until it holds its key.
func startChild(t *testing.T, url, dir string) (child *exec.Cmd, wantLine func(string)) {
	t.Helper()
	child = exec.CommandContext(t.Context(), os.Args[0], childRole, url, dir)
	child.Stderr = os.Stderr
	output, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })
	lines := bufio.NewScanner(output)
	wantLine = func(want string) {
		t.Helper()
		if lines.Scan(); lines.Text() != want {
			t.Fatalf("the child said %q, want %q", lines.Text(), want)
		}
	}
	wantLine("holding held")
	return child, wantLine
}

func TestWorkOfAKilledProcessResumes(t *testing.T) {
	t.Parallel()
	databases.EachURL(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		child, _ := startChild(t, url, dir)
		if err := child.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		_ = child.Wait()

		db, err := database.Open(t.Context(), url, dir)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { db.Close() })
		// SQLite waits for no lease, so there the held key goes first.
		lease, order := time.Hour, []string{"held", "waiting"}
		if db.Shared() {
			lease, order = shortLease, []string{"waiting", "held"}
		}
		n := newNode(t, db, 1, Options{LeaseTime: lease}, nil)
		n.start()
		for _, key := range order {
			n.expect("a", key).finish(Next{})
		}
		n.awaitEmpty()
	})
}

func TestJobTakenButNeverClaimedResumes(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, 1, Options{LeaseTime: shortLease}, nil)
		n.wakeNow("a", "k")
		n.write(func(ctx context.Context, tx *database.Tx) error {
			_, err := tx.ExecContext(ctx, `UPDATE river_job SET state = 'running', attempted_at = scheduled_at`)
			return err
		})
		n.start()
		n.expect("a", "k").finish(Next{})
		n.awaitEmpty()
	})
}

func TestKeyThatShutdownCouldNotReleaseResumes(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, 1, Options{LeaseTime: shortLease}, nil)
		rename := func(from, to string) {
			n.write(func(ctx context.Context, tx *database.Tx) error {
				_, err := tx.ExecContext(ctx, `ALTER TABLE `+from+` RENAME TO `+to)
				return err
			})
		}
		shutDown, wait := n.start()
		n.wakeNow("a", "k")
		r := n.expect("a", "k")
		rename("queue_keys", "out_of_reach")
		shutDown()
		r.finish(Next{})
		wait()

		rename("out_of_reach", "queue_keys")
		n.start()
		n.expect("a", "k").finish(Next{})
		n.awaitEmpty()
	})
}
