//go:build campaign && linux

package campaign_test

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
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
	deck := []func(*stage.Node, *rand.Rand){c.kill, c.freeze, c.fillDisk, c.corruptMirror}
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
			strike(oneOf(r, c.Nodes()...), r)
		}
	}
}

// announce records a blow. On PostgreSQL it first waits out the last one, so
// that every takeover can be traced to a node or to the database.
func (c *campaign) announce(name string, database bool) {
	if last := len(c.blows) - 1; c.postgres != nil && last >= 0 && !(database && c.blows[last].database) {
		time.Sleep(time.Until(c.blows[last].at.Add(takeoverTime)))
	}
	c.blows = append(c.blows, blow{time.Now(), database})
	c.note(name)
}

func (c *campaign) note(fault string) {
	c.count(fault)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.t.Logf("%s %s, after %d jobs of %d", time.Now().Format(time.TimeOnly), fault, c.counts[jobsDone], len(c.jobs))
}

func (c *campaign) kill(node *stage.Node, r *rand.Rand) {
	c.announce("kill -9", false)
	node.Kill()
	time.Sleep(between(r, 0, time.Second))
	c.check(node.Start(c.t.Context()))
}

// freeze lasts longer than a lease where other nodes can take over.
func (c *campaign) freeze(node *stage.Node, r *rand.Rand) {
	length := between(r, time.Second, 12*time.Second)
	if c.postgres != nil {
		length = between(r, 11*time.Second, takeoverTime)
	}
	c.announce("SIGSTOP", false)
	c.check(node.Signal(syscall.SIGSTOP))
	time.Sleep(length)
	c.check(node.Signal(syscall.SIGCONT))
}

func (c *campaign) restartDatabase(_ *stage.Node, r *rand.Rand) {
	c.announce("database restart or crash", true)
	c.check(oneOf(r, c.postgres.Restart, c.postgres.Crash)())
}

// fillDatabase ends in a restart, since PostgreSQL may give up on a full disk.
func (c *campaign) fillDatabase(_ *stage.Node, r *rand.Rand) {
	c.announce("full disk under the database", true)
	c.check(c.postgres.fill())
	time.Sleep(between(r, time.Second, 5*time.Second))
	c.check(errors.Join(c.postgres.free(), c.postgres.Crash()))
}

func (c *campaign) fillDisk(node *stage.Node, r *rand.Rand) {
	c.note("full disk")
	c.check(c.disks[node].fill())
	time.Sleep(between(r, time.Second, 5*time.Second))
	c.check(c.disks[node].free())
}

// corruptMirror damages one sort of file in all of a node's mirrors.
func (c *campaign) corruptMirror(node *stage.Node, r *rand.Rand) {
	c.note("corrupt mirror")
	files, _ := filepath.Glob(filepath.Join(node.DataDir, "mirrors", "*.git", oneOf(r, "objects/pack/*.pack", "objects/pack/*.idx", "refs/tips/*", "HEAD")))
	content := oneOf(r, "", "This is not what git wrote here.")
	for _, file := range files {
		// Replaced, not overwritten: packs are read-only.
		spoilt := filepath.Join(node.DataDir, "spoilt")
		if err := errors.Join(os.WriteFile(spoilt, []byte(content), 0o600), os.Rename(spoilt, file)); !errors.Is(err, fs.ErrNotExist) {
			c.check(err)
		}
	}
}
