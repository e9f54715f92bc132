//go:build full

package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/moby/moby/client"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
	"github.com/moltenhub-app/moltenhub/testbed/engine"
)

func TestDockerBackEnd(t *testing.T) {
	t.Parallel()
	e := engine.Start(t)
	opts := &sandbox.Docker{Socket: e.Socket, Image: engine.Image, Dir: filepath.Join(t.TempDir(), strings.Repeat("long", 30))}
	s := newSandbox(t, sandbox.Options{Docker: opts})
	step := func(name string, test func(*testing.T)) {
		t.Run(name, test)
		files, _ := os.ReadDir(opts.Dir)
		if left := e.Leftovers(t); len(left)+len(files) > 0 {
			t.Fatalf("%s left %q and %d directories", name, left, len(files))
		}
	}
	step("conforms", func(t *testing.T) { conform(t, s) })
	step("tiers", func(t *testing.T) { testTiers(t, s, e) })
	step("faults", func(t *testing.T) {
		shell(t, s, sandbox.Spec{}, "test -e "+engine.Marker)
		spec := sandbox.Spec{Args: []string{"true"}, Boundary: tier.Boundary{Image: "localhost/absent:1"}}
		for remedy, s := range map[string]*sandbox.Sandbox{
			"Pull or build":  s,
			"sandbox.socket": newSandbox(t, sandbox.Options{Docker: &sandbox.Docker{Socket: e.Socket + ".absent", Dir: t.TempDir()}}),
		} {
			_, err := s.Run(t.Context(), spec)
			if got, ok := errors.AsType[*sandbox.UnavailableError](err); !ok || !strings.Contains(got.Remedy, remedy) {
				t.Errorf("got %v, want a remedy with %q", err, remedy)
			}
		}
	})
	step("crash", func(t *testing.T) {
		sweep := func() {
			if err := s.Sweep(t.Context()); err != nil {
				t.Error(err)
			}
		}
		crash(t, opts, func() {
			sweep()
			if got, want := e.Leftovers(t), []string{"running", "volume"}; !slices.Equal(got, want) {
				t.Errorf("a sweep beside a live server left %q, want %q", got, want)
			}
		})
		sweep()
	})
}

// testTiers inspects a container of each tier. None is started, since the upper
// two would have the run of this machine.
func testTiers(t *testing.T, s *sandbox.Sandbox, e *engine.Engine) {
	type boundary struct {
		Privileged, HostPIDs, ReadOnly bool
		Network, Socket                string
		Limits                         tier.Limits
	}
	isolated := boundary{ReadOnly: true, Network: "none", Limits: small()}
	for level, want := range map[tier.Tier]boundary{
		0: isolated, 9: isolated, tier.Sandboxed: isolated, tier.Standard: isolated,
		tier.Privileged: {Privileged: true, HostPIDs: true, Network: "bridge", Limits: small()},
		tier.FullAccess: {Privileged: true, HostPIDs: true, Network: "host", Socket: e.Socket, Limits: small()},
	} {
		spec := sandbox.Spec{Args: []string{"true"}}
		spec.Enclose(tier.Boundary{Tier: level}, small())
		if own := spec.GatewayURL() != sandbox.GatewayURL; own != (want.Network == "host") {
			t.Errorf("tier %d has its gateway at %s", level, spec.GatewayURL())
		}
		berth, err := s.Create(t.Context(), spec)
		if err != nil {
			t.Fatal(err)
		}
		made, err := e.API.ContainerInspect(t.Context(), berth.Name(), client.ContainerInspectOptions{})
		if err := errors.Join(err, berth.Close(t.Context())); err != nil {
			t.Fatal(err)
		}
		host := made.Container.HostConfig
		got := boundary{
			Privileged: host.Privileged, HostPIDs: host.PidMode.IsHost(), ReadOnly: host.ReadonlyRootfs, Network: string(host.NetworkMode),
			Limits: tier.Limits{Memory: host.Memory, CPUs: float64(host.CPUQuota) / float64(host.CPUPeriod), Processes: *host.PidsLimit},
		}
		for _, mount := range made.Container.Mounts {
			if strings.HasSuffix(mount.Destination, "docker.sock") {
				got.Socket = mount.Source
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("tier %d (-want +got):\n%s", level, diff)
		}
	}
}
