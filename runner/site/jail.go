package site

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

// Jail is the description of a jail, with its open way out.
type Jail struct {
	sandbox.Spec
	*gateway.Session
	builder Builder
	// starved is set once a process has been killed for want of memory.
	starved *bool
}

// Jail describes a jail on a site. With a meter it may call the model.
func (b Builder) Jail(s Site, meter gateway.Meter) Jail {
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
	spec.Enclose(b.task.Boundary, b.Tiers.Limits())
	spec.OutOfMemory = func() { *starved = true }
	switch {
	case spec.Tier == tier.Sandboxed:
		grant, chosen.Services = gateway.Grant{Meter: meter}, nil
	case !spec.Tier.Isolates():
		grant.Network = gateway.Network{Mode: gateway.Public}
	}
	if len(s.Trees) == 1 {
		spec.Dir = path.Join(spec.Dir, s.targets[0].Subdir)
	}
	spec.Files = []sandbox.File{
		{Path: jailCABundle, Content: b.Gateway.CABundle()},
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
		root := s.Trees[s.focus].Path()
		spec.Services = append(spec.Services, sandbox.Service{
			Name: service.Name, Command: setup.Script(root, service.Run), Ready: setup.Script(root, service.Ready), Timeout: service.Timeout,
		})
	}
	return Jail{spec, b.Gateway.Open(grant), b, starved}
}

// Close shuts the way out, and warns the task of what the jail was refused.
func (j Jail) Close() {
	j.Session.Close()
	j.builder.warn(setup.Blocked(j.Blocked())...)
	if *j.starved {
		j.builder.task.Warn(j.builder.Tiers.OutOfMemory())
	}
}

// Explain blames the death of the agent's CLI on memory, if that ran out.
func (j Jail) Explain(ctx context.Context, err error) error {
	if !*j.starved || ctx.Err() != nil || !failure.Is(err, failure.Infrastructure) {
		return err
	}
	*j.starved = false // the failure says it
	return j.builder.Tiers.AgentOutOfMemory(err)
}

// shell runs a command in the jail, in cmd.Dir of the checkout at root.
func (j Jail) shell(ctx context.Context, root string, cmd settings.Command, out io.Writer) (exitCode int, err error) {
	spec := j.Spec
	spec.Args, spec.Dir = []string{"sh", "-c", setup.Script(path.Join(root, cmd.Dir), cmd.Run)}, root
	spec.Gateway, spec.Stdout, spec.Stderr = j.Session, out, out
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(cmd.Timeout, settings.DefaultTimeout), setup.ErrTimedOut)
	defer cancel()
	exitCode, err = j.builder.Sandbox.Run(ctx, spec)
	if *j.starved { // whoever reads the log would otherwise look for a fault in the code
		fmt.Fprintf(out, "\n%s\n", j.builder.Tiers.OutOfMemory())
	}
	return exitCode, err
}

// Execute runs a shell command in a new jail, in cmd.Dir of the site's first
// checkout. It has the task's variables, services and caches, network.agent and
// no model. The error is setup.ErrTimedOut, a *sandbox.ServiceError of which the task
// has been warned, or the server's own.
func (b Builder) Execute(ctx context.Context, s Site, cmd settings.Command, out io.Writer) (exitCode int, err error) {
	jail := b.Jail(s, nil)
	defer jail.Close()
	ctx, stop := b.WithinSize(ctx, s)
	defer stop()
	exitCode, err = jail.shell(ctx, s.Trees[0].Path(), cmd, out)
	b.GoOnWithout(&s, err)
	return exitCode, err
}

// GoOnWithout reports whether err blames one of the site's services. If so, the
// task is warned, and the site's later jails do without it.
func (b Builder) GoOnWithout(s *Site, err error) bool {
	fault, down := s.dropService(err)
	if down {
		b.warn(fault)
		s.Faults = append(slices.Clip(s.Faults), fault)
	}
	return down
}

// dropService leaves the service that err blames, if any, out of later jails.
func (s *Site) dropService(err error) (fault setup.Fault, dropped bool) {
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
func (s Site) network(of func(settings.Network) gateway.Network) gateway.Network {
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
func (b Builder) warn(faults ...setup.Fault) {
	const much = 3 << 10
	for _, fault := range faults {
		fault.Cause, fault.Log = b.Secrets.Redact(fault.Cause), b.Secrets.Redact(fault.Log)
		if len(strings.Join(b.task.Warnings, "")) > much {
			fault.Log = ""
		}
		if !slices.ContainsFunc(b.task.Warnings, fault.Wrote) {
			b.task.Warn(fault.Note())
		}
	}
}
