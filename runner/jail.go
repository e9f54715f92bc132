package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

const jailCABundle = "/run/moltenhub/ca.pem"

// errTimedOut means that a command outlasted its timeout.
var errTimedOut = setup.ErrTimedOut

// jail is the description of a jail, with its open way out.
type jail struct {
	sandbox.Spec
	*gateway.Session
	run *run
	// starved is set once a process has been killed for want of memory.
	starved *bool
}

// jail describes a jail on a site. With a meter it may call the model.
func (r *run) jail(s site, meter gateway.Meter) jail {
	grant := gateway.Grant{
		Meter: meter, PackageHosts: s.Hosts,
		Network:     s.network(func(n settings.Network) gateway.Network { return n.Agent }),
		Credentials: !slices.ContainsFunc(s.targets, func(t *task.Target) bool { return t.Pull.Fork }),
	}
	if s.trusted {
		grant.Network = s.network(func(n settings.Network) gateway.Network { return n.Setup })
		grant.Setting, grant.Credentials = "network.setup", true
	}

	spec, chosen, starved := s.Jail(), s.targets[s.focus].Settings, new(bool)
	spec.Enclose(r.task.Boundary, r.opts.Tiers.Limits())
	spec.OutOfMemory = func() { *starved = true }
	switch {
	case spec.Tier == tier.Sandboxed:
		grant, chosen.Services = gateway.Grant{Meter: meter}, nil
	case !spec.Tier.Isolates():
		grant.Network = gateway.Network{Mode: gateway.Public}
	}
	if len(s.trees) == 1 {
		spec.Dir = path.Join(spec.Dir, s.targets[0].Subdir)
	}
	spec.Files = []sandbox.File{
		{Path: jailCABundle, Content: r.opts.Gateway.CABundle()},
		{Path: setup.ProfilePath, Content: setup.Profile(s.Venvs)},
	}
	if s.Cached {
		spec.Env = append(spec.Env, setup.CacheEnv()...)
		spec.Mounts = append(spec.Mounts, sandbox.Mount{
			Target: setup.CacheDir, Mode: sandbox.Overlay, Layers: cache.Use(s.Layers),
			Scratch: cmp.Or(s.draft, filepath.Join(s.Dir(), cacheWrites)),
		})
	}
	spec.Env = slices.Concat(spec.Env, setup.Env(), s.Env)
	for _, name := range slices.Sorted(maps.Keys(chosen.Env)) {
		spec.Env = append(spec.Env, name+"="+chosen.Env[name])
	}
	if spec.Tier.Isolates() {
		spec.Env = append(spec.Env, gateway.Env(spec.GatewayURL(), jailCABundle)...)
	}
	for _, service := range chosen.Services {
		if slices.Contains(s.down, service.Name) {
			continue
		}
		root := s.trees[s.focus].Path()
		spec.Services = append(spec.Services, sandbox.Service{
			Name: service.Name, Command: setup.Script(root, service.Run), Ready: setup.Script(root, service.Ready), Timeout: service.Timeout,
		})
	}
	return jail{spec, r.opts.Gateway.Open(grant), r, starved}
}

// Close shuts the way out, and warns the task of what the jail was refused.
func (j jail) Close() {
	j.Session.Close()
	j.run.warn(setup.Blocked(j.Blocked())...)
	if *j.starved {
		j.run.task.Warn(j.run.opts.Tiers.OutOfMemory())
	}
}

// explain blames the death of the agent's CLI on memory, if that ran out.
func (j jail) explain(ctx context.Context, err error) error {
	if !*j.starved || ctx.Err() != nil || !failure.Is(err, failure.Infrastructure) {
		return err
	}
	*j.starved = false // the failure says it
	return j.run.opts.Tiers.AgentOutOfMemory(err)
}

// shell runs a command in the jail, in cmd.Dir of the checkout at root.
func (j jail) shell(ctx context.Context, root string, cmd settings.Command, out io.Writer) (exitCode int, err error) {
	spec := j.Spec
	spec.Args, spec.Dir = []string{"sh", "-c", setup.Script(path.Join(root, cmd.Dir), cmd.Run)}, root
	spec.Gateway, spec.Stdout, spec.Stderr = j.Session, out, out
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(cmd.Timeout, settings.DefaultTimeout), errTimedOut)
	defer cancel()
	exitCode, err = j.run.opts.Sandbox.Run(ctx, spec)
	if *j.starved { // whoever reads the log would otherwise look for a fault in the code
		fmt.Fprintf(out, "\n%s\n", j.run.opts.Tiers.OutOfMemory())
	}
	return exitCode, err
}

// execute runs a shell command in a new jail, in cmd.Dir of the site's first
// checkout. It has the task's variables, services and caches, network.agent and
// no model. The error is errTimedOut, a *sandbox.ServiceError of which the task
// has been warned, or the server's own.
func (r *run) execute(ctx context.Context, s site, cmd settings.Command, out io.Writer) (exitCode int, err error) {
	jail := r.jail(s, nil)
	defer jail.Close()
	ctx, stop := r.withinSize(ctx, s)
	defer stop()
	exitCode, err = jail.shell(ctx, s.trees[0].Path(), cmd, out)
	if fault, down := s.dropService(err); down {
		r.warn(fault)
	}
	return exitCode, err
}

// dropService leaves the service that err blames, if any, out of later jails.
func (s *site) dropService(err error) (fault setup.Fault, dropped bool) {
	failed, ok := errors.AsType[*sandbox.ServiceError](err)
	known := func(service settings.Service) bool { return service.Name == failed.Name }
	if !ok || slices.Contains(s.down, failed.Name) || !slices.ContainsFunc(s.targets[s.focus].Settings.Services, known) {
		return setup.Fault{}, false
	}
	s.down = append(slices.Clip(s.down), failed.Name)
	return setup.ServiceFault(failed), true
}

// network returns a policy that every target of the site allows, since a jail
// can read all their checkouts.
func (s site) network(of func(settings.Network) gateway.Network) gateway.Network {
	for _, candidate := range s.targets {
		policy := of(candidate.Settings.Network)
		if !slices.ContainsFunc(s.targets, func(t *task.Target) bool { return !policy.Within(of(t.Settings.Network)) }) {
			return policy
		}
	}
	return gateway.Network{Mode: gateway.None}
}

// warn puts faults in the task's status, each once however its log varies. Logs
// are left out once there is much to read, since a comment has a size limit.
func (r *run) warn(faults ...setup.Fault) {
	const much = 3 << 10
	for _, fault := range faults {
		fault.Cause, fault.Log = r.opts.Secrets.Redact(fault.Cause), r.opts.Secrets.Redact(fault.Log)
		if len(strings.Join(r.task.Warnings, "")) > much {
			fault.Log = ""
		}
		if !slices.ContainsFunc(r.task.Warnings, fault.Wrote) {
			r.task.Warn(fault.Note())
		}
	}
}
