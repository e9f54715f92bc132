package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// tiers checks the limits and the images, and warns of each grant that hands over the host.
func (p Patient) tiers(ctx context.Context, box *sandbox.Sandbox) []Result {
	c := p.Config.Sandbox
	results := limits(ctx, box, c)
	unknown := func(key string, t tier.Tier) {
		if t != 0 && t != t.OrStandard() {
			results = append(results, Result{"tiers", Warn, fmt.Sprintf("there is no tier %d, so %s counts as 2", t, key)})
		}
	}
	unknown("sandbox.tier", c.Tier)
	images := []string{c.Image}
	for _, name := range slices.Sorted(maps.Keys(c.Repositories)) {
		grant := c.Repositories[name]
		unknown("the tier of "+name, grant.Tier)
		if !grant.Tier.Isolates() {
			results = append(results, Result{"tiers", Warn, fmt.Sprintf("%s has tier %d: its code and its agent have this host, and the server's keys", name, grant.Tier)})
		}
		images = append(images, grant.Image)
	}
	slices.Sort(images)
	for _, image := range slices.Compact(images) {
		if image != "" {
			results = append(results, outcome("image", image, tryImage(ctx, box, image))...)
		}
	}
	return results
}

func limits(ctx context.Context, box *sandbox.Sandbox, c tiers.Config) []Result {
	unenforced, err := box.Unenforced(ctx)
	if len(unenforced) > 0 {
		return []Result{{"limits", Warn, tier.Boundary{Unenforced: unenforced}.Note() +
			". The server, or a rootless engine, needs a control group of its own; under systemd set Delegate=yes. See docs/tiers.md"}}
	}
	if err == nil {
		_, err = box.Run(ctx, sandbox.Spec{Args: []string{"true"}, Limits: c.Limits()})
	}
	return outcome("limits", "memory, cpus and processes are enforced", err)
}

// tryImage runs an image in tier 2, whatever its repository has been granted.
func tryImage(ctx context.Context, box *sandbox.Sandbox, image string) error {
	var missing strings.Builder
	code, err := box.Run(ctx, sandbox.Spec{
		Args:     []string{"sh", "-c", `for program in env git; do command -v $program >/dev/null || { printf %s $program; exit 1; }; done`},
		Boundary: tier.Boundary{Image: image}, Stdout: &missing,
	})
	if err == nil && code != 0 {
		err = fmt.Errorf("%s lacks %s", image, &missing)
	}
	return err
}
