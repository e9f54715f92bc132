package site

import (
	"context"
	"errors"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// warm fills the nth target's cache from its trusted commit, unless that has been done.
func (b Builder) warm(ctx context.Context, log setup.Transcript, n int) error {
	target := b.task.Targets[n]
	if target.SetupFails {
		return nil
	}
	c := checkout{n, mirror.At(target.Trusted)}
	plan, err := b.plan(ctx, c)
	if err != nil || b.cache(target).State().Holds(plan.Stamps()...) {
		return err
	}
	s, err := b.checkOut(ctx, c)
	if err != nil {
		return err
	}
	defer s.Discard()
	log.Add(store.Notice, "Filling the cache from the default branch first.", 0)
	s.Cached = true
	s.adopt(0, plan)
	_, err = b.fill(ctx, log, &s, plan)
	return err
}

// fill sets up a site that holds one trusted commit, and shares what that adds
// to the cache. It does nothing if the cache has it all.
func (b Builder) fill(ctx context.Context, log setup.Transcript, s *Site, plan setup.Plan) (done bool, err error) {
	target := s.targets[0]
	draft, err := b.cache(target).Draft(ctx, plan.Stamps())
	if draft == nil {
		return false, err
	}
	defer draft.Close(ctx)

	view := *s
	view.trusted, view.draft, view.Layers = true, draft.Scratch, draft.Layers
	if view.Hosts, err = b.packageHosts(ctx, target, draft.Hosts); err != nil {
		return false, err
	}
	outcome, used, err := b.carryOut(ctx, log, view, plan, draft)
	if err == nil && len(outcome.Filled) > 0 {
		err = draft.Keep(outcome.Filled, used)
	}
	if err == nil {
		_, err = b.packageHosts(ctx, target, used)
	}
	if err != nil {
		return false, err
	}
	s.Faults, target.SetupFails = outcome.Faults, outcome.Failed
	return true, errors.Join(b.attachCaches(ctx, s), s.Trees[0].Ignore(ctx))
}

// attachCaches gives a site its targets' caches, as they are now, and package hosts.
func (b Builder) attachCaches(ctx context.Context, s *Site) error {
	for _, target := range s.targets {
		state := b.cache(target).State()
		hosts, err := b.packageHosts(ctx, target, state.Hosts)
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
func (b Builder) packageHosts(ctx context.Context, target *task.Target, used []string) ([]string, error) {
	known, err := b.Store.PackageHosts(ctx, repoKey(target))
	fresh := slices.DeleteFunc(slices.Clone(used), func(host string) bool { return slices.Contains(known, host) })
	if err != nil || len(fresh) == 0 {
		return known, err
	}
	return append(known, fresh...), b.Store.Write(ctx, func(tx store.Tx) error { return tx.AddPackageHosts(ctx, repoKey(target), fresh) })
}

func (h *Host) cache(target *task.Target) cache.Cache { return h.Caches.Of(repoKey(target)) }

// forgetSetup deletes a repository's caches on this node, and its package hosts.
func (h *Host) forgetSetup(ctx context.Context, repo int64) error {
	key := mirrorKey(repo)
	if err := h.Caches.Of(key).Remove(ctx); err != nil {
		return err
	}
	return h.Store.Write(ctx, func(tx store.Tx) error { return tx.ForgetPackageHosts(ctx, key) })
}
