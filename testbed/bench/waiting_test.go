package bench_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

const (
	waitingTasks = 10_000
	// overdueTasks must look at their checks when the server starts, as after an
	// outage. They are enough to fill its cache of GitHub's answers.
	overdueTasks = 200
)

// waiter is a server with the figures taken on it.
type waiter struct {
	*rig
	repo        *fakegithub.Repo
	maintainer  *fakegithub.User
	memory      []float64
	task, start samples
}

// BenchmarkWaitingTasks compares a server on which many tasks wait for CI with
// one on which none does.
func BenchmarkWaitingTasks(b *testing.B) {
	newWaiter := func() *waiter {
		w := &waiter{rig: newRig(b, stage.Options{Script: model.Always(edits("echo more >> README.md")...)})}
		w.repo, w.maintainer = w.rig.repo(fakegithub.RepoOptions{Name: "checked"})
		return w
	}
	empty, crowded := newWaiter(), newWaiter()
	empty.pullsWithCI(overdueTasks) // so that git has the same work on both
	empty.finish(empty.waitForCI(empty.repo, empty.maintainer))
	empty.restart()
	overdue := crowded.crowd()
	requests, counted := crowded.catchUp()

	for range *rounds {
		for _, w := range []*waiter{empty, crowded} {
			w.task = append(w.task, w.commentToPull(w.repo, w.maintainer))
			pulls := w.repo.Pulls()
			w.finish(pulls[len(pulls)-1])
			time.Sleep(time.Second) // for the spare checkout, and for git to end
			memory, _ := w.resident(w.PID())
			w.memory = append(w.memory, memory)
		}
	}
	for range *rounds {
		empty.start, crowded.start = append(empty.start, empty.restart()), append(crowded.start, crowded.restart())
	}
	pause := crowded.nextLook(overdue)

	fmt.Printf("  With %d tasks waiting for CI:\n", waitingTasks)
	show("resident memory, in MB", spread("%.1f", crowded.memory))
	show("  with none", fmt.Sprintf("%s, so %.1f more", spread("%.1f", empty.memory), middle(crowded.memory)-middle(empty.memory)))
	compare("comment to pull request", crowded.task, "with none", empty.task)
	compare("start of the server", crowded.start, "with none", empty.start)
	show("requests for one look, and those that use quota", fmt.Sprintf("%.1f, %.1f", requests, counted))
	show("time from a task's look to its next", pause.Round(time.Minute))
}

// finish closes a pull request, and waits for the end of the newest task.
func (w *waiter) finish(pull *fakegithub.Pull) {
	pull.Close(w.maintainer)
	w.must(stage.Until(w.b.Context(), func() (bool, error) { return w.newest().Status.Ended(), nil }))
}

func (w *waiter) restart() time.Duration {
	w.Kill()
	start := time.Now()
	w.must(w.Start(w.b.Context()))
	return time.Since(start)
}

