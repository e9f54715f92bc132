package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// format is the shape that a request asks the answer to have.
type format struct {
	Strict bool            `json:"strict"`
	Schema json.RawMessage `json:"schema"`
}

// schema holds the keywords of JSON Schema that strict mode has rules for.
type schema struct {
	Type                 json.RawMessage // a name or a list of names
	Ref                  string          `json:"$ref"`
	Properties           map[string]schema
	Required             []string
	AdditionalProperties json.RawMessage
	Items                *schema
	AnyOf                []schema
	Defs                 map[string]schema `json:"$defs"`

	AllOf, OneOf, Not, If, UniqueItems json.RawMessage // not permitted
}

// check applies the provider's rules for structured outputs.
func (f format) check() error {
	if !f.Strict {
		return nil
	}
	var root schema
	if err := json.Unmarshal(f.Schema, &root); err != nil {
		return err
	}
	if string(root.Type) != `"object"` || root.AnyOf != nil {
		return errors.New("the root must be an object")
	}
	return root.check("#")
}

func (s schema) is(name string) bool { return strings.Contains(string(s.Type), `"`+name+`"`) }

func (s schema) check(at string) error {
	switch {
	case s.AllOf != nil || s.OneOf != nil || s.Not != nil || s.If != nil || s.UniqueItems != nil:
		return fmt.Errorf("%s: allOf, oneOf, not, if and uniqueItems are not permitted", at)
	case s.Type == nil && s.Ref == "" && s.AnyOf == nil:
		return fmt.Errorf("%s: the schema must have a type", at)
	case s.is("array") && s.Items == nil:
		return fmt.Errorf("%s: an array must have items", at)
	case s.is("object") && string(s.AdditionalProperties) != "false":
		return fmt.Errorf("%s: additionalProperties must be false", at)
	case !slices.Equal(slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(s.Required))):
		return fmt.Errorf("%s: required must list exactly the properties", at)
	}
	var errs []error
	for _, children := range []map[string]schema{s.Properties, s.Defs} {
		for name, child := range children {
			errs = append(errs, child.check(at+"/"+name))
		}
	}
	for _, child := range s.AnyOf {
		errs = append(errs, child.check(at+"/anyOf"))
	}
	if s.Items != nil {
		errs = append(errs, s.Items.check(at+"/items"))
	}
	return errors.Join(errs...)
}
