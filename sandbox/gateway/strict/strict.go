// Package strict reads a model request as every JSON parser would.
//
// The gateway forwards a body as it came, so the body must mean the same to the
// provider as it does here: keys are compared without regard to case or
// underscores, and may not repeat.
package strict

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxDepth  = 16   // the CLIs nest 7 deep outside schemas, which are not entered
	maxFields = 1000 // in one object
)

// Object is a JSON object, by folded key.
type Object map[string]gjson.Result

// Parse reads a request's body.
func Parse(body []byte) (Object, error) {
	root := gjson.ParseBytes(body)
	if !root.IsObject() || !json.Valid(body) {
		return nil, errors.New("the body is not a JSON object")
	}
	return Fields(root)
}

// Fields reads one object.
func Fields(object gjson.Result) (found Object, err error) {
	found = Object{}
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

// Has reports whether a field is there, and is not null, false or an empty list.
func (o Object) Has(name string) bool {
	value := o[fold(name)]
	return isSet(value) && (!value.IsArray() || value.Get("0").Exists())
}

// Model returns the model's name, cut to a length that can be stored with the usage.
func (o Object) Model() string { return fmt.Sprintf("%.200s", o["model"].Str) }

// Visitor is shown a request's values, each with the folded key that it was
// found under. A list's elements have the list's key.
type Visitor interface {
	// Skips reports whether a field's keys are the user's own, and mean nothing to the provider.
	Skips(key string) bool
	Object(key string, object Object) error
	Scalar(key string, value gjson.Result) error
}

// Walk shows v all that is set in o, until v returns an error.
func (o Object) Walk(v Visitor) error { return o.walk(v, 1) }

func (o Object) walk(v Visitor, depth int) error {
	for key, value := range o {
		if err := walk(v, key, value, depth); err != nil {
			return err
		}
	}
	return nil
}

func walk(v Visitor, key string, value gjson.Result, depth int) (err error) {
	switch {
	case !isSet(value) || v.Skips(key):
		return nil
	case depth > maxDepth:
		return fmt.Errorf("the body is nested more than %d deep", maxDepth)
	case value.IsArray():
		value.ForEach(func(_, element gjson.Result) bool {
			err = walk(v, key, element, depth+1)
			return err == nil
		})
		return err
	case value.IsObject():
		object, err := Fields(value)
		if err == nil {
			err = object.walk(v, depth+1)
		}
		if err != nil {
			return err
		}
		return v.Object(key, object)
	default:
		return v.Scalar(key, value)
	}
}

// Stored is the refusal of a field that reads from the operator's account.
func Stored(name string) error {
	return fmt.Errorf("%s reads data stored in the operator's account", name)
}

// fold spells a key as the most lenient parser would, for which image_url,
// imageUrl and IMAGE_URL are one.
func fold(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.ToUpper(key)), "_", "")
}

func isSet(value gjson.Result) bool {
	return value.Type != gjson.Null && value.Type != gjson.False
}
