package transport

import (
	"context"
	"net/http"
)

type fenceKey struct{}

// Fenced returns a context in which no write is sent unless check passes just
// before. A worker that has been replaced while it was frozen thus completes
// at most the write that it had in flight.
func Fenced(ctx context.Context, check func(context.Context) error) context.Context {
	return context.WithValue(ctx, fenceKey{}, check)
}

// Unfenced is for undoing what a replaced worker did. It never ends.
func Unfenced(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), fenceKey{}, nil)
}

// fenced holds requests to their context's check.
type fenced struct{ next http.RoundTripper }

func (f fenced) RoundTrip(req *http.Request) (*http.Response, error) {
	check, ok := req.Context().Value(fenceKey{}).(func(context.Context) error)
	if ok && req.Method != http.MethodGet {
		if err := check(req.Context()); err != nil {
			if req.Body != nil {
				req.Body.Close()
			}
			return nil, err
		}
	}
	return f.next.RoundTrip(req)
}
