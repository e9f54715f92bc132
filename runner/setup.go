package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

// setUp makes a site and runs the set-up of each checkout. What fails there is
// a fault of the site, not an error.
//
// Only a site that holds one trusted commit and nothing else can fill the
// shared cache. Any other has such a site made for it first, if the cache is cold.
func (r *run) setUp(ctx context.Context, log setup.Transcript, checkouts []checkout) (site, []setup.Plan, error) {
	var (
		s     site
		plans = make([]setup.Plan, len(checkouts))
	)
	work := together(ctx)
	work.Go(func(ctx context.Context) (err error) {
		s, err = r.checkOut(ctx, checkouts...)
		return err
	})
	for i, c := range checkouts {
		work.Go(func(ctx context.Context) (err error) {
			plans[i], err = r.plan(ctx, c)
			return err
		})
	}
	err := work.Wait()
	if err == nil {
		err = r.fit(ctx, log, &s, checkouts, plans)
	}
	if err != nil {
		if s.Workspace != nil {
			s.Discard()
		}
		return site{}, nil, err
	}
	r.warn(s.faults...)
	return s, plans, nil
}

func (r *run) fit(ctx context.Context, log setup.Transcript, s *site, checkouts []checkout, plans []setup.Plan) error {
	for i, plan := range plans {
		if err := s.trees[i].Exclude(plan.Generated); err != nil {
			return err
		}
	}
	s.Cached = slices.ContainsFunc(plans, func(p setup.Plan) bool { return len(p.Steps) > 0 })
	if !s.Cached {
		return nil
	}
	trusted := !slices.ContainsFunc(checkouts, func(c checkout) bool { return !r.trusts(c) })
	for i := range checkouts {
		s.adopt(i, plans[i])
	}
	if trusted && len(checkouts) == 1 {
		if done, err := r.fill(ctx, log, s, plans[0]); err != nil || done {
			return cmp.Or(err, s.keep())
		}
	} else {
		for i, c := range checkouts {
			if len(plans[i].Steps) == 0 {
				continue
			}
			if err := r.warm(ctx, log, c.n); err != nil {
				return err
			}
		}
	}

	if err := r.attachCaches(ctx, s); err != nil {
		return err
	}
	for i, plan := range plans {
		view := *s
		view.focus, view.trusted = i, trusted
		outcome, used, err := r.carryOut(ctx, log, view, plan, nil)
		if err == nil && trusted && len(plans) == 1 {
			s.Hosts, err = r.packageHosts(ctx, s.targets[i], used)
		}
		if err == nil {
			err = s.trees[i].Ignore(ctx)
		}
		if err != nil {
			return err
		}
		s.faults = append(s.faults, outcome.Faults...)
	}
	return s.keep()
}

// trusts reports whether a checkout is the default branch's commit, with no work on top.
func (r *run) trusts(c checkout) bool {
	parents := c.change.Parents
	return (c.change.Empty || c.change.Tree == "") && len(parents) == 1 && parents[0] == r.task.Targets[c.n].Trusted
}

// adopt gives the site's jails what the plan of its ith checkout provides.
func (s *site) adopt(i int, plan setup.Plan) {
	s.Env = append(s.Env, plan.Env...)
	for _, dir := range plan.Venvs {
		s.Venvs = append(s.Venvs, path.Join(s.trees[i].Path(), dir))
	}
}

func (r *run) plan(ctx context.Context, c checkout) (setup.Plan, error) {
	target := r.task.Targets[c.n]
	m := r.mirror(target)
	if len(c.change.Pack) > 0 {
		if err := m.Import(ctx, c.change); err != nil {
			return setup.Plan{}, err
		}
	}
	return setup.Make(ctx, setup.Request{
		Repository: m, Commit: c.commit(), Settings: target.Settings,
		Scope:   func() ([]string, error) { return r.scope(ctx, c.n) },
		Timeout: min(settings.DefaultTimeout, r.opts.Ceilings.CommandTimeout),
	})
}

