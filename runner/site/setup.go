package site

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

// setUp makes a site and runs the set-up of each checkout. What fails there is
// a fault of the site, not an error.
//
// Only a site that holds one trusted commit and nothing else can fill the
// shared cache. Any other has such a site made for it first, if the cache is cold.
func (b Builder) setUp(ctx context.Context, log setup.Transcript, checkouts []checkout) (Site, []setup.Plan, error) {
	var (
		s     Site
		plans = make([]setup.Plan, len(checkouts))
	)
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		s, err = b.checkOut(ctx, checkouts...)
		return err
	})
	for i, c := range checkouts {
		work.Go(func(ctx context.Context) (err error) {
			plans[i], err = b.plan(ctx, c)
			return err
		})
	}
	err := work.Wait()
	if err == nil {
		err = b.fit(ctx, log, &s, checkouts, plans)
	}
	if err != nil {
		if s.Workspace != nil {
			s.Discard()
		}
		return Site{}, nil, err
	}
	b.warn(s.Faults...)
	return s, plans, nil
}

func (b Builder) fit(ctx context.Context, log setup.Transcript, s *Site, checkouts []checkout, plans []setup.Plan) error {
	for i, plan := range plans {
		if err := s.Trees[i].Exclude(plan.Generated); err != nil {
			return err
		}
	}
	s.Cached = slices.ContainsFunc(plans, func(p setup.Plan) bool { return len(p.Steps) > 0 })
	if !s.Cached {
		return nil
	}
	trusted := !slices.ContainsFunc(checkouts, func(c checkout) bool { return !b.trusts(c) })
	for i := range checkouts {
		s.adopt(i, plans[i])
	}
	if trusted && len(checkouts) == 1 {
		if done, err := b.fill(ctx, log, s, plans[0]); err != nil || done {
			return cmp.Or(err, s.keep())
		}
	} else {
		for i, c := range checkouts {
			if len(plans[i].Steps) == 0 {
				continue
			}
			if err := b.warm(ctx, log, c.n); err != nil {
				return err
			}
		}
	}

	if err := b.attachCaches(ctx, s); err != nil {
		return err
	}
	for i, plan := range plans {
		view := *s
		view.focus, view.trusted = i, trusted
		outcome, used, err := b.carryOut(ctx, log, view, plan, nil)
		if err == nil && trusted && len(plans) == 1 {
			s.Hosts, err = b.packageHosts(ctx, s.targets[i], used)
		}
		if err == nil {
			err = s.Trees[i].Ignore(ctx)
		}
		if err != nil {
			return err
		}
		s.Faults = append(s.Faults, outcome.Faults...)
	}
	return s.keep()
}

// trusts reports whether a checkout is the default branch's commit, with no work on top.
func (b Builder) trusts(c checkout) bool {
	parents := c.change.Parents
	return (c.change.Empty || c.change.Tree == "") && len(parents) == 1 && parents[0] == b.task.Targets[c.n].Trusted
}

// adopt gives the site's jails what the plan of its ith checkout provides.
func (s *Site) adopt(i int, plan setup.Plan) {
	s.Env = append(s.Env, plan.Env...)
	for _, dir := range plan.Venvs {
		s.Venvs = append(s.Venvs, path.Join(s.Trees[i].Path(), dir))
	}
}

func (b Builder) plan(ctx context.Context, c checkout) (setup.Plan, error) {
	target := b.task.Targets[c.n]
	m := b.Mirror(target)
	if len(c.change.Pack) > 0 {
		if err := m.Import(ctx, c.change); err != nil {
			return setup.Plan{}, err
		}
	}
	return setup.Make(ctx, setup.Request{
		Repository: m, Commit: c.commit(), Settings: target.Settings,
		Scope:   func() ([]string, error) { return b.scope(ctx, c.n) },
		Timeout: min(settings.DefaultTimeout, b.Ceilings.CommandTimeout),
	})
}

// scope returns the paths that the task is about in its nth target: those that
// its branch and work change, and its working directory.
func (b Builder) scope(ctx context.Context, n int) (paths []string, err error) {
	target := b.task.Targets[n]
	m := b.Mirror(target)
	work, err := b.Work(ctx, n)
	if err == nil && len(work.Pack) > 0 {
		err = m.Import(ctx, work)
	}
	if err != nil {
		return nil, err
	}
	from := target.Head
	if target.Head != target.Trusted && (target.HasPull() || target.Pushes > 0) {
		if from, err = m.MergeBase(ctx, target.Trusted, target.Head); failure.Is(err, failure.User) {
			return nil, nil // nothing in common, so everything differs
		} else if err != nil {
			return nil, err
		}
	}
	if target.Subdir != "" {
		paths = append(paths, target.Subdir)
	}
	to := checkout{n, work}.commit()
	if from == to {
		return paths, nil
	}
	changed, err := m.Changed(ctx, from, to)
	for _, file := range changed {
		paths = append(paths, file.Path, cmp.Or(file.OldPath, file.Path))
	}
	return paths, err
}

// carryOut runs a plan in the checkout that s is focused on, and returns the
// hosts that answered.
func (b Builder) carryOut(ctx context.Context, log setup.Transcript, s Site, plan setup.Plan, draft *cache.Draft) (_ setup.Outcome, used []string, err error) {
	ctx, stop := b.WithinSize(ctx, s)
	defer stop()
	outcome, err := plan.Run(ctx, func(ctx context.Context, step setup.Step, out io.Writer) (code int, err error) {
		for {
			jail := b.Jail(s, nil)
			if !step.Configured {
				jail.Services = nil
			}
			code, err = jail.shell(ctx, s.Trees[s.focus].Path(), step.Command, out)
			jail.Close()
			used = append(used, jail.Used()...)
			// A service may need what set-up has yet to install, so this is no fault.
			fault, down := s.dropService(err)
			if !down {
				return code, err
			}
			log.Add(store.Notice, fault.Cause+" Set-up goes on without it.", 0)
		}
	}, log, draft)
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		err = failure.Wrap(err, failure.Infrastructure, "The sandbox could not start, and no set-up runs without it.",
			"Ask the operator to fix the host. "+unavailable.Remedy)
	}
	return outcome, used, err
}
