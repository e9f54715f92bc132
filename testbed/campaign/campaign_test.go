//go:build campaign && linux

package campaign_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

var (
	seed = flag.Uint64("seed", 1, "chooses the commands and the faults")
	long = flag.Bool("long", false, "run 210 tasks instead of 14")
	keep = flag.Bool("keep", false, "keep the nodes' logs of a run that passes, too")
)

// Waiting tasks look at CI more often than by default, so that a lost event
// costs seconds, and a busy machine still runs eight. Every limit has its default.
const config = "log_level: debug\ntasks: {poll: 5s, parallel: 8}\ndispatcher: {min_parallel: 8}\n"

// campaign is one installation under fire.
type campaign struct {
	*stage.Stage
	t        *testing.T
	postgres *database // nil on SQLite
	disks    map[*stage.Node]disk
	repos    []*fakegithub.Repo
	jobs     []*job
	cuts     cuts
	// helpers are the processes that ran before any node did.
	helpers []process

	mu     sync.Mutex
	counts map[string]int // of the faults, by name
	blows  []blow
}

func TestOneNodeOnSQLite(t *testing.T) { open(t, 1, config).run() }

func TestThreeNodesOnPostgres(t *testing.T) { open(t, 3, config).run() }

// open sets the stage, without starting a node. Several nodes get PostgreSQL.
func open(t *testing.T, nodes int, config string) *campaign {
	t.Helper()
	c := &campaign{t: t, disks: map[*stage.Node]disk{}, counts: map[string]int{}}
	binary, err := product()
	c.must(err)
	opts := stage.Options{Binary: binary, Dir: t.TempDir(), Script: c.script, Config: config}
	if nodes > 1 {
		c.postgres = c.startPostgres()
		opts.DatabaseURL = c.postgres.URL()
	}
	c.helpers = descendants(nil)
	c.Stage, err = stage.New(opts)
	c.must(err)
	for range nodes - 1 {
		c.AddNode()
	}
	t.Cleanup(c.close)
	c.createRepos()
	return c
}

// database is a PostgreSQL server with a disk of its own.
type database struct {
	*databases.Server
	disk
}

func (c *campaign) startPostgres() *database {
	dir, err := os.MkdirTemp("/tmp", "moltenhub-disk-") // the server's user must reach it
	c.must(err)
	c.t.Cleanup(func() { c.check(os.Remove(dir)) })
	d := mount(c.t, dir)
	c.must(os.Chmod(dir, 0o755))
	server, err := databases.StartServerIn(dir)
	c.must(err)
	c.t.Cleanup(func() { c.check(server.Close()) })
	return &database{server, d}
}

func (c *campaign) createRepos() {
	for _, name := range []string{"widgets", "gadgets", "gizmos"} {
		repo, err := c.GitHub.CreateRepo(fakegithub.RepoOptions{Name: name})
		c.must(err)
		repo.SetCI(fakegithub.Job{Name: "test", Run: "! grep -H broken job-*", PullsOnly: true})
		// A required check is waited for however late it comes, and no longer.
		repo.Protect("main", fakegithub.Protection{Checks: []string{"test"}})
		c.repos = append(c.repos, repo)
	}
}

func (c *campaign) close() {
	c.Close()
	// Until they are gone, they may write to the directory that is removed next.
	c.check(stage.Until(context.WithoutCancel(c.t.Context()), func() (bool, error) { return len(c.orphans()) == 0, nil }))
	for _, problem := range c.GitHub.Problems() {
		c.t.Errorf("GitHub: %s", problem)
	}
	if !c.t.Failed() && !*keep {
		return
	}
	dir, err := os.MkdirTemp("", "moltenhub-campaign-logs-")
	c.must(err)
	for n, node := range c.Nodes() {
		c.must(os.WriteFile(filepath.Join(dir, fmt.Sprintf("node-%d.log", n+1)), []byte(node.Log()), 0o600))
	}
	c.t.Logf("seed %d; the nodes' logs are in %s", *seed, dir)
}

