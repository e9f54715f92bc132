package github

import gh "github.com/google/go-github/v66/github"

// each converts the items of a list.
func each[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// optional returns nil for a zero value, which go-github then leaves out.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func isBot(user *gh.User) bool { return user.GetType() == "Bot" }
