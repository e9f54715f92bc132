//go:build campaign && linux

package campaign_test

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// takeoverTime is how soon a lost node's work must be in other hands.
const takeoverTime = 15 * time.Second

// blow is a fault that may make work change hands.
type blow struct {
	at       time.Time
	database bool // rather than a node
}

// storm strikes the machines, one fault at a time, until ctx has ended and
// every kind of fault has had its turn.
func (c *campaign) storm(ctx context.Context, r *rand.Rand) {
	deck := []func(*rand.Rand){c.kill, c.freeze, c.fillDisk, c.corruptMirror}
	if c.postgres != nil {
		deck = append(deck, c.restartDatabase, c.fillDatabase)
	}
	rest := 5 * time.Second
	if *long {
		rest = 15 * time.Second
	}
	for round := 0; ; round++ {
		for _, strike := range shuffled(r, deck) {
			if round > 0 && ctx.Err() != nil {
				return
			}
			time.Sleep(between(r, time.Second, rest))
			strike(r)
		}
	}
}

// victim returns a node that is running a program, if one soon is, or else any.
func (c *campaign) victim(r *rand.Rand) *stage.Node {
	const patience = 2 * time.Second
	nodes := shuffled(r, c.Nodes())
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		children := family()
		if i := slices.IndexFunc(nodes, func(n *stage.Node) bool { return len(children[n.PID()]) > 0 }); i >= 0 {
			return nodes[i]
		}
	}
	return nodes[0]
}

// announce records a blow at a node, and returns which.
func (c *campaign) announce(name string, r *rand.Rand) *stage.Node {
	c.waitOutLastBlow()
	node := c.victim(r)
	c.blows = append(c.blows, blow{at: time.Now()})
	c.note(name)
	return node
}

// announceOutage records a blow at the database. It may follow another at once.
func (c *campaign) announceOutage(name string) {
	if len(c.blows) > 0 && !c.blows[len(c.blows)-1].database {
		c.waitOutLastBlow()
	}
	c.blows = append(c.blows, blow{at: time.Now(), database: true})
	c.note(name)
}

// waitOutLastBlow lets every takeover on PostgreSQL be traced to its cause.
func (c *campaign) waitOutLastBlow() {
	if c.postgres != nil && len(c.blows) > 0 {
		time.Sleep(time.Until(c.blows[len(c.blows)-1].at.Add(takeoverTime)))
	}
}

func (c *campaign) note(fault string) {
	c.count(fault)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.t.Logf("%s %s, after %d jobs of %d", time.Now().Format(time.TimeOnly), fault, c.counts[jobsDone], len(c.jobs))
}

func (c *campaign) kill(r *rand.Rand) {
	node := c.announce("kill -9", r)
	node.Kill()
	time.Sleep(between(r, 0, time.Second))
	c.check(c.start(node))
}

// freeze lasts longer than a lease where other nodes can take over.
func (c *campaign) freeze(r *rand.Rand) {
	length := between(r, time.Second, 12*time.Second)
	if c.postgres != nil {
		length = between(r, 11*time.Second, takeoverTime)
	}
	node := c.announce("SIGSTOP", r)
	c.check(node.Signal(syscall.SIGSTOP))
	time.Sleep(length)
	c.check(node.Signal(syscall.SIGCONT))
}

func (c *campaign) restartDatabase(r *rand.Rand) {
	c.announceOutage("database restart or crash")
	c.check(oneOf(r, c.postgres.Restart, c.postgres.Crash)())
}

// fillDatabase ends in a restart, since PostgreSQL may give up on a full disk.
func (c *campaign) fillDatabase(r *rand.Rand) {
	c.announceOutage("full disk under the database")
	c.check(c.postgres.fill())
	time.Sleep(between(r, time.Second, 5*time.Second))
	c.check(errors.Join(c.postgres.free(), c.postgres.Crash()))
}

func (c *campaign) fillDisk(r *rand.Rand) {
	node := c.victim(r)
	c.note("full disk")
	c.check(c.disks[node].fill())
	time.Sleep(between(r, time.Second, 5*time.Second))
	c.check(c.disks[node].free())
}

// corruptMirror damages one sort of file in all of a node's mirrors.
func (c *campaign) corruptMirror(r *rand.Rand) {
	node := c.victim(r)
	c.note("corrupt mirror")
	files, _ := filepath.Glob(filepath.Join(node.DataDir, "mirrors", "*.git", oneOf(r, "*/pack/*.pack", "*/pack/*.idx", "refs/tips/*", "HEAD")))
	content := oneOf(r, "", "This is not what git wrote here.")
	for _, file := range files {
		// Replaced, not overwritten: packs are read-only.
		spoilt := filepath.Join(node.DataDir, "spoilt")
		if err := errors.Join(os.WriteFile(spoilt, []byte(content), 0o600), os.Rename(spoilt, file)); !errors.Is(err, fs.ErrNotExist) {
			c.check(err)
		}
	}
}
