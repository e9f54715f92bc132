package runner

import (
	"context"
	"sync"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// clearanceLife is how long a clearance that was asked for ahead may be used.
const clearanceLife = 10 * time.Second

// clearance is all that GitHub has to say before a push.
type clearance struct {
	branch github.Branch
	// signedBase is set if the base takes only signed commits.
	signedBase bool
	token      string
	// unused is set if no pull request has ever come from a branch that is still to be made.
	unused bool
}

// route is what a clearance is good for.
type route struct {
	repo         task.Repo
	base, branch string
	opens        bool // a pull request is to follow
}

func routeOf(target *task.Target) route {
	return route{target.GitHub, target.Base, target.Branch, !target.HasPull()}
}

// errand is a clearance that is on its way.
type errand struct {
	since  time.Time
	result func() (clearance, error)
}

// clearAhead asks for the clearances while the work is being saved and guarded,
// which takes about as long. With tests to run first, they would only expire.
func (r *run) clearAhead(ctx context.Context, result task.Result) {
	if result.Outcome != task.Changed || len(result.Tests) > 0 {
		return
	}
	r.errands = map[route]errand{}
	for _, target := range r.task.Targets {
		if to := routeOf(target); target.OnGitHub() && target.Branch != "" && len(target.Settings.Verify) == 0 {
			ask := sync.OnceValues(func() (clearance, error) { return r.askClearance(ctx, to) })
			r.errands[to] = errand{time.Now(), ask}
			r.background.Go(func() { _, _ = ask() })
		}
	}
}

// clear returns the clearance for one push. Off GitHub there is nobody to ask.
func (r *run) clear(ctx context.Context, target *task.Target) (clearance, error) {
	if !target.OnGitHub() {
		return clearance{}, nil
	}
	to := routeOf(target)
	ahead, asked := r.errands[to]
	delete(r.errands, to)
	if asked && time.Since(ahead.since) < clearanceLife {
		return ahead.result()
	}
	return r.askClearance(ctx, to)
}

func (r *Runner) askClearance(ctx context.Context, to route) (c clearance, err error) {
	repo, work := r.opts.GitHub.Repo(to.repo), fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		c.branch, err = repo.Branch(ctx, to.branch)
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		c.signedBase, err = repo.NeedsSignatures(ctx, to.base)
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		c.token, err = repo.Token(ctx, true)
		return err
	})
	if to.opens {
		work.Go(func(ctx context.Context) error {
			pulls, err := repo.PullsFrom(ctx, to.branch)
			c.unused = len(pulls) == 0
			return err
		})
	}
	err = work.Wait()
	return c, err
}
