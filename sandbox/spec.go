package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// Enclose sets the Spec's boundary and limits.
func (s *Spec) Enclose(boundary tier.Boundary, limits tier.Limits) {
	s.Boundary, s.Limits, s.gatewayAddress = boundary, limits, ""
	// Jails on the host's network share its loopback, which has addresses enough for all.
	if boundary.Tier == tier.FullAccess {
		octet := func() int { return 1 + rand.IntN(254) }
		s.gatewayAddress = fmt.Sprintf("127.%d.%d.%d:%s", octet(), octet(), octet(), gatewayPort)
	}
}

// GatewayURL returns where the command finds the Spec's gateway.
func (s Spec) GatewayURL() string { return "http://" + cmp.Or(s.gatewayAddress, gatewayAddress) }

// prepare checks a mount, makes an overlay's directories and resolves the host's paths.
func (m Mount) prepare() (Mount, error) {
	if m.Mode == Overlay && m.Scratch != "" {
		m.Scratch = resolve(m.Scratch)
		empty := filepath.Join(m.Scratch, "empty")
		m.Source = cmp.Or(m.Source, empty)
		if err := errors.Join(os.MkdirAll(empty, 0o755), os.MkdirAll(Written(m.Scratch), 0o755), os.MkdirAll(m.work(), 0o755)); err != nil {
			return m, err
		}
	}
	switch {
	case m.Source == "" || !filepath.IsAbs(m.Target):
		return m, fmt.Errorf("want a source and an absolute target, got %q and %q", m.Source, m.Target)
	case m.Mode < ReadOnly || m.Mode > Overlay:
		return m, fmt.Errorf("unknown mode %d", m.Mode)
	}
	m.Source, m.Layers = resolve(m.Source), slices.Clone(m.Layers)
	for i, layer := range m.Layers {
		m.Layers[i] = resolve(layer)
	}
	return m, nil
}

// work returns the directory that the kernel needs beside an overlay's writes.
func (m Mount) work() string { return filepath.Join(m.Scratch, "work") }
