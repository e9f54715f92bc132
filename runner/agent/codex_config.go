package agent

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

//go:embed codex.toml
var codexSettings string

// codexConfig returns the config.toml for a job.
func codexConfig(job Job) []byte {
	config := []byte(codexSettings)
	set := func(key, value string) { config = fmt.Appendf(config, "%s = %s\n", key, value) }

	set("model_providers.gateway.base_url", toml(sandbox.GatewayURL+gateway.OpenAIPath))
	set("sandbox_workspace_write.writable_roots", toml(append([]string{job.JailIO}, job.Writable...)))
	if job.Model != "" {
		set("model", toml(job.Model))
	}
	for name, value := range commandEnv(job) {
		set("shell_environment_policy.set."+toml(name), toml(value))
	}
	// The repository's top may be any directory above the one worked in.
	for dir := path.Join("/", job.Jail.Dir); dir != "/"; dir = path.Dir(dir) {
		set("projects."+toml(dir)+".trust_level", toml("untrusted"))
	}
	return config
}

// toml writes a value as JSON does, which TOML reads alike but for one character.
func toml[T string | []string](value T) string {
	text, _ := json.Marshal(value) // strings always encode
	return strings.ReplaceAll(string(text), "\x7f", `\u007f`)
}
