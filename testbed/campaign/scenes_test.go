//go:build campaign && linux

package campaign_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// These are the moments that are too brief for a random fault to hit.

func (c *campaign) until(what string, done func() bool) {
	c.t.Helper()
	if err := stage.Until(c.t.Context(), func() (bool, error) { return done(), nil }); err != nil {
		c.t.Fatalf("waiting for %s: %v", what, err)
	}
}

// comment gives a command in a new issue.
func (c *campaign) comment(text string) order {
	person := c.repos[0].Collaborator("maintainer", fakegithub.Write)
	issue := c.repos[0].OpenIssue(person, "A question", "")
	issue.Comment(person, "/agent "+text)
	return order{where: issue}
}

func TestWritesOfAFrozenNodeAreReconciled(t *testing.T) {
	c := open(t, 2, config)
	c.must(c.Start(t.Context()))

	// Three writes are on their way when the node freezes: a status comment, an edit of one, and a reply.
	var gates []*traffic.Gate
	hold := func(pattern, command string) order {
		gate := c.GitHub.Traffic.On(pattern).PauseBefore()
		gates = append(gates, gate)
		o := c.comment(command)
		c.until(pattern, gate.Reached)
		return o
	}
	edited := hold("PATCH /repos/*/*/issues/comments/*", "stall job-1")
	posted, replied := hold(newComment, "ask explain job-2"), hold(newComment, "help")
	c.blows = append(c.blows, blow{at: time.Now()})
	c.must(c.Signal(syscall.SIGSTOP))
	c.must(c.Nodes()[1].Start(t.Context()))
	edited.where.Comment(edited.where.Author, "/agent stop")
	c.until("the other node to finish", func() bool { return edited.ended() && posted.ended() && replied.status() != "" })
	if delays, late := c.takeovers(); len(delays) == 0 || len(late) > 0 {
		t.Errorf("work changed hands after %v, want within %s", delays, takeoverTime)
	}

	for _, gate := range gates {
		gate.Release()
	}
	copies := func() []int { return []int{len(posted.where.BotComments()), len(replied.where.BotComments())} }
	c.until("the late writes to land", func() bool { return !edited.ended() && slices.Equal(copies(), []int{2, 2}) })
	created := c.GitHub.Traffic.Count(newComment)

	c.must(c.Signal(syscall.SIGCONT))
	c.until("one true comment in each place", func() bool { return edited.ended() && posted.ended() && slices.Equal(copies(), []int{1, 1}) })
	c.until("the frozen node's agent to end", func() bool { return len(c.orphans()) == 0 })
	if more := c.GitHub.Traffic.Count(newComment) - created; more > 0 {
		t.Errorf("%d comments were made after the node woke", more)
	}
}

func TestLongOutageTakesNoTaskFromItsNode(t *testing.T) {
	thinking, answer := make(chan struct{}, 100), make(chan struct{})
	binary, err := product()
	c := &campaign{t: t}
	c.must(err)
	database := databases.PostgresURL(t)
	c.helpers = descendants(nil)
	c.Stage, err = stage.New(stage.Options{Binary: binary, Dir: t.TempDir(), Config: config, DatabaseURL: database, Script: func(turn model.Turn) []model.Step {
		steps := c.script(turn)
		hold := model.Do(func([]string) model.Step {
			thinking <- struct{}{}
			return model.Hold(answer)
		})
		return slices.Insert(steps, 1, hold)
	}})
	c.must(err)
	t.Cleanup(c.close)
	c.createRepos()
	c.must(c.Start(t.Context()))
	c.must(c.AddNode().Start(t.Context()))

	// The turn ends while the database is away, and it stays away for longer than a lease.
	o := c.comment("create job-1")
	c.until("the agent's edit", func() bool { return len(thinking) > 0 })
	<-thinking
	restore := databases.Outage(t, database)
	close(answer)
	time.Sleep(takeoverTime)
	restore()
	c.until("the task to end", o.ended)

	if !strings.HasPrefix(o.status(), "**Done") {
		t.Errorf("the status comment says:\n%s", o.status())
	}
	if len(thinking) > 0 {
		t.Error("the agent's turn was taken again")
	}
	if taken, _ := c.takeovers(); len(taken) > 0 {
		t.Errorf("%d keys changed hands", len(taken))
	}
}
