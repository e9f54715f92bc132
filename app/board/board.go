// Package board is the server's state as one viewer may see and change it.
//
// The dashboard and the API read and act through a Board and have no other way
// to the store, so the rule that keeps repositories apart is written once: a
// person sees a task only if they can read all of its repositories, and acts on
// it only if they can write to all of them. The viewer comes from the context.
// What they may not see is auth.ErrNotFound, exactly like what does not exist.
package board

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner"
	"github.com/moltenhub-app/moltenhub/runner/clock"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

const (
	maxPage = 100
	// settle is the least time between two looks, however busy the store is.
	settle = 250 * time.Millisecond
)

// Board shows the server's state.
type Board struct {
	store  *store.Store
	runner *runner.Runner
	inbox  *inbox.Inbox
	fleet  *fleet.Fleet
}

// New returns a Board.
func New(store *store.Store, runner *runner.Runner, inbox *inbox.Inbox, fleet *fleet.Fleet) *Board {
	return &Board{store: store, runner: runner, inbox: inbox, fleet: fleet}
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T
	// Next is the parameter "after" that leads to the next page, if there is one.
	Next string
}

// Watch calls see now and whenever there may be news, until it fails or the
// viewer's session ends. Its context has the viewer's rights of the moment.
func (b *Board) Watch(ctx context.Context, see func(context.Context) error) error {
	const unannounced = 2 * time.Second // such as other nodes' writes
	for {
		changed := b.store.Changed()
		renewed, err := auth.Renew(ctx)
		if err != nil {
			return err
		}
		if err := see(renewed); err != nil {
			return err
		}
		// Resting first lets news after a quiet time be shown at once.
		if err := clock.Sleep(ctx, 2*settle); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(unannounced):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// scope returns the repositories that a list may draw on: those that the viewer
// can read, narrowed to the named one. Nil means all.
func (b *Board) scope(ctx context.Context, name string) ([]int64, error) {
	viewer := auth.ViewerOf(ctx)
	if name = strings.TrimSpace(name); name == "" {
		return viewer.Repos(), nil
	}
	repo, err := b.fleet.Named(ctx, name)
	if errors.Is(err, fleet.ErrNotFound) || !viewer.CanRead(repo.ID) {
		return []int64{}, nil
	}
	return []int64{repo.ID}, err
}

func invalid(format string, args ...any) error {
	return auth.Refuse(http.StatusBadRequest, format, args...)
}

// choice reads a parameter that is absent or one of a few words.
func choice[T ~string](query url.Values, name string, words []T) (T, error) {
	word := T(strings.ToLower(query.Get(name)))
	if word != "" && !slices.Contains(words, word) {
		return "", invalid("%s must be one of %v.", name, words)
	}
	return word, nil
}

// Number reads a parameter that is absent or a whole number within bounds.
func Number(query url.Values, name string, usual, least, most int64) (int64, error) {
	if query.Get(name) == "" {
		return usual, nil
	}
	n, err := strconv.ParseInt(query.Get(name), 10, 64)
	if err != nil || n < least || n > most {
		return 0, invalid("%s must be a whole number from %d to %d.", name, least, most)
	}
	return n, nil
}

// paging reads "limit" and "after". A cursor is the time and the name of a
// page's last item.
func paging(query url.Values, usual int) (limit int, at int64, name string, err error) {
	size, err := Number(query, "limit", int64(usual), 1, maxPage)
	if err != nil || query.Get("after") == "" {
		return int(size), 0, "", err
	}
	digits, name, _ := strings.Cut(query.Get("after"), "-")
	if at, err = strconv.ParseInt(digits, 10, 64); err != nil || !inbox.ValidName(name) {
		return 0, 0, "", invalid("after must be what the page before gave as next.")
	}
	return int(size), at, name, nil
}

func cursor(at int64, name string) string { return strconv.FormatInt(at, 10) + "-" + name }
