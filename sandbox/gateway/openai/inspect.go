package openai

import (
	"errors"
	"fmt"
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
	if top.Has("background") {
		return wire.Request{}, errors.New("background mode cannot be metered")
	}
	for _, name := range []string{"prompt", "conversation", "previous_response_id"} {
		if top.Has(name) {
			return wire.Request{}, strict.Stored(name)
		}
	}
	in := inspection{textBytes: len(body)}
	if err := top.Walk(&in); err != nil {
		return wire.Request{}, err
	}
	return wire.Request{Model: top.Model(), Network: in.network, Tokens: int64(in.textBytes / wire.BytesPerToken)}, nil
}

// inspection counts tools and URLs wherever they are: tools also arrive in input
// items and in namespaces, and images in the output of a tool.
type inspection struct {
	network   string
	textBytes int
}

func (*inspection) Skips(key string) bool {
	switch key {
	case "parameters", "schema", "outputschema", "arguments", "annotations", "metadata", "clientmetadata":
		return true
	}
	return false
}

func (in *inspection) Scalar(key string, value gjson.Result) error {
	switch {
	case key == "fileid":
		return strict.Stored("file_id")
	case key == "tools":
		return errors.New("a tool is not a JSON object")
	case strings.HasPrefix(value.Str, "data:") && (strings.HasSuffix(key, "url") || key == "filedata"):
		in.textBytes -= wire.Uncounted(value.Str)
	case strings.HasSuffix(key, "url"):
		in.network = fmt.Sprintf("the URL %.100q", value.String())
	}
	return nil
}

func (in *inspection) Object(key string, object strict.Object) error {
	switch kind := object["type"].Str; {
	case kind == "item_reference", kind == "file_search":
		return strict.Stored(kind)
	case key == "tools" && !runsInJail(kind, object):
		in.network = fmt.Sprintf("the tool %.100q", kind)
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
