package schema

import (
	"encoding/json"

	"github.com/vektah/gqlparser/v2/ast"
)

// This file lists every place where GitHub's descriptions are overruled.

// anyRefusal stands in for refusals that an operation does not list. Few list
// 401, 403 and 404, although all can give them.
const anyRefusal = `{"type": "object", "required": ["message", "documentation_url"]}`

// isUnchecked reports whether the validator refuses values of a format that
// GitHub sends: "{/name}" in a template, and "[bot]" in an address.
func isUnchecked(format any) bool { return format == "uri-template" || format == "email" }

// isLabelList reports whether the request adds labels as a bare array, which
// GitHub's text allows and go-github sends, but the schema leaves out.
func (e exchange) isLabelList() bool {
	var names []string
	return e.operation == "POST /repos/{owner}/{repo}/issues/{issue_number}/labels" &&
		json.Unmarshal(e.body, &names) == nil && len(names) > 0
}

// isReply reports whether the request replies to a review comment. The schema
// requires a commit and a path, which its own text says a reply does without.
func (e exchange) isReply() bool {
	var in struct {
		Body      string
		InReplyTo int64 `json:"in_reply_to"`
	}
	return e.operation == "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments" &&
		json.Unmarshal(e.body, &in) == nil && in.Body != "" && in.InReplyTo != 0
}

// amend corrects a named schema.
func amend(name string, schema any) {
	object, _ := schema.(map[string]any)
	properties, _ := object["properties"].(map[string]any)
	switch name {
	case "pull-request-review-comment":
		// GitHub sends null for these on an outdated comment.
		properties["line"], properties["position"] = orNull(properties["line"]), orNull(properties["position"])
	case "installation":
		// The account is a user or an enterprise; the REST description demands both at once.
		properties["account"] = map[string]any{"$ref": schemaURL + "simple-user"}
	}
}

// undeprecate drops the directives on fields. GitHub deprecates fields whose
// interface does not, which makes its schema invalid.
func undeprecate(doc *ast.SchemaDocument) {
	for _, definition := range doc.Definitions {
		for _, field := range definition.Fields {
			field.Directives = nil
		}
	}
}
