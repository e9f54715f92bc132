//go:build campaign && linux

package campaign_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/webhook"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

const (
	anyCall    = "* /repos/**"
	newComment = "POST /repos/*/*/issues/*/comments"
)

// weather makes GitHub and the model misbehave until ctx ends, and then clears up.
func (c *campaign) weather(ctx context.Context, r *rand.Rand) {
	var spells conc.WaitGroup
	defer spells.Wait()
	// lasting undoes a fault after a while, or when the weather clears.
	lasting := func(d time.Duration, undo func()) {
		spells.Go(func() {
			pause(ctx, d)
			undo()
		})
	}
	tap, hooks := c.GitHub.Traffic, c.GitHub.Webhooks
	// A fault that has found no request to hit ends with the weather too.
	var rules []*traffic.Rule
	defer func() {
		for _, rule := range rules {
			rule.Lift()
		}
	}()
	on := func(pattern string) *traffic.Rule {
		rule := tap.On(pattern)
		rules = append(rules, rule)
		return rule
	}
	write := func() *traffic.Rule {
		return on(oneOf(r, newComment, newComment, "POST /repos/*/*/pulls", "POST /repos/*/*/pulls/*/reviews", "POST /repos/*/*/check-runs", "PATCH /repos/**", traffic.GitPush))
	}
	brief := func() time.Duration { return between(r, 200*time.Millisecond, 2*time.Second) }
	deck := []struct {
		name  string
		begin func()
	}{
		{"GitHub answers 500 or 502", func() {
			pattern := oneOf(r, anyCall, anyCall, "POST /app/**", traffic.GitFetch, traffic.GitPush)
			on(pattern).Fail(1+r.IntN(2), oneOf(r, http.StatusInternalServerError, http.StatusBadGateway))
		}},
		{"GitHub is down for seconds", func() { lasting(2*brief(), on("* /**").Fail(traffic.Always, http.StatusInternalServerError).Lift) }},
		{"GitHub answers 429", func() { on(anyCall).PrimaryLimit(1+r.IntN(3), http.StatusTooManyRequests, time.Second+brief()) }},
		{"GitHub's secondary limit", func() { on(anyCall).SecondaryLimit(1+r.IntN(3), http.StatusForbidden, time.Second+brief()) }},
		{"GitHub applies a write and hangs up", func() { write().ApplyThenDrop(1) }},
		{"GitHub applies a write and never answers", func() { lasting(45*time.Second, write().PauseAfter().Abort) }},
		{"deliveries are dropped", func() { lasting(brief()/2, hooks.Drop()) }},
		{"deliveries are repeated", func() {
			all := hooks.Deliveries("issue_comment", "pull_request", "check_run")
			c.redeliver(all[max(0, len(all)-8):])
		}},
		{"deliveries are reordered", func() {
			release := hooks.Hold()
			lasting(brief(), func() {
				held := slices.DeleteFunc(hooks.Deliveries(), func(d webhook.Delivery) bool { return d.State != webhook.Held })
				slices.Reverse(held)
				c.redeliver(held)
				release()
			})
		}},
		{"the model breaks off", func() { c.cuts.next.Store(oneOf[int64](r, 1, 2, forGood)) }},
	}
	for {
		for _, fault := range shuffled(r, deck) {
			if !pause(ctx, between(r, 0, 3*time.Second)) {
				return
			}
			c.count(fault.name)
			fault.begin()
		}
	}
}

func (c *campaign) redeliver(deliveries []webhook.Delivery) {
	for _, d := range deliveries {
		c.check(c.GitHub.Webhooks.Redeliver(d.GUID))
	}
}

// redeliverLost does what an operator can in the App's settings, until ctx ends.
func (c *campaign) redeliverLost(ctx context.Context) {
	for next := 0; poll(ctx, c.GitHub.Webhooks.Idle) && pause(ctx, time.Second); {
		for _, d := range c.GitHub.Webhooks.Deliveries("issue_comment")[next:] {
			if d.State == webhook.Pending {
				break
			}
			if next++; d.Status/100 != 2 {
				c.check(c.GitHub.Webhooks.Redeliver(d.GUID))
			}
		}
	}
}

// cuts holds how often the model breaks off in its next turn.
type cuts struct{ next atomic.Int64 }

// forGood cuts the CLI's own retries too, so that the server has to take the turn again.
const forGood = -1

// spoil has a turn break off in mid-stream after its first command.
func (c *cuts) spoil(steps []model.Step) []model.Step {
	switch n := c.next.Swap(0); {
	case len(steps) == 0:
		return nil
	case n == forGood:
		return []model.Step{steps[0], model.Cut()}
	default:
		return slices.Insert(steps, 1, slices.Repeat([]model.Step{model.Cut()}, int(n))...)
	}
}