// start returns once a node answers.
func (c *campaign) start(node *stage.Node) error {
	if err := node.Start(c.t.Context()); err != nil {
		return err
	}
	return c.get(node, "/api/tasks", new(any))
}

// get reads a route of the API. A node may fail once for each connection that
// a restart of the database has cut.
func (c *campaign) get(node *stage.Node, path string, into any) (err error) {
	late := stage.Until(c.t.Context(), func() (bool, error) {
		err = node.Get(c.t.Context(), path, into)
		return err == nil, nil
	})
	return errors.Join(err, late)
}

func (c *campaign) run() {
	for _, node := range c.Nodes() {
		c.disks[node] = mount(c.t, node.DataDir)
		c.t.Cleanup(node.Kill) // before its disk goes
		c.must(c.start(node))
	}
	began := time.Now()
	c.plan(dice(1))

	// Faults go on until the last job has begun and each kind has had its turn.
	var people, elements conc.WaitGroup
	begun, allBegun := context.WithCancel(c.t.Context())
	rough, calm := context.WithCancel(c.t.Context())
	stuck, giveUp := context.WithCancel(c.t.Context())
	defer giveUp()
	people.Go(func() { c.work(stuck, allBegun) })
	elements.Go(func() { c.weather(rough, dice(2)) })
	c.storm(begun, dice(3))
	calm()
	elements.Wait()

	defer time.AfterFunc(settleTime, giveUp).Stop()
	busy, allDone := context.WithCancel(stuck)
	if !*long {
		// The server would find lost deliveries by itself within two minutes.
		elements.Go(func() { c.redeliverLost(busy) })
	}
	people.Wait()
	allDone()
	elements.Wait()
	found := c.settle(stuck)
	took := time.Since(began)

	for _, v := range found {
		c.t.Errorf("%s: %s", v.promise, v.detail)
	}
	c.summarise(took)
	if len(found) == 0 {
		c.sabotage()
	}
}

// settleTime is how long the work may go on after the last fault. It covers two
// passes of delivery recovery, for a command and for the one that follows it.
const settleTime = 8 * time.Minute

// tidyTime is how long after the last task a duplicate or a process may remain.
const tidyTime = time.Minute

// settle returns what the audit finds once time cannot mend it any more.
func (c *campaign) settle(ctx context.Context) violations {
	poll(ctx, func() bool { return c.GitHub.Webhooks.Idle() && len(c.unfinished()) == 0 })
	ctx, cancel := context.WithTimeout(ctx, tidyTime)
	defer cancel()
	for {
		if found := c.audit(); len(found) == 0 || !pause(ctx, time.Second) {
			return found
		}
	}
}

func (c *campaign) summarise(took time.Duration) {
	delays, _ := c.takeovers()
	c.t.Logf("seed %d: %d tasks in %s; %d deliveries, %d recovered from GitHub's log; %d takeovers, the slowest after %s",
		*seed, len(c.tasks()), took.Round(time.Second), len(c.GitHub.Webhooks.Deliveries()), len(c.logged("recovering a missed delivery")),
		len(delays), slices.Max(append(delays, 0)).Round(time.Second))
	rebuilt := len(c.logged("rebuilding a corrupt mirror"))
	c.t.Logf("%d steps were tried again, and %d mirrors rebuilt", len(c.logged("step failed"))+len(c.logged("repeating a step")), rebuilt)
	if *long && (len(delays) == 0 || rebuilt == 0) {
		c.t.Error("the faults missed: a long run must see a takeover and a rebuilt mirror")
	}
	for _, name := range slices.Sorted(maps.Keys(c.counts)) {
		c.t.Logf("%4d %s", c.counts[name], name)
	}
}

func (c *campaign) count(fault string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[fault]++
}

func (c *campaign) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// check is must for where the campaign has to go on.
func (c *campaign) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Error(err)
	}
}

// dice returns one of the seed's independent streams.
func dice(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

func between(r *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(r.Int64N(int64(most-least)))
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func shuffled[T any](r *rand.Rand, deck []T) []T {
	deck = slices.Clone(deck)
	r.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// pause waits, and reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
