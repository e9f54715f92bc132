package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

const (
	maxDepth  = 16   // Codex nests 7 deep outside schemas, which are not entered
	maxFields = 1000 // in one object
	// An inline image costs about as much as this much text, whatever its size.
	inlineFileBytes = 1500 * wire.BytesPerToken
)

// Inspect finds what a request asks of the provider besides inference.
//
// The body is forwarded as it came, so it must mean the same to every JSON
// parser: keys are compared without regard to case, and may not repeat.
func (Protocol) Inspect(body []byte) (wire.Request, error) {
	root := gjson.ParseBytes(body)
	if !root.IsObject() || !json.Valid(body) {
		return wire.Request{}, errors.New("the body is not a JSON object")
	}
	in := inspection{textBytes: len(body)}
	top, err := fields(root)
	if err != nil {
		return wire.Request{}, err
	}
	if isSet(top["background"]) {
		return wire.Request{}, errors.New("background mode cannot be metered")
	}
	for _, name := range []string{"prompt", "conversation", "previous_response_id"} {
		if isSet(top[fold(name)]) {
			return wire.Request{}, storedError(name)
		}
	}
	if err := in.walk(root, "", 0); err != nil {
		return wire.Request{}, err
	}
	return wire.Request{
		Model:   fmt.Sprintf("%.200s", top["model"].Str), // it is stored with the usage
		Network: in.network,
		Tokens:  int64(in.textBytes / wire.BytesPerToken),
	}, nil
}

type inspection struct {
	network   string
	textBytes int
}

// walk visits value, found under the folded key, and all that it holds. Tools
// and URLs count wherever they are: tools also arrive in input items and in
// namespaces, and images in the output of a tool.
func (in *inspection) walk(value gjson.Result, key string, depth int) (err error) {
	switch {
	case !isSet(value) || isFreeForm(key):
		return nil
	case depth > maxDepth:
		return fmt.Errorf("the body is nested more than %d deep", maxDepth)
	case value.IsArray():
		value.ForEach(func(_, element gjson.Result) bool {
			err = in.walk(element, key, depth+1)
			return err == nil
		})
		return err
	case value.IsObject():
		return in.object(value, key, depth)
	case key == "fileid":
		return storedError("file_id")
	case key == "tools":
		return errors.New("a tool is not a JSON object")
	case strings.HasPrefix(value.Str, "data:") && (strings.HasSuffix(key, "url") || key == "filedata"):
		in.textBytes -= max(0, len(value.Str)-inlineFileBytes)
	case strings.HasSuffix(key, "url"):
		in.network = fmt.Sprintf("the URL %.100q", value.String())
	}
	return nil
}

func (in *inspection) object(value gjson.Result, key string, depth int) error {
	object, err := fields(value)
	if err != nil {
		return err
	}
	for name, field := range object {
		if err := in.walk(field, name, depth+1); err != nil {
			return err
		}
	}
	switch kind := object["type"].Str; {
	case kind == "item_reference", kind == "file_search":
		return storedError(kind)
	case key == "tools" && !runsInJail(kind, object):
		in.network = fmt.Sprintf("the tool %.100q", kind)
	}
	return nil
}

// runsInJail lists the tools that the client runs. Any other, including one
// that the provider has yet to invent, is taken to reach the internet.
func runsInJail(kind string, tool map[string]gjson.Result) bool {
	switch kind {
	case "function", "custom", "namespace", "tool_search", "local_shell", "apply_patch":
		return true
	case "shell":
		environment, err := fields(tool["environment"])
		return err == nil && environment["type"].Str == "local"
	}
	return false
}

// isFreeForm lists the fields whose keys are the user's own and mean nothing to the provider.
func isFreeForm(key string) bool {
	switch key {
	case "parameters", "schema", "outputschema", "arguments", "annotations", "metadata", "clientmetadata":
		return true
	}
	return false
}

func fields(object gjson.Result) (found map[string]gjson.Result, err error) {
	found = map[string]gjson.Result{}
	object.ForEach(func(key, value gjson.Result) bool {
		name := fold(key.Str)
		if _, repeated := found[name]; repeated {
			err = fmt.Errorf("the key %.100q is repeated", key.Str)
		} else if len(found) == maxFields {
			err = fmt.Errorf("an object has more than %d keys", maxFields)
		}
		found[name] = value
		return err == nil
	})
	return found, err
}

// fold spells a key as the most lenient parser would, for which image_url,
// imageUrl and IMAGE_URL are one.
func fold(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.ToUpper(key)), "_", "")
}

func isSet(value gjson.Result) bool {
	return value.Type != gjson.Null && value.Type != gjson.False
}

func storedError(name string) error {
	return fmt.Errorf("%s reads data stored in the operator's account", name)
}
