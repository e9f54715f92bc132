package schema

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// schemaURL starts the made-up address of each named schema.
const schemaURL = "github:///schemas/"

var (
	restDescription    = sync.OnceValues(func() (*description, error) { return load("openapi") })
	webhookDescription = sync.OnceValues(func() (*description, error) { return load("openapi-webhooks") })
)

// description is an OpenAPI document whose parts are decoded on demand.
type description struct {
	Paths, Webhooks map[string]map[string]json.RawMessage // by name, then by method
	Components      struct{ Schemas, Parameters, Responses map[string]json.RawMessage }

	mu       sync.Mutex
	compiler *jsonschema.Compiler
	compiled map[string]*jsonschema.Schema // by the schema's text
}

type operation struct {
	Parameters  []part
	RequestBody *part
	Responses   map[string]part
}

// part is a parameter, a request body or a response, or a reference to one.
type part struct {
	Ref      string `json:"$ref"`
	Name, In string
	Required bool
	Schema   json.RawMessage
	Content  map[string]struct{ Schema json.RawMessage }
}

func (p part) bodySchema() json.RawMessage { return p.Content["application/json"].Schema }

func read(name string) ([]byte, error) {
	file, err := tools.Schema("@octokit/" + name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

func load(pkg string) (*description, error) {
	data, err := read(pkg + "/generated/api.github.com.json")
	if err != nil {
		return nil, err
	}
	d := &description{compiler: jsonschema.NewCompiler(), compiled: map[string]*jsonschema.Schema{}}
	if err := json.Unmarshal(data, d); err != nil {
		return nil, fmt.Errorf("decode %s: %w", pkg, err)
	}
	d.compiler.UseLoader(d)
	d.compiler.AssertFormat()
	return d, nil
}

func decodeOperation(raw json.RawMessage) (op operation, err error) {
	if raw == nil {
		return op, errors.New("not in GitHub's description")
	}
	err = json.Unmarshal(raw, &op)
	return op, err
}

func follow(p part, components map[string]json.RawMessage) (part, error) {
	if p.Ref == "" {
		return p, nil
	}
	var target part
	err := json.Unmarshal(components[path.Base(p.Ref)], &target)
	return target, err
}

// Load gives the compiler a named schema as a document of its own.
func (d *description) Load(url string) (any, error) {
	name := path.Base(url)
	schema, err := convert(d.Components.Schemas[name])
	if err != nil {
		return nil, fmt.Errorf("load schema %s: %w", name, err)
	}
	amend(name, schema)
	return schema, nil
}

func convert(raw json.RawMessage) (any, error) {
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	return rewrite(schema), err
}

// rewrite turns an OpenAPI schema into JSON Schema: references name documents,
// and "nullable" becomes a type.
func rewrite(v any) any {
	schema, isSchema := v.(map[string]any)
	if !isSchema {
		return v
	}
	for keyword, value := range schema {
		switch keyword {
		case "$ref":
			schema[keyword] = schemaURL + path.Base(fmt.Sprint(value))
		case "items", "additionalProperties", "not":
			schema[keyword] = rewrite(value)
		case "properties":
			properties, _ := value.(map[string]any)
			for name, property := range properties {
				properties[name] = rewrite(property)
			}
		case "allOf", "anyOf", "oneOf":
			choices, _ := value.([]any)
			for i, choice := range choices {
				choices[i] = rewrite(choice)
			}
		case "format":
			if isUnchecked(value) {
				delete(schema, keyword)
			}
		case "description", "example", "examples":
			delete(schema, keyword)
		}
	}
	if schema["nullable"] == true {
		return orNull(schema)
	}
	return schema
}

func orNull(schema any) any {
	return map[string]any{"if": map[string]any{"type": "null"}, "else": schema}
}

func (d *description) compile(raw json.RawMessage) (*jsonschema.Schema, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if schema := d.compiled[string(raw)]; schema != nil {
		return schema, nil
	}
	doc, err := convert(raw)
	if err != nil {
		return nil, err
	}
	url := "github:///inline/" + rand.Text()
	if err := d.compiler.AddResource(url, doc); err != nil {
		return nil, err
	}
	schema, err := d.compiler.Compile(url)
	d.compiled[string(raw)] = schema
	return schema, err
}

// validate checks a JSON text against a schema of the description.
func (d *description) validate(what string, raw json.RawMessage, text []byte) error {
	schema, err := d.compile(raw)
	if err != nil {
		return fmt.Errorf("compile the schema of the %s: %w", what, err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return fmt.Errorf("%s is not JSON: %w", what, err)
	}
	if err := schema.Validate(value); err != nil {
		_, causes, _ := strings.Cut(err.Error(), "\n") // the first line names only the schema's made-up address
		return fmt.Errorf("%s is invalid:\n%s", what, causes)
	}
	return nil
}