// scope returns the paths that the task is about in its nth target: those that
// its branch and work change, and its working directory.
func (r *run) scope(ctx context.Context, n int) (paths []string, err error) {
	target := r.task.Targets[n]
	m := r.mirror(target)
	work, err := r.change(ctx, n)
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

// warm fills the nth target's cache from its trusted commit, unless that has been done.
func (r *run) warm(ctx context.Context, log setup.Transcript, n int) error {
	target := r.task.Targets[n]
	if target.SetupFails {
		return nil
	}
	c := checkout{n, mirror.At(target.Trusted)}
	plan, err := r.plan(ctx, c)
	if err != nil || r.cache(target).State().Holds(plan.Stamps()...) {
		return err
	}
	s, err := r.checkOut(ctx, c)
	if err != nil {
		return err
	}
	defer s.Discard()
	log.Add(store.Notice, "Filling the cache from the default branch first.", 0)
	s.Cached = true
	s.adopt(0, plan)
	_, err = r.fill(ctx, log, &s, plan)
	return err
}

// fill sets up a site that holds one trusted commit, and shares what that adds
// to the cache. It does nothing if the cache has it all.
func (r *run) fill(ctx context.Context, log setup.Transcript, s *site, plan setup.Plan) (done bool, err error) {
	target := s.targets[0]
	draft, err := r.cache(target).Draft(ctx, plan.Stamps())
	if draft == nil {
		return false, err
	}
	defer draft.Close(ctx)

	view := *s
	view.trusted, view.draft, view.Layers = true, draft.Scratch, draft.Layers
	if view.Hosts, err = r.packageHosts(ctx, target, draft.Hosts); err != nil {
		return false, err
	}
	outcome, used, err := r.carryOut(ctx, log, view, plan, draft)
	if err == nil && len(outcome.Filled) > 0 {
		err = draft.Keep(outcome.Filled, used)
	}
	if err == nil {
		_, err = r.packageHosts(ctx, target, used)
	}
	if err != nil {
		return false, err
	}
	s.faults, target.SetupFails = outcome.Faults, outcome.Failed
	return true, errors.Join(r.attachCaches(ctx, s), s.trees[0].Ignore(ctx))
}

// carryOut runs a plan in the checkout that s is focused on, and returns the
// hosts that answered.
func (r *run) carryOut(ctx context.Context, log setup.Transcript, s site, plan setup.Plan, draft *cache.Draft) (_ setup.Outcome, used []string, err error) {
	ctx, stop := r.withinSize(ctx, s)
	defer stop()
	outcome, err := plan.Run(ctx, func(ctx context.Context, step setup.Step, out io.Writer) (code int, err error) {
		for {
			jail := r.jail(s, nil)
			if !step.Configured {
				jail.Services = nil
			}
			code, err = jail.shell(ctx, s.trees[s.focus].Path(), step.Command, out)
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

// attachCaches gives a site its targets' caches, as they are now, and package hosts.
func (r *run) attachCaches(ctx context.Context, s *site) error {
	for _, target := range s.targets {
		state := r.cache(target).State()
		hosts, err := r.packageHosts(ctx, target, state.Hosts)
		if err != nil {
			return err
		}
		if len(state.Layers) > 0 && !slices.Contains(s.Layers, state.Layers[0]) {
			s.Layers = append(s.Layers, state.Layers...)
		}
		s.Hosts = append(s.Hosts, hosts...)
	}
	return nil
}

// packageHosts returns a target's package hosts, after adding those that its
// trusted set-up has used.
func (r *run) packageHosts(ctx context.Context, target *task.Target, used []string) ([]string, error) {
	known, err := r.store.PackageHosts(ctx, repoKey(target))
	fresh := slices.DeleteFunc(slices.Clone(used), func(host string) bool { return slices.Contains(known, host) })
	if err != nil || len(fresh) == 0 {
		return known, err
	}
	return append(known, fresh...), r.store.Write(ctx, func(tx store.Tx) error { return tx.AddPackageHosts(ctx, repoKey(target), fresh) })
}

func (r *Runner) cache(target *task.Target) cache.Cache { return r.opts.Caches.Of(repoKey(target)) }

// ForgetSetup deletes a repository's caches on this node, and its package hosts.
func (r *Runner) ForgetSetup(ctx context.Context, repo int64) error {
	key := mirrorKey(repo)
	if err := r.opts.Caches.Of(key).Remove(ctx); err != nil {
		return err
	}
	return r.store.Write(ctx, func(tx store.Tx) error { return tx.ForgetPackageHosts(ctx, key) })
}
