// Package startup chooses the command that a container runs from the files in
// its configuration directory, so that one image serves as a server, as a
// Molten Hub agent and for a single task.
package startup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/app/textfile"
)

// Found is what a configuration directory asks for.
type Found struct {
	Task string // a task file's path, if there is one
	Hub  string // the path of Molten Hub's settings, if there are any
}

// Look reads dir. Its config.json is either a task or Molten Hub's settings; in
// the second case it wins over init.json.
func Look(dir string) (Found, error) {
	var found Found
	initFile, configFile := filepath.Join(dir, "init.json"), filepath.Join(dir, "config.json")
	if _, err := os.Stat(initFile); err == nil {
		found.Hub = initFile
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Found{}, err
	}
	data, err := textfile.Read(configFile, taskfile.MaxSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return found, nil
	case err != nil:
		return Found{}, err
	}
	// The parser's own message would quote the text, which may be a token.
	document, err := hujson.Parse(append(data, '\n'))
	object, ok := document.Value.(*hujson.Object)
	switch {
	case err != nil || !ok:
		return Found{}, fmt.Errorf("%[1]s is not a JSON object; `moltenhub run --config %[1]s` says where it goes wrong", configFile)
	case slices.ContainsFunc(object.Members, onlyForHub):
		found.Hub = configFile
	default:
		found.Task = configFile
	}
	return found, nil
}

func onlyForHub(member hujson.ObjectMember) bool {
	return slices.Contains([]string{
		"base_url", "baseUrl", "bind_token", "agent_token", "token", "session_key", "sessionKey", "timeoutMs",
		"agent_harness", "agent_command", "profile", "dispatcher", "review_watch", "github_token", "openai_api_key",
		"augment_session_auth", "handle", "log_level", "timeout_ms",
	}, member.Name.Value.(hujson.Literal).String())
}

// Command returns moltenhub's arguments. A token for Molten Hub in the
// environment asks for hub mode whatever the files say.
func (f Found) Command(hubToken bool) []string {
	switch {
	case f.Task != "" && !hubToken:
		return []string{"run", "--config", f.Task}
	case f.Hub != "":
		return []string{"hub", "--init", f.Hub}
	case hubToken:
		return []string{"hub"}
	}
	return []string{"serve"}
}
