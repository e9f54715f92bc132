package strict

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

// Dialect is what sets one provider's requests apart. Each value is shown with
// the folded key that it was found under. A list's elements have the list's key.
type Dialect struct {
	// Skipped are the fields whose keys are the user's own, and mean nothing to the provider.
	Skipped []string
	// IsInline, if set, reports whether a string holds a file and does not point to one.
	IsInline func(key, text string) bool
	// Object judges an object after its fields. An error refuses the request.
	Object func(in *Inspection, key string, object Object) error
}

// Inspect finds what a request of size bytes asks of the provider besides
// inference. Tools, URLs and stored files count wherever they are.
func (d Dialect) Inspect(top Object, size int) (wire.Request, error) {
	in := Inspection{dialect: d, textBytes: size}
	if err := in.fields(top, 1); err != nil {
		return wire.Request{}, err
	}
	return wire.Request{Model: top.Model(), Network: in.network, Tokens: int64(in.textBytes / wire.BytesPerToken)}, nil
}

// Inspection is what has been found in a request so far.
type Inspection struct {
	dialect   Dialect
	network   string
	textBytes int
}

// Online notes a kind of tool that reaches the internet.
func (in *Inspection) Online(tool string) { in.network = fmt.Sprintf("the tool %.100q", tool) }

// Inline notes a file inside the request, which costs fewer tokens than text.
func (in *Inspection) Inline(file string) { in.textBytes -= wire.Uncounted(file) }

func (in *Inspection) fields(object Object, depth int) error {
	for key, value := range object {
		if err := in.value(key, value, depth); err != nil {
			return err
		}
	}
	return nil
}

func (in *Inspection) value(key string, value gjson.Result, depth int) (err error) {
	switch {
	case !isSet(value) || slices.Contains(in.dialect.Skipped, key):
	case depth > maxDepth:
		return fmt.Errorf("the body is nested more than %d deep", maxDepth)
	case value.IsArray():
		value.ForEach(func(_, element gjson.Result) bool {
			err = in.value(key, element, depth+1)
			return err == nil
		})
		return err
	case value.IsObject():
		object, err := Fields(value)
		if err == nil {
			err = in.fields(object, depth+1)
		}
		if err != nil {
			return err
		}
		return in.dialect.Object(in, key, object)
	case key == "fileid":
		return Stored("file_id")
	case key == "tools":
		return errors.New("a tool is not a JSON object")
	case in.dialect.IsInline != nil && in.dialect.IsInline(key, value.Str):
		in.Inline(value.Str)
	case strings.HasSuffix(key, "url"):
		in.network = fmt.Sprintf("the URL %.100q", value.String())
	}
	return nil
}
