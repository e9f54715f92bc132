package agent

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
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

	set("model_providers.gateway.base_url", toml(job.Jail.GatewayURL()+gateway.OpenAIPath))
	profile := "task"
	if !job.Jail.Tier.Isolates() {
		profile = ":danger-full-access" // no inner sandbox, which would undo the operator's grant
	}
	set("default_permissions", toml(profile))
	for _, dir := range writableDirs(job) {
		set("permissions.task.filesystem."+toml(dir), toml("write"))
	}
	set("skills.config", "["+strings.Join(skillDenials(job.Prompt), ", ")+"]")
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

// writableDirs leaves out what the jail does not let be written. Codex makes
// mount points in each, and no command can start when that fails.
func writableDirs(job Job) []string {
	dirs := []string{"/tmp"}
	for _, dir := range append([]string{job.Jail.Dir, job.JailIO}, job.Writable...) {
		mode := sandbox.ReadOnly
		for _, mount := range job.Jail.Mounts {
			if strings.HasPrefix(path.Clean(dir)+"/", path.Clean(mount.Target)+"/") {
				mode = mount.Mode
			}
		}
		if mode != sandbox.ReadOnly {
			dirs = append(dirs, path.Clean(dir))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// skillMention matches $name and [$name](path).
var skillMention = regexp.MustCompile(`\$([\w:-]+)(?:\]\s*\(\s*(?:skill://)?(/[^)]*))?`)

// skillDenials turns off each skill that the prompt seems to mention. Codex loads
// those even from an untrusted checkout, and has no switch for all of them.
func skillDenials(prompt string) []string {
	var denials []string
	deny := func(key, value string) {
		denials = append(denials, fmt.Sprintf("{%s = %s, enabled = false}", key, toml(value)))
	}
	for _, mention := range skillMention.FindAllStringSubmatch(prompt, -1) {
		deny("name", mention[1])
		if file := strings.TrimSpace(mention[2]); file != "" {
			deny("path", file)
		}
	}
	slices.Sort(denials)
	return slices.Compact(denials)
}

// toml quotes a string as JSON does, which TOML reads alike but for one character.
func toml(value string) string {
	text, _ := json.Marshal(value) // strings always encode
	return strings.ReplaceAll(string(text), "\x7f", `\u007f`)
}
