package auth

import (
	"context"
	"maps"
	"slices"
)

// Viewer is whoever made a request. The zero Viewer may see nothing.
type Viewer struct {
	Admin bool
	Login string // of a person

	rights map[int64]bool // as in store.Session
	// again identifies the viewer anew. It is nil for a bearer of the token.
	again func(context.Context) (Viewer, error)
}

type viewerKey struct{}

// ViewerOf returns the viewer of the request that ctx belongs to.
func ViewerOf(ctx context.Context) Viewer {
	viewer, _ := ctx.Value(viewerKey{}).(Viewer)
	return viewer
}

// Renew returns ctx with the viewer's rights as they are now, or an error if
// their session is over. A stream calls it before all that it sends.
func Renew(ctx context.Context) (context.Context, error) {
	viewer := ViewerOf(ctx)
	if viewer.again == nil {
		return ctx, nil
	}
	viewer, err := viewer.again(ctx)
	return context.WithValue(ctx, viewerKey{}, viewer), err
}

// Name returns what to call the viewer.
func (v Viewer) Name() string {
	if v.Admin {
		return "the admin"
	}
	return v.Login
}

// CanRead reports whether the viewer may see what belongs to a repository.
// What belongs to none, which is repository 0, is for the admin alone.
func (v Viewer) CanRead(repo int64) bool {
	_, listed := v.rights[repo]
	return v.Admin || listed
}

// CanWrite reports whether the viewer may act in a repository.
func (v Viewer) CanWrite(repo int64) bool { return v.Admin || v.rights[repo] }

// Repos returns the repositories that a person can read, in order, and never
// nil. For the admin, whom nothing limits, it returns nil.
func (v Viewer) Repos() []int64 {
	if v.Admin {
		return nil
	}
	repos := slices.AppendSeq(make([]int64, 0, len(v.rights)), maps.Keys(v.rights))
	slices.Sort(repos)
	return repos
}
