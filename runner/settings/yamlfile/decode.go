package yamlfile

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// decoder walks the parsed file and the Go value together. The library's own
// walk reports faults by Go type, and forgets the lines that later checks need.
type decoder struct {
	lines map[string]int // by key, such as "setup[0].dir"
}

func (d *decoder) fault(key, format string, args ...any) *Error {
	return &Error{Line: d.lines[key], Key: key, Cause: fmt.Sprintf(format, args...)}
}

func (d *decoder) value(node *yaml.Node, key string, into reflect.Value) error {
	d.lines[key] = cmp.Or(d.lines[key], node.Line)
	node = cmp.Or(node.Alias, node)
	switch {
	case !strings.HasPrefix(node.ShortTag(), "!!"):
		return d.fault(key, "text that starts with ! needs quotes")
	case isNull(node):
		return nil
	case into.Kind() == reflect.Pointer:
		fresh := reflect.New(into.Type().Elem())
		if !into.IsNil() {
			fresh.Elem().Set(into.Elem())
		}
		into.Set(fresh)
		return d.value(node, key, fresh.Elem())
	}
	switch target := into.Addr().Interface().(type) {
	case yaml.Unmarshaler:
		return d.custom(target.UnmarshalYAML(node), key)
	case encoding.TextUnmarshaler:
		return d.scalar(node, key, into)
	case Shorthand:
		if node.Kind == yaml.ScalarNode {
			name := &yaml.Node{Kind: yaml.ScalarNode, Value: target.ShorthandKey(), Line: node.Line}
			node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{name, node}}
		}
	}
	switch into.Kind() {
	case reflect.Struct:
		return d.section(node, key, into)
	case reflect.Map:
		return d.table(node, key, into)
	case reflect.Slice:
		return d.list(node, key, into)
	default:
		return d.scalar(node, key, into)
	}
}

// custom places an error that a type reported about itself.
func (d *decoder) custom(err error, key string) error {
	if err == nil {
		return nil
	}
	if invalid, ok := errors.AsType[*Error](err); ok {
		inner := join(key, invalid.Key)
		// A key that the file lacks is reported at the section that lacks it.
		written := inner
		for d.lines[written] == 0 && written != "" {
			written = written[:max(0, strings.LastIndexAny(written, ".["))]
		}
		return &Error{Line: d.lines[written], Key: inner, Cause: invalid.Cause}
	}
	if _, ok := errors.AsType[*yaml.TypeError](err); ok {
		return &Error{Line: located(err, d.lines[key], key).Line, Key: key, Cause: "this kind of value does not belong here"}
	}
	return located(err, d.lines[key], key)
}

func (d *decoder) section(node *yaml.Node, key string, into reflect.Value) error {
	known := fields(into)
	err := d.entries(node, key, strings.ToLower, func(name, inner string, value *yaml.Node) error {
		field, ok := known[name]
		if !ok {
			fault := d.fault(inner, "unknown key; %s", suggest(name, known))
			fault.Unknown = true
			return fault
		}
		return d.value(value, inner, field)
	})
	if normalizer, ok := reflect.TypeAssert[Normalizer](into.Addr()); ok && err == nil {
		return d.custom(normalizer.Normalize(), key)
	}
	return err
}

func (d *decoder) table(node *yaml.Node, key string, into reflect.Value) error {
	table := reflect.MakeMap(into.Type())
	for name, value := range into.Seq2() {
		table.SetMapIndex(name, value)
	}
	into.Set(table)
	asWritten := func(name string) string { return name }
	return d.entries(node, key, asWritten, func(name, inner string, value *yaml.Node) error {
		index, item := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		if err := d.scalar(&yaml.Node{Kind: yaml.ScalarNode, Value: name}, inner, index); err != nil {
			return err
		}
		if err := d.value(value, inner, item); err != nil {
			return err
		}
		table.SetMapIndex(index, item)
		return nil
	})
}

