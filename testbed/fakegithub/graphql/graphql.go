// Package graphql answers GraphQL queries from a tree of objects. It knows no
// schema: the schema package checks queries against GitHub's.
package graphql

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// ErrUnserved marks a field that the tree does not have.
var ErrUnserved = errors.New("unknown GraphQL field")

// Object maps field names to scalars, Objects, []Objects or Resolvers. A nil
// Object is null. One that fragments can select has a "__typename".
type Object map[string]any

// Resolver computes a field when it is asked for.
type Resolver func(Args) (any, error)

// Args are a field's arguments.
type Args map[string]any

// Text returns a string argument, or "".
func (a Args) Text(name string) string {
	text, _ := a[name].(string)
	return text
}

// Int returns an integer argument, or 0.
func (a Args) Int(name string) int {
	n, _ := strconv.Atoi(fmt.Sprint(a[name])) // int64 in a query, float64 in its variables
	return n
}

// Input returns a mutation's "input" argument.
func (a Args) Input() Args {
	input, _ := a["input"].(map[string]any)
	return input
}

// Error is an entry of a response's "errors".
type Error struct {
	Type    string `json:"type,omitempty"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Request is the body of a GraphQL request.
type Request struct {
	Query     string
	Variables map[string]any
}

// Response is the body of the answer, whose status is 200 even with errors.
type Response struct {
	Data   any      `json:"data"`
	Errors []*Error `json:"errors,omitempty"`
}

// Execute runs a request against the query or the mutation root. An error is
// returned as well as reported in the response.
func Execute(req Request, query, mutation Object) (Response, error) {
	data, err := execute(req, query, mutation)
	if err == nil {
		return Response{Data: data}, nil
	}
	reported, typed := errors.AsType[*Error](err)
	if !typed {
		reported = &Error{Message: err.Error()}
	}
	return Response{Errors: []*Error{reported}}, err
}

func execute(req Request, query, mutation Object) (any, error) {
	doc, err := parser.ParseQuery(&ast.Source{Input: req.Query})
	if err != nil {
		return nil, err
	}
	if len(doc.Operations) != 1 {
		return nil, errors.New("a request needs exactly one operation")
	}
	operation, root := doc.Operations[0], query
	if operation.Operation == ast.Mutation {
		root = mutation
	}
	return execution{doc.Fragments, req.Variables}.value(root, operation.SelectionSet)
}

type execution struct {
	fragments ast.FragmentDefinitionList
	variables map[string]any
}

func (e execution) value(v any, selections ast.SelectionSet) (_ any, err error) {
	switch v := v.(type) {
	case Object:
		if v == nil {
			return nil, nil
		}
		out := Object{}
		return out, e.collect(out, v, selections)
	case []Object:
		out := make([]any, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			out[i], err = e.value(v[i], selections)
		}
		return out, err
	}
	return v, nil
}

func (e execution) collect(out, object Object, selections ast.SelectionSet) (err error) {
	for _, selection := range selections {
		switch s := selection.(type) {
		case *ast.Field:
			out[s.Alias], err = e.field(object, s)
		case *ast.InlineFragment:
			if s.TypeCondition == object["__typename"] {
				err = e.collect(out, object, s.SelectionSet)
			}
		case *ast.FragmentSpread:
			if f := e.fragments.ForName(s.Name); f != nil && f.TypeCondition == object["__typename"] {
				err = e.collect(out, object, f.SelectionSet)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e execution) field(object Object, field *ast.Field) (_ any, err error) {
	v, served := object[field.Name]
	if !served {
		return nil, fmt.Errorf("%w: %s", ErrUnserved, field.Name)
	}
	if resolve, lazy := v.(Resolver); lazy {
		args := Args{}
		for _, arg := range field.Arguments {
			if args[arg.Name], err = arg.Value.Value(e.variables); err != nil {
				return nil, err
			}
		}
		if v, err = resolve(args); err != nil {
			return nil, err
		}
	}
	return e.value(v, field.SelectionSet)
}

// Connection pages through items with "first" and "after", or takes the "last" few.
func Connection[T any](items []T, object func(T) Object) Resolver {
	return func(args Args) (any, error) {
		size := max(args.Int("first"), args.Int("last"))
		if size < 1 || size > 100 {
			return nil, &Error{Type: "MISSING_PAGINATION_BOUNDARIES", Message: "You must provide a `first` or `last` value from 1 to 100."}
		}
		start := min(max(args.Int("after"), 0), len(items))
		if args.Int("last") > 0 {
			start = max(start, len(items)-size)
		}
		end := min(start+size, len(items))
		var nodes []Object
		for _, item := range items[start:end] {
			nodes = append(nodes, object(item))
		}
		return Object{
			"nodes": nodes, "totalCount": len(items),
			"pageInfo": Object{"hasNextPage": end < len(items), "endCursor": strconv.Itoa(end)},
		}, nil
	}
}
