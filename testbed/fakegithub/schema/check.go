package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

type exchange struct {
	operation    string
	query        url.Values
	body, answer []byte
	status       int
}

func (e exchange) check() []error {
	d, err := restDescription()
	if err != nil {
		return []error{err}
	}
	method, path, _ := strings.Cut(e.operation, " ")
	op, err := decodeOperation(d.Paths[path][strings.ToLower(method)])
	if err != nil {
		return []error{err}
	}
	return []error{e.checkParameters(d, op), e.checkBody(d, op), e.checkAnswer(d, op)}
}

func (e exchange) checkParameters(d *description, op operation) error {
	schemas := map[string]json.RawMessage{}
	for _, p := range op.Parameters {
		p, err := follow(p, d.Components.Parameters)
		if err != nil {
			return err
		}
		if p.In == "query" {
			schemas[p.Name] = p.Schema
		}
	}
	for name := range e.query {
		if schemas[name] == nil {
			return fmt.Errorf("unknown query parameter %q", name)
		}
		// A query has no types: the value may stand for a string, or for a number or boolean.
		value, what := e.query.Get(name), "query parameter "+name
		quoted, _ := json.Marshal(value)
		if err := d.validate(what, schemas[name], quoted); err != nil && d.validate(what, schemas[name], []byte(value)) != nil {
			return err
		}
	}
	return nil
}

func (e exchange) checkBody(d *description, op operation) error {
	switch empty := len(e.body) == 0; {
	case op.RequestBody == nil && !empty:
		return errors.New("the operation takes no request body")
	case op.RequestBody == nil, empty && !op.RequestBody.Required, e.isReply(), e.isLabelList():
		return nil
	}
	return d.validate("request", op.RequestBody.bodySchema(), e.body)
}

func (e exchange) checkAnswer(d *description, op operation) error {
	response, listed := op.Responses[strconv.Itoa(e.status)]
	if !listed {
		if e.status < http.StatusBadRequest {
			return fmt.Errorf("the operation never answers %d", e.status)
		}
		return d.validate("response", json.RawMessage(anyRefusal), e.answer)
	}
	response, err := follow(response, d.Components.Responses)
	if err != nil || response.bodySchema() == nil {
		return err
	}
	return d.validate("response", response.bodySchema(), e.answer)
}

func checkWebhook(event, action string, payload []byte) error {
	d, err := webhookDescription()
	if err != nil {
		return err
	}
	name := strings.ReplaceAll(strings.TrimSuffix(event+"_"+action, "_"), "_", "-")
	op, err := decodeOperation(d.Webhooks[name]["post"])
	if err != nil {
		return err
	}
	return d.validate("payload", op.RequestBody.bodySchema(), payload)
}

var graphQLSchema = sync.OnceValues(func() (*ast.Schema, error) {
	text, err := read("graphql-schema/schema.graphql")
	if err != nil {
		return nil, err
	}
	doc, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Name: "schema.graphql", Input: string(text)})
	if err != nil {
		return nil, err
	}
	undeprecate(doc)
	return validator.ValidateSchemaDocument(doc)
})

func checkQuery(body []byte) error {
	schema, err := graphQLSchema()
	if err != nil {
		return err
	}
	var req struct {
		Query     string
		Variables map[string]any
	}
	if err := json.Unmarshal(body, &req); err != nil {
		return fmt.Errorf("request is not JSON: %w", err)
	}
	doc, errs := gqlparser.LoadQueryWithRules(schema, req.Query, nil)
	if errs != nil {
		return errs
	}
	for _, op := range doc.Operations {
		if _, err := validator.VariableValues(schema, op, req.Variables); err != nil {
			return err
		}
	}
	return nil
}
