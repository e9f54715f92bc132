package anthropic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
	in := inspection{textBytes: len(body)}
	if err := top.Walk(&in); err != nil {
		return wire.Request{}, err
	}
	return wire.Request{Model: top.Model(), Network: in.network, Tokens: int64(in.textBytes / wire.BytesPerToken)}, nil
}

// inspection counts tools and URLs wherever they are. An MCP server is a URL.
type inspection struct {
	network   string
	textBytes int
}

func (*inspection) Skips(key string) bool {
	return slices.Contains([]string{"input", "inputschema", "inputexamples", "schema", "metadata"}, key)
}

func (in *inspection) Scalar(key string, value gjson.Result) error {
	switch {
	case key == "fileid":
		return strict.Stored("file_id")
	case key == "tools":
		return errors.New("a tool is not a JSON object")
	case strings.HasSuffix(key, "url"):
		in.network = fmt.Sprintf("the URL %.100q", value.String())
	}
	return nil
}

func (in *inspection) Object(key string, object strict.Object) error {
	switch kind := object["type"].String(); {
	case key == "source" && kind == "base64":
		in.textBytes -= wire.Uncounted(object["data"].Str)
	case (key == "tools" || key == "definition") && !staysOffline(kind):
		in.network = fmt.Sprintf("the tool %.100q", kind)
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
