package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// graphQL runs a query. GraphQL reports its errors under status 200, so they
// are restated as the refusal that REST would have given.
func (c *Client) graphQL(ctx context.Context, api *gh.Client, query string, variables, data any) error {
	request := struct {
		Query     string `json:"query"`
		Variables any    `json:"variables,omitempty"`
	}{query, variables}
	answer := struct {
		Data   any
		Errors []struct{ Type, Message string }
	}{Data: data}
	resp, err := rest.Send(ctx, api, http.MethodPost, c.server.GraphQL.String(), request, &answer)
	if err != nil || len(answer.Errors) == 0 {
		return err
	}
	first := answer.Errors[0]
	switch first.Type {
	case "NOT_FOUND":
		resp.StatusCode = http.StatusNotFound
	case "FORBIDDEN":
		resp.StatusCode = http.StatusForbidden
	case "RATE_LIMITED", "RATE_LIMIT":
		resp.StatusCode = http.StatusTooManyRequests
	case "", "INTERNAL", "SERVICE_UNAVAILABLE": // a timeout has no type
		resp.StatusCode = http.StatusBadGateway
	default:
		resp.StatusCode = http.StatusUnprocessableEntity
	}
	return &gh.ErrorResponse{Response: resp.Response, Message: first.Message}
}
