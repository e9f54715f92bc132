package openai

import (
	"errors"
	"strings"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/strict"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

// Inspect finds what a request asks of the provider besides inference.
func (Protocol) Inspect(body []byte) (wire.Request, error) {
	top, err := strict.Parse(body)
	if err != nil {
		return wire.Request{}, err
	}
	if top.Has("background") {
		return wire.Request{}, errors.New("background mode cannot be metered")
	}
	for _, name := range []string{"prompt", "conversation", "previous_response_id"} {
		if top.Has(name) {
			return wire.Request{}, strict.Stored(name)
		}
	}
	return strict.Dialect{
		Skipped:  []string{"parameters", "schema", "outputschema", "arguments", "annotations", "metadata", "clientmetadata"},
		IsInline: isDataURL,
		Object:   inspectObject,
	}.Inspect(top, len(body))
}

func isDataURL(key, text string) bool {
	return strings.HasPrefix(text, "data:") && (strings.HasSuffix(key, "url") || key == "filedata")
}

// inspectObject also meets tools in input items and in namespaces.
func inspectObject(in *strict.Inspection, key string, object strict.Object) error {
	switch kind := object["type"].Str; {
	case kind == "item_reference", kind == "file_search":
		return strict.Stored(kind)
	case key == "tools" && !runsInJail(kind, object):
		in.Online(kind)
	}
	return nil
}

// runsInJail lists the tools that the client runs. Any other, including one
// that the provider has yet to invent, is taken to reach the internet.
func runsInJail(kind string, tool strict.Object) bool {
	switch kind {
	case "function", "custom", "namespace", "tool_search", "local_shell", "apply_patch":
		return true
	case "shell":
		environment, err := strict.Fields(tool["environment"])
		return err == nil && environment["type"].Str == "local"
	}
	return false
}
