package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"

	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// jail is the description of a jail, with its open way out.
type jail struct {
	sandbox.Spec
	*gateway.Session
}

// jail describes a jail on a site. With a meter it may call the model.
func (r *run) jail(s site, meter gateway.Meter) jail {
	spec := s.Jail()
	if len(s.trees) == 1 {
		spec.Dir = path.Join(spec.Dir, r.task.Primary().Subdir)
	}
	return jail{spec, r.opts.Gateway.Open(gateway.Grant{Meter: meter})}
}

// errTimedOut means that a command outlasted its timeout.
var errTimedOut = errors.New("timed out")

// execute runs a shell command in a new jail, in cmd.Dir of the site's first
// checkout. It has the task's variables, services and caches, network.agent and
// no model. The error is errTimedOut, a *sandbox.ServiceError, or the server's own.
func (r *run) execute(ctx context.Context, s site, cmd settings.Command, out io.Writer) (exitCode int, err error) {
	jail := r.jail(s, nil)
	defer jail.Close()
	spec := jail.Spec
	spec.Args, spec.Dir = []string{"sh", "-c", cmd.Run}, path.Join(s.trees[0].Path(), cmd.Dir)
	spec.Gateway, spec.Stdout, spec.Stderr = jail.Session, out, out
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(cmd.Timeout, settings.DefaultTimeout), errTimedOut)
	defer cancel()
	return r.opts.Sandbox.Run(ctx, spec)
}