// crowd runs a task until it waits, stops the server and stores copies of that
// task, each with a head, posts and a timer of its own. Only the overdue ones
// look during the run, so only they have pull requests. It returns one's ID.
func (w *waiter) crowd() (overdue string) {
	ctx := w.b.Context()
	pulls := w.pullsWithCI(overdueTasks)
	first := w.waitForCI(w.repo, w.maintainer)
	w.must(w.GitHub.WaitFor(ctx, func() bool { return w.repo.BotCheckRun(first.Head()) != nil }))
	time.Sleep(time.Second) // for the posts to be recorded
	id := w.newest().ID
	w.Kill()

	db, err := database.Open(ctx, "", w.DataDir)
	w.must(err)
	defer db.Close()
	const lane = "watch"
	timers, err := queue.New(db, queue.Options{Lanes: map[queue.Lane]queue.LaneConfig{lane: {}}})
	w.must(err)
	tasks := store.New(db)
	t, err := tasks.Task(ctx, id)
	w.must(err)
	posts, err := tasks.Posts(ctx, id)
	w.must(err)
	target, issue := t.Primary(), fmt.Sprint("comment/", t.Subject.Number)
	t.CreatedAt, t.Workspace = t.CreatedAt.Add(-time.Hour), ""

	w.must(tasks.Write(ctx, func(tx store.Tx) error {
		for n := range waitingTasks - 1 {
			t.ID, t.Version, t.Subject.Number = xid.New().String(), 0, 2*waitingTasks+n
			t.Orders[0].Place.Number, target.Issue = t.Subject.Number, t.Subject.Number
			target.Pull.Number, target.Head = waitingTasks+n, fmt.Sprintf("%040x", n)
			due := target.Watch.Verdict.Deadline
			if n < len(pulls) {
				overdue, due = t.ID, time.Now().Add(-time.Minute)
				target.Pull.Number, target.Head, target.Branch = pulls[n].Number, pulls[n].Head(), pulls[n].Branch
			}
			if pushed := target.Proof.Pushed; pushed != nil {
				pushed.Head = target.Head
			}
			w.must(tx.Save(ctx, t))
			w.must(timers.WakeAt(ctx, tx.DB, lane, "task/"+t.ID, due))
			slots := strings.NewReplacer(first.Head(), target.Head, issue, fmt.Sprint("comment/", t.Subject.Number))
			for _, post := range posts {
				post.Slot, post.Phase = slots.Replace(post.Slot), slots.Replace(post.Phase)
				w.must(tx.PutPost(ctx, t.ID, post))
			}
		}
		return nil
	}))
	return overdue
}

// pullsWithCI opens pull requests that can be merged and have a running check.
func (w *waiter) pullsWithCI(count int) (pulls []*fakegithub.Pull) {
	token := w.GitHub.Token()
	for n := range count {
		pull := w.repo.OpenPull(w.GitHub.Bot, fakegithub.PullOptions{Files: fakegithub.Files{"n.txt": fmt.Sprint(n)}})
		w.repo.SetCheck(pull.Head(), fakegithub.Check{Name: "test"})
		// GitHub tries the merge once someone has asked.
		ask, err := http.NewRequestWithContext(w.b.Context(), http.MethodGet, fmt.Sprint(w.GitHub.APIURL, "/repos/", w.repo.FullName, "/pulls/", pull.Number), nil)
		w.must(err)
		ask.Header.Set("Authorization", "Bearer "+token)
		answer, err := http.DefaultClient.Do(ask)
		w.must(err)
		w.must(answer.Body.Close())
		pulls = append(pulls, pull)
	}
	return pulls
}

// catchUp starts the server, and returns the requests that each overdue task's
// look took, and how many of them GitHub counts.
func (w *waiter) catchUp() (requests, counted float64) {
	const reads, looks = "GET /repos/**", "GET /repos/*/*/commits/*/check-runs"
	traffic := w.GitHub.Traffic
	readsBefore, looksBefore := traffic.Count(reads), traffic.Count(looks)
	w.must(w.Start(w.b.Context()))
	w.must(stage.Until(w.b.Context(), func() (bool, error) { return traffic.Count(looks) >= looksBefore+overdueTasks, nil }))
	time.Sleep(time.Second) // for the last looks to end
	for _, request := range traffic.Requests(reads)[readsBefore:] {
		if requests++; request.Status != http.StatusNotModified {
			counted++
		}
	}
	return requests / overdueTasks, counted / overdueTasks
}

// nextLook stops the server, checks that all tasks still wait, and returns the
// pause that the server gave to one of them.
func (w *waiter) nextLook(id string) time.Duration {
	ctx := w.b.Context()
	w.Kill()
	db, err := database.Open(ctx, "", w.DataDir)
	w.must(err)
	defer db.Close()
	waiting, err := store.New(db).Waiting(ctx)
	if w.must(err); waiting != waitingTasks {
		w.b.Fatalf("%d tasks wait, want %d", waiting, waitingTasks)
	}
	var due int64
	w.must(db.QueryRowContext(ctx, `SELECT due_at FROM queue_keys WHERE key = $1`, "task/"+id).Scan(&due))
	return time.Until(time.UnixMicro(due))
}
