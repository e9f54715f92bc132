package runner

import (
	"path"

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
