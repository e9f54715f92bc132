package anthropic

import (
	"slices"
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
	if top.Has("container") {
		return wire.Request{}, strict.Stored("container")
	}
	return strict.Dialect{
		Skipped: []string{"input", "inputschema", "inputexamples", "schema", "metadata"},
		Object:  inspectObject,
	}.Inspect(top, len(body))
}

// inspectObject need not look for MCP servers, since each has a URL.
func inspectObject(in *strict.Inspection, key string, object strict.Object) error {
	switch kind := object["type"].String(); {
	case key == "source" && kind == "base64":
		in.Inline(object["data"].Str)
	case (key == "tools" || key == "definition") && !staysOffline(kind):
		in.Online(kind)
	}
	return nil
}

// staysOffline lists the tools that the client runs, and the search among them.
// Any other, including one that the provider has yet to invent, is taken to reach
// the internet.
func staysOffline(kind string) bool {
	return kind == "" || kind == "custom" || slices.ContainsFunc([]string{"bash_2", "text_editor_2", "memory_2", "tool_search_tool_"},
		func(family string) bool { return strings.HasPrefix(kind, family) })
}
