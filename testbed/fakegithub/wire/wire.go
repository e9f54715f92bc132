// Package wire holds the JSON shapes that GitHub sends.
//
// They are not go-github's types, for two reasons: those leave out the nulls
// that GitHub's descriptions require, and a fake that shared its client's
// types would share its mistakes.
package wire

import (
	"encoding/json"
	"time"
)

// Null is a field that GitHub always sends and the fake never fills.
type Null = *struct{}

// Text is a string that GitHub sends as null when it is empty.
type Text string

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}

// Error is the body of a refusal. Errors holds strings or FieldErrors, depending on the endpoint.
type Error struct {
	Message          string `json:"message"`
	Errors           []any  `json:"errors,omitzero"`
	DocumentationURL string `json:"documentation_url"`
	Status           string `json:"status"`
}

// FieldError says which part of a request was refused.
type FieldError struct {
	Resource string `json:"resource"`
	Code     string `json:"code"`
	Field    string `json:"field,omitzero"`
	Message  string `json:"message,omitzero"`
}

// Link is an entry of a "_links" object.
type Link struct {
	Href string `json:"href"`
}

// Node identifies a resource in both of GitHub's APIs.
type Node struct {
	ID     int64  `json:"id"`
	NodeID string `json:"node_id"`
}

// Times says when a resource was made and last changed.
type Times struct {
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}
