package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/moltenhub-app/moltenhub/app/textfile"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

const maxInherited = 1 << 20

// inherited maps agent_00's names onto the settings. A name with a dot is a key
// of its config.json or init.json, and any other is a variable. A later row wins.
var inherited = []struct {
	name, setting, unit string
	// read gives a variable's text its type, if that is not a string.
	read func(string) any
}{
	{name: "dispatcher.max_parallel", setting: "tasks.parallel"},
	{name: "dispatcher.min_parallel", setting: "dispatcher.min_parallel"},
	{name: "dispatcher.sample_window", setting: "dispatcher.sample_window"},
	{name: "dispatcher.sample_interval_ms", setting: "dispatcher.sample_interval_ms"},
	{name: "dispatcher.cpu_high_watermark", setting: "dispatcher.cpu_high_watermark"},
	{name: "dispatcher.memory_high_watermark", setting: "dispatcher.memory_high_watermark"},
	{name: "dispatcher.disk_io_high_watermark_mb_s", setting: "dispatcher.disk_io_high_watermark_mb_s"},

	{name: "review_watch.enabled", setting: "review_watch.enabled"},
	{name: "review_watch.poll_interval_ms", setting: "review_watch.poll", unit: "ms"},
	{name: "review_watch.writeback", setting: "review_watch.writeback"},
	{name: "review_watch.response_mode", setting: "review_watch.response_mode"},
	{name: "review_watch.merge_method", setting: "review_watch.merge_method"},
	{name: "review_watch.auto_merge", setting: "review_watch.auto_merge"},
	{name: "review_watch.review_level", setting: "defaults.review.level"},

	{name: "HARNESS_AGENT_HARNESS", setting: "agent.harness"},
	{name: "HARNESS_AGENT_COMMAND", setting: "agent.command"},
	{name: "HARNESS_LIBRARY_DIR", setting: "library_dir"},
	{name: "HARNESS_WORKSPACE_DISK_BASE", setting: "workspaces.preferred_base"},
	{name: "HARNESS_WORKSPACE_RAM_BASE", setting: "workspaces.preferred_base"},

	{name: "MOLTEN_HUB_DEFAULT_REPOSITORY", setting: "default_repository"},
	{name: "WHISPER_HOST", setting: "speech.host"},
	{name: "WHISPER_PORT", setting: "speech.port", read: asNumber},
	{name: "WHISPER_LANG", setting: "speech.language"},
	{name: "WHISPER_SPEECH_HOST", setting: "speech.host"},
	{name: "WHISPER_SPEECH_PORT", setting: "speech.port", read: asNumber},
	{name: "WHISPER_SPEECH_LANGUAGE", setting: "speech.language"},
	{name: "WHISPER_SPEECH_TIMEOUT_SECONDS", setting: "speech.timeout", unit: "s", read: asNumber},
	{name: "WHISPER_SPEECH_DISABLED", setting: "speech.disabled", read: asFlag},
}

// asNumber and asFlag leave other text as it is, for the setting to refuse.
func asNumber(text string) any {
	if n, err := strconv.Atoi(text); err == nil {
		return float64(n)
	}
	return text
}

func asFlag(text string) any {
	switch strings.ToLower(text) {
	case "1", "true", "yes", "on":
		return true
	case "0", "false", "no", "off":
		return false
	}
	return text
}

// Inherit lays the dispatcher and review_watch sections of one of agent_00's
// files over the settings. It passes over every other key.
func (c *Config) Inherit(data []byte) error {
	var sections map[string]any
	// The parsers' own messages could quote a token.
	if plain, err := hujson.Standardize(append(slices.Clip(data), '\n')); err != nil || json.Unmarshal(plain, &sections) != nil {
		return errors.New("it is not a JSON object")
	}
	return c.inherit(func(name string) any {
		section, key, _ := strings.Cut(name, ".")
		keys, _ := sections[section].(map[string]any)
		return keys[key]
	})
}

// inherit sets what lookup has a value for. As in agent_00, 0 and "" say nothing.
func (c *Config) inherit(lookup func(name string) any) error {
	for _, row := range inherited {
		value := lookup(row.name)
		if text, ok := value.(string); ok && row.read != nil {
			value = row.read(text)
		}
		if value == nil || value == "" || value == 0.0 {
			continue
		}
		if number, ok := value.(float64); ok && row.unit != "" {
			value = fmt.Sprintf("%.0f%s", number, row.unit)
		}
		for _, key := range slices.Backward(strings.Split(row.setting, ".")) {
			value = map[string]any{key: value}
		}
		document, err := json.Marshal(value)
		if err == nil {
			err = yamlfile.Decode(document, c)
		}
		if fault, ok := errors.AsType[*yamlfile.Error](err); ok {
			fault.Line = 0 // of a document that nobody wrote
		}
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
	}
	return nil
}

// readInherited reads the files that agent_00's variables name, and then the
// other variables.
func (c *Config) readInherited(getenv func(string) string) error {
	if file := getenv("HARNESS_RUNTIME_CONFIG_PATH"); file != "" {
		data, err := textfile.Read(file, maxInherited)
		if err == nil {
			err = c.Inherit(data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // agent_00 made it on first use
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	if file := getenv("HARNESS_AGENTS_SEED_PATH"); file != "" {
		data, err := textfile.Read(file, maxInherited)
		if err != nil {
			return fmt.Errorf("HARNESS_AGENTS_SEED_PATH: %w", err)
		}
		c.Defaults.Agent.Instructions = string(data)
	}
	return c.inherit(func(name string) any { return getenv(name) })
}
