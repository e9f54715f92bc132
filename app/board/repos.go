package board

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// Repos returns a page of the App's repositories, by name. The query may hold
// name, which is a part of one, limit and after.
func (b *Board) Repos(ctx context.Context, query url.Values) (page Page[fleet.Repo], err error) {
	size, err := Number(query, "limit", 50, 1, maxPage)
	if err != nil {
		return page, err
	}
	page.Items, err = b.fleet.Search(ctx, fleet.Search{
		Repos: auth.ViewerOf(ctx).Repos(), Text: strings.TrimSpace(query.Get("name")), After: query.Get("after"), Limit: int(size) + 1,
	})
	if len(page.Items) > int(size) {
		page.Items, page.Next = page.Items[:size], page.Items[size-1].FullName()
	}
	return page, err
}

// Repo is a repository that the viewer may see.
type Repo struct {
	fleet.Repo
	board *Board
}

// Repo returns the repository with an ID.
func (b *Board) Repo(ctx context.Context, id string) (Repo, error) {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil || !auth.ViewerOf(ctx).CanRead(number) {
		return Repo{}, auth.ErrNotFound
	}
	repo, err := b.fleet.Find(ctx, number)
	if errors.Is(err, fleet.ErrNotFound) {
		return Repo{}, auth.ErrNotFound
	}
	return Repo{repo, b}, err
}

// Settings reads the repository's effective settings from GitHub. Only the admin
// sees the values under env: they may be the operator's, or come from a
// repository that the viewer cannot read.
func (r Repo) Settings(ctx context.Context) (settings.Settings, error) {
	effective, err := r.board.runner.Settings(ctx, r.Repo.Repo)
	if !auth.ViewerOf(ctx).Admin {
		hidden := map[string]string{}
		for name := range effective.Env {
			hidden[name] = "(hidden)"
		}
		effective.Env = hidden
	}
	return effective, err
}
