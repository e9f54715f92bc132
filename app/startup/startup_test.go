package startup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/app/startup"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestFilesChooseTheCommand(t *testing.T) {
	const task, hub = `{"repo": "r", "prompt": "rename \"agent_token\""}`, `{"agent_token": "t"}`
	for name, c := range map[string]struct {
		config, init string
		token        bool
		want         string
	}{
		"nothing":             {want: "serve"},
		"task":                {config: task, want: "run --config config.json"},
		"task and init":       {config: task, init: hub, want: "run --config config.json"},
		"init":                {init: hub, want: "hub --init init.json"},
		"saved hub settings":  {config: hub, init: hub, want: "hub --init config.json"},
		"written on Windows":  {config: "\ufeff// hub\r\n" + hub + "\r\n// end", want: "hub --init config.json"},
		"only Auggie's login": {config: `{"augment_session_auth": "{}"}`, want: "hub --init config.json"},
		"token":               {token: true, want: "hub"},
		"token and task":      {token: true, config: task, want: "hub"},
		"token and init":      {token: true, init: hub, want: "hub --init init.json"},
		"a list":              {config: "[]", want: "config.json is not a JSON object"},
		"a token left unsaid": {config: `{"agent_token": s3cret}`, want: "config.json is not a JSON object"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for file, text := range map[string]string{"config.json": c.config, "init.json": c.init} {
				if text == "" {
					continue
				}
				check.OK(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
			}
			found, err := startup.Look(dir)
			got := strings.Join(found.Command(c.token), " ")
			if err != nil {
				got, _, _ = strings.Cut(err.Error(), ";")
			}
			if got = strings.ReplaceAll(got, dir+string(filepath.Separator), ""); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
