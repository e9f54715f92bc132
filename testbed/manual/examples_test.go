package manual_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/hub/initfile"
	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

// example is a fenced block. A comment on its first line names its file, and
// may go on to say "these are the defaults". YAML without one is config.yml,
// and JSON without one is a message from the hub.
type example struct {
	language string
	text     []byte
}

func TestExamplesAreAccepted(t *testing.T) {
	t.Parallel()
	for name, p := range pages(t) {
		for _, e := range p.examples {
			if err := e.check(t); err != nil {
				t.Errorf("%s: %v\n%s", name, err, e.text)
			}
		}
	}
}

func (e example) check(t *testing.T) error {
	heading, _, _ := strings.Cut(string(e.text), "\n")
	file, claim, _ := strings.Cut(strings.TrimLeft(heading, "#/ "), "; ")
	defaults := claim == "these are the defaults"
	switch {
	case file == settings.Path:
		return checkRepository(e.text, defaults)
	case file == "task.json":
		_, err := taskfile.Parse(e.text)
		return err
	case file == "init.json":
		_, err := initfile.Parse(e.text, func(string) string { return "" })
		return err
	case filepath.Dir(file) == "library":
		dir := t.TempDir()
		err := os.WriteFile(filepath.Join(dir, filepath.Base(file)), e.text, 0o600)
		if err == nil {
			_, err = library.Load(dir)
		}
		return err
	case file == "prometheus.yml", file == "docker-compose.override.yml":
		return yaml.Unmarshal(e.text, new(any))
	case e.language == "yaml":
		c := config.Default()
		if err := yamlfile.Decode(e.text, &c); err != nil || !defaults {
			return err
		}
		return same(config.Default(), c)
	case e.language == "json", e.language == "jsonc":
		return checkRequest(e.text)
	}
	return nil
}

func checkRepository(text []byte, defaults bool) error {
	got, err := settings.Resolve(settings.Default(), settings.DefaultCeilings(), settings.File{Name: settings.Path, Data: text})
	if err != nil || !defaults {
		return err
	}
	want, err := settings.Resolve(settings.Default(), settings.DefaultCeilings())
	return errors.Join(err, same(want, got))
}

func checkRequest(message []byte) error {
	delivery, err := protocol.ReadDelivery(fmt.Appendf(nil, `{"message": %s}`, message))
	if err == nil {
		_, err = protocol.TaskFile(delivery.Ticket.Skill, delivery.Config)
	}
	return err
}

// same compares settings as YAML, in which an empty list and an absent one are alike.
func same(defaults, shown any) error {
	want, wantErr := yaml.Marshal(defaults)
	got, gotErr := yaml.Marshal(shown)
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		return fmt.Errorf("these are not the defaults (-default +shown):\n%s", diff)
	}
	return errors.Join(wantErr, gotErr)
}
