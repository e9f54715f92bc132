package schema

import "encoding/json"

// This file lists every place where GitHub's descriptions are overruled.

// anyRefusal stands in for refusals that an operation does not list. Few list
// 401, 403 and 404, although all can give them.
const anyRefusal = `{"type": "object", "required": ["message", "documentation_url"]}`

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
	// GitHub sends null for these on an outdated comment.
	if name == "pull-request-review-comment" {
		properties := schema.(map[string]any)["properties"].(map[string]any)
		for _, field := range []string{"line", "position"} {
			properties[field] = orNull(properties[field])
		}
	}
}