// entries visits a mapping's keys in order, after those it merges in with <<.
func (d *decoder) entries(node *yaml.Node, key string, spell func(string) string, visit func(name, key string, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode {
		return d.fault(key, "expected keys with values, as in \"key: value\", but found %s", describe(node))
	}
	pairs := slices.Collect(slices.Chunk(node.Content, 2))
	for _, pair := range pairs {
		if pair[0].ShortTag() != "!!merge" {
			continue
		}
		sources := pair[1:]
		if pair[1].Kind == yaml.SequenceNode {
			sources = pair[1].Content
		}
		for _, source := range slices.Backward(sources) {
			if err := d.entries(cmp.Or(source.Alias, source), key, spell, visit); err != nil {
				return err
			}
		}
	}
	seen := map[string]int{}
	for _, pair := range pairs {
		if pair[0].ShortTag() == "!!merge" {
			continue
		}
		name := spell(cmp.Or(pair[0].Alias, pair[0]).Value)
		inner := join(key, name)
		d.lines[inner] = pair[0].Line
		if first, ok := seen[name]; ok {
			return d.fault(inner, "the key is already set on line %d", first)
		}
		seen[name] = pair[0].Line
		if err := visit(name, inner, pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) list(node *yaml.Node, key string, into reflect.Value) error {
	if node.Kind != yaml.SequenceNode {
		return d.fault(key, "expected a list, as in [first, second], but found %s", describe(node))
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		inner := fmt.Sprintf("%s[%d]", key, i)
		d.lines[inner] = item.Line
		if isNull(item) {
			return d.fault(inner, "the item is empty")
		}
		if err := d.value(item, inner, into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) scalar(node *yaml.Node, key string, into reflect.Value) error {
	if node.Kind != yaml.ScalarNode {
		return d.fault(key, "expected a single value, but found %s", describe(node))
	}
	target := into.Addr().Interface()
	if text, ok := target.(encoding.TextUnmarshaler); ok {
		return d.custom(text.UnmarshalText([]byte(node.Value)), key)
	}
	// Read afresh, so that quotes and letter case make no difference.
	word := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(strings.TrimSpace(node.Value))}
	want, valid := "a number", true
	switch duration, isDuration := target.(*time.Duration); {
	case into.Kind() == reflect.String:
		into.SetString(node.Value)
		return nil
	case isDuration:
		var err error
		if *duration, err = time.ParseDuration(strings.ReplaceAll(word.Value, " ", "")); err == nil {
			return nil
		}
		want, valid = "a duration with its unit, such as 90s, 10m or 1h30m", false
	case into.Kind() == reflect.Bool:
		want = "true or false"
	case into.CanInt(), into.CanUint():
		// The library would cut 1.5 to 1, and read 010 as eight.
		number, err := strconv.ParseInt(word.Value, 10, 64)
		want, valid, word.Value = "a whole number", err == nil, strconv.FormatInt(number, 10)
		if valid && word.Decode(target) != nil {
			return d.fault(key, "%s is out of range", describe(node))
		}
	}
	if !valid || isNull(&word) || word.Decode(target) != nil {
		return d.fault(key, "expected %s, but found %s", want, describe(node))
	}
	return nil
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys with values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return fmt.Sprintf("%.60q", node.Value)
	}
}

// fields returns a struct's fields by their keys.
func fields(section reflect.Value) map[string]reflect.Value {
	known := map[string]reflect.Value{}
	for field, value := range section.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case strings.Contains(options, "inline"):
			maps.Copy(known, fields(value))
		case field.IsExported() && name != "-":
			known[strings.ToLower(cmp.Or(name, field.Name))] = value
		}
	}
	return known
}

// suggest names the key that was probably meant, or else all of them.
func suggest(name string, known map[string]reflect.Value) string {
	name = fmt.Sprintf("%.60s", name)
	names := slices.Sorted(maps.Keys(known))
	best, distance := "", 2+len(name)/8
	for _, candidate := range slices.Backward(names) {
		if d := levenshtein.ComputeDistance(name, candidate); d <= distance && d < len(candidate) {
			best, distance = candidate, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %s?", best)
	}
	for _, candidate := range names {
		if value := known[candidate]; value.Kind() == reflect.Struct && !isCustom(value) && fields(value)[name].IsValid() {
			return fmt.Sprintf("did you mean to indent it under %s?", candidate)
		}
	}
	return "the keys here are " + strings.Join(names, ", ")
}

func isCustom(value reflect.Value) bool {
	_, ok := reflect.TypeAssert[yaml.Unmarshaler](value.Addr())
	return ok
}
