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
