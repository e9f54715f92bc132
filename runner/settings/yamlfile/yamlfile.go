// Package yamlfile reads settings files that people write by hand.
//
// It is lenient about form: byte-order marks, UTF-16, CRLF, the letter case of
// keys and words, and quotes round numbers make no difference. It is strict
// about meaning: an unknown key, a repeated key or a value of the wrong kind
// is an *Error that names the line and the cause in plain words.
//
// Decoding lays the file over the value that is already there. A key that is
// absent, or has no value, changes nothing; a list replaces the old list; a
// map gains keys. Lists and maps are copied, never written in place, so the
// defaults may be shared.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sort"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest file that is read, in bytes.
const MaxSize = 256 << 10

// A Normalizer is a struct with rules of its own. Normalize is called once the
// file's keys are laid over it; it puts values in their standard form and
// reports a bad one with Invalid.
type Normalizer interface {
	Normalize() error
}

// A Shorthand is a struct that may also be written as the value of one key.
type Shorthand interface {
	ShorthandKey() string
}

// Decode lays the YAML in data over the struct that into points to. Fields are
// named by their yaml tags. Every error is an *Error.
func Decode(data []byte, into any) error {
	root, err := parse(data)
	if err != nil || root == nil {
		return err
	}
	if budget := 4 * MaxSize; !fits(root, &budget) {
		return &Error{Cause: "the file is too large once its aliases (*name) are written out"}
	}
	d := decoder{lines: map[string]int{}}
	return d.value(root, "", reflect.ValueOf(into).Elem())
}

// parse returns the root of the file's one document, or nil if it has none.
func parse(data []byte) (*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, &Error{Cause: fmt.Sprintf("the file is larger than %d KiB", MaxSize>>10)}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return nil, &Error{Line: 1 + bytes.Count(text, []byte("\n")), Cause: "the text is not UTF-8; save the file as UTF-8"}
	}
	root, err := document(text)
	if _, ours := errors.AsType[*Error](err); err != nil && !ours {
		return nil, syntaxError(text, err)
	}
	return root, err
}

func document(text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := documents.Decode(&next); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case isNull(next.Content[0]):
		case root != nil:
			return nil, &Error{Line: next.Line, Cause: "a second document starts here; remove the ---"}
		default:
			root = next.Content[0]
		}
	}
}

// syntaxError finds the first line by which text has gone wrong. The library
// gives the line before it, the start of the block round it, or none.
func syntaxError(text []byte, err error) error {
	var ends []int
	for end := range text {
		if text[end] == '\n' {
			ends = append(ends, end+1)
		}
	}
	sound := sort.Search(len(ends), func(i int) bool {
		_, early := document(text[:ends[i]])
		return early != nil && early.Error() == err.Error()
	})
	const advice = "use plain spaces rather than tabs or no-break spaces, and quote text that starts with a symbol or holds a colon"
	return &Error{Line: sound + 1, Cause: fmt.Sprintf("this is not valid YAML (%.100s); %s", located(err, 0, "").Cause, advice)}
}

// fits charges the size of node, with its aliases written out, to budget. It
// stops when that runs out, so a bomb or a cycle costs no more than a long file.
func fits(node *yaml.Node, budget *int) bool {
	const perNode = 4
	if *budget -= perNode + len(node.Value); *budget < 0 {
		return false
	}
	if node.Alias != nil {
		return fits(node.Alias, budget)
	}
	for _, child := range node.Content {
		if !fits(child, budget) {
			return false
		}
	}
	return true
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
