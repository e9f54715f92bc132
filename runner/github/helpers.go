package github

import (
	"context"
	"unicode/utf8"

	"github.com/sourcegraph/conc/pool"
)

// each converts the items of a list.
func each[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// together makes calls side by side. The first failure ends the others.
func together(ctx context.Context, calls ...func(context.Context) error) error {
	p := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	for _, call := range calls {
		p.Go(call)
	}
	return p.Wait()
}

// optional returns nil for a zero value, which go-github then leaves out.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// clip cuts text to a number of characters.
func clip(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
