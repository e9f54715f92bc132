package rest

import (
	"context"

	gh "github.com/google/go-github/v66/github"
)

// The bounds of a list.
const (
	PageSize = 100
	MaxPages = 100
)

// Send makes a request that go-github has no fitting method for.
func Send(ctx context.Context, api *gh.Client, method, path string, body, result any) (*gh.Response, error) {
	req, err := api.NewRequest(method, path, body)
	if err != nil {
		return nil, err
	}
	return api.Do(ctx, req, result)
}

// All reads every page of a list.
func All[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var items []T
	page := gh.ListOptions{PerPage: PageSize}
	for range MaxPages {
		more, resp, err := list(page)
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
		if page.Page = resp.NextPage; page.Page == 0 {
			return items, nil
		}
	}
	return nil, ErrTooMany
}
