package settings

import "strings"

// Mode says how tersely the agent words its notes while it works. It never
// reaches code, commits or what is posted. The zero Mode is like Normal.
type Mode string

// The response modes.
const (
	Normal      Mode = "off"
	Lite        Mode = "caveman-lite"
	Full        Mode = "caveman-full"
	Ultra       Mode = "caveman-ultra"
	WenyanLite  Mode = "caveman-wenyan-lite"
	WenyanFull  Mode = "caveman-wenyan-full"
	WenyanUltra Mode = "caveman-wenyan-ultra"
)

// Modes returns every response mode.
func Modes() []Mode { return []Mode{Normal, Lite, Full, Ultra, WenyanLite, WenyanFull, WenyanUltra} }

// ParseMode reads a mode or one of its other names, in any letter case and
// with underscores or hyphens.
func ParseMode(word string) (Mode, error) {
	word = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "_", "-")
	if mode, ok := map[string]Mode{
		"none": Normal, "normal": Normal, "default": Full, "caveman": Full, "wenyan-lite": WenyanLite,
		"wenyan": WenyanFull, "wenyan-full": WenyanFull, "caveman-wenyan": WenyanFull, "wenyan-ultra": WenyanUltra,
	}[word]; ok {
		return mode, nil
	}
	return oneOf(word, Modes()...)
}

func (r *rules) mode(key string, mode *Mode) {
	if *mode != "" {
		var err error
		*mode, err = ParseMode(string(*mode))
		r.require(err == nil, key, "%v", err)
	}
}
