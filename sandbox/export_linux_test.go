package sandbox

import (
	"context"

	"github.com/moltenhub-app/moltenhub/sandbox/docker"
)

// Create makes a Spec's container as Run would, and does not start it.
func (s *Sandbox) Create(ctx context.Context, spec Spec) (*docker.Berth, error) {
	c := s.backend.(containers)
	berth, err := c.engine.Claim()
	if err != nil {
		return nil, err
	}
	door, err := c.create(ctx, berth, spec, false)
	if err == nil {
		door.close()
	}
	return berth, err
}
