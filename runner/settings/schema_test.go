package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const schemaPath = "../../docs/moltenhub.schema.json"

type schema struct {
	Description string
	Ref         string `json:"$ref"`
	Default     any
	Enum        []string
	Items       *schema
	Properties  map[string]schema
	Defs        map[string]schema `json:"$defs"`
}

func readSchema(t *testing.T) (root schema) {
	t.Helper()
	check.OK(t, json.Unmarshal(check.Sure(os.ReadFile(schemaPath)), &root))
	return root
}

func TestSchemaDescribesEveryKey(t *testing.T) {
	t.Parallel()
	root := readSchema(t)
	var compare func(key string, typ reflect.Type, s schema)
	compare = func(key string, typ reflect.Type, s schema) {
		if s.Ref != "" {
			s = root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")]
		}
		if typ.Kind() == reflect.Slice {
			compare(key, typ.Elem(), *s.Items)
		}
		if typ.Kind() != reflect.Struct || typ == reflect.TypeFor[gateway.Network]() {
			return
		}
		extra := maps.Clone(s.Properties)
		for field := range typ.Fields() {
			name := field.Tag.Get("yaml")
			delete(extra, name)
			if s.Properties[name].Description == "" {
				t.Errorf("the schema does not describe %s.%s", key, name)
				continue
			}
			compare(key+"."+name, field.Type, s.Properties[name])
		}
		if len(extra) > 0 {
			t.Errorf("the schema has unknown keys under %q: %v", key, slices.Sorted(maps.Keys(extra)))
		}
	}
	compare("", reflect.TypeFor[Settings](), root)
}

func TestSchemaDefaultsAndChoices(t *testing.T) {
	t.Parallel()
	for section, keys := range readSchema(t).Properties {
		for name, key := range keys.Properties {
			set := func(value any) File { return file(fmt.Sprintf("%s: {%s: %v}", section, name, value)) }
			if key.Default != nil {
				if diff := cmp.Diff(Default(), check.Sure(resolve(set(key.Default)))); diff != "" {
					t.Errorf("the schema's default for %s.%s is wrong:\n%s", section, name, diff)
				}
			}
			if key.Enum != nil {
				want := "is not one of: " + strings.Join(key.Enum, ", ") + "."
				if _, err := resolve(set("other")); err == nil || !strings.HasSuffix(err.Error(), want) {
					t.Errorf("%s.%s: got %v, but the schema says %v", section, name, err, key.Enum)
				}
			}
		}
	}
}

func TestSchemaAgreesWithTheServer(t *testing.T) {
	t.Parallel()
	compiled := check.Sure(jsonschema.NewCompiler().Compile(schemaPath))
	for _, text := range []string{
		string(check.Sure(os.ReadFile("testdata/moltenhub.yml"))), "review: {level: off}", "tier: 4", "review: {levek: low}",
		"checks: {grace: 60}", "checks: {repairs: -1}", "setup: [{dir: web}]", "setup: make", "network: {agent: open}", "env: {A: [b]}",
	} {
		var document any
		check.OK(t, yaml.Unmarshal([]byte(text), &document))
		_, server := resolve(file(text))
		if editor := compiled.Validate(document); (editor == nil) != (server == nil) {
			t.Errorf("%.60q: the schema says %v, the server %v", text, editor, server)
		}
	}
}
