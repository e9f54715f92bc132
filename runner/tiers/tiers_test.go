package tiers_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

func read(text string) (tiers.Config, error) {
	file := struct {
		Sandbox tiers.Config `yaml:"sandbox"`
	}{tiers.Default()}
	err := yamlfile.Decode([]byte("sandbox: {"+text+"}"), &file)
	return file.Sandbox, err
}

func TestChoose(t *testing.T) {
	t.Parallel()
	const grants = `backend: Docker, image: base, repositories: {
		Acme/Infra: {tier: 4, image: infra}, acme/build: {tier: 3}, acme/secret: {tier: 1}, acme/odd: {tier: 7}, acme/web: {image: node}}`
	own := func(name string) tiers.Code { return tiers.Code{Repository: "acme/" + name} }
	fork := func(name string) tiers.Code { return tiers.Code{Repository: "acme/" + name, Fork: true} }
	for _, tt := range []struct {
		setting string
		code    []tiers.Code
		tier    tier.Tier
		image   string
	}{
		{"0", []tiers.Code{own("other")}, 2, ""},
		{"9", []tiers.Code{own("other")}, 2, ""},
		{"1", []tiers.Code{own("web")}, 1, "node"},
		{"2", []tiers.Code{own("odd")}, 2, ""},
		{"1", []tiers.Code{own("infra")}, 4, "infra"},
		{"2", []tiers.Code{own("infra-2")}, 2, ""},
		{"2", []tiers.Code{fork("infra")}, 2, "infra"},
		{"9", []tiers.Code{fork("build")}, 2, ""},
		{"1", []tiers.Code{fork("build")}, 1, ""},
		{"2", []tiers.Code{fork("secret")}, 1, ""},
		{"2", []tiers.Code{own("infra"), own("build")}, 3, "infra"},
		{"2", []tiers.Code{own("infra"), own("other")}, 2, "infra"},
		{"2", []tiers.Code{own("infra"), fork("build")}, 2, "infra"},
	} {
		c, err := read("tier: " + tt.setting + ", " + grants)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Choose(tt.code...); got.Tier != tt.tier || got.Image != tt.image {
			t.Errorf("%v under tier %s: got %+v, want tier %d and image %q", tt.code, tt.setting, got, tt.tier, tt.image)
		}
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]tier.Limits{
		"":                          {Memory: 4 << 30, CPUs: 2, Processes: 4096},
		"memory: 512mib, cpus: 0.5": {Memory: 512 << 20, CPUs: 0.5, Processes: 4096},
		"memory: unlimited, processes: unlimited": {CPUs: 2},
	} {
		if c, err := read(text); err != nil || c.Limits() != want {
			t.Errorf("%q: got %+v, %v; want %+v", text, c.Limits(), err, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"backend: vm":                        "local or docker",
		"backend: docker":                    "sandbox.image",
		"backend: docker, image: a, tier: 3": "granted by name",
		"memory: 512":                        "at least 64MiB",
		"memory: lots":                       "expected a size",
		"cpus: 0":                            "sandbox.cpus",
		"cpus: .nan":                         "sandbox.cpus",
		"processes: 5":                       "sandbox.processes",
		"socket: 'tcp://engine:2375'":        "Unix socket",
		"image: node":                        "to be docker",
		"repositories: {a/b: {tier: 4}}":     "to be docker",
		"repositories: {a/b: {image: x}}":    "to be docker",
		"repositories: {'a/*': {tier: 1}}":   "OWNER/NAME",
		"repositories: {a/b: {tier: 1}, A/B: {tier: 2}}": "twice",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}
