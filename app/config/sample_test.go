package config_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestSampleShowsEverySectionAtItsDefault(t *testing.T) {
	sample, err := os.ReadFile("../../config.yml")
	check.OK(t, err)
	for field := range reflect.TypeFor[config.Config]().Fields() {
		if key := field.Tag.Get("yaml"); key != "-" && !strings.Contains(string(sample), "\n"+key+":") {
			t.Errorf("config.yml lacks %s", key)
		}
	}
	// As YAML, an empty list and an absent one are the same.
	effect := func(file []byte) string {
		c := config.Default()
		check.OK(t, yamlfile.Decode(file, &c))
		out, err := yaml.Marshal(c)
		check.OK(t, err)
		return string(out)
	}
	if got, want := effect(sample), effect(nil); got != want {
		t.Errorf("config.yml gives\n%s\nbut the defaults are\n%s", got, want)
	}
}
