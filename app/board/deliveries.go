package board

import (
	"context"
	"errors"
	"net/url"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
)

// States returns what deliveries can be filtered by.
func States() []inbox.State {
	return []inbox.State{inbox.Pending, inbox.Done, inbox.Ignored, inbox.Failed}
}

// Deliveries returns a page of deliveries, newest first. The query may hold
// repository, state, limit and after.
func (b *Board) Deliveries(ctx context.Context, query url.Values) (page Page[inbox.Delivery], err error) {
	var (
		listing inbox.Listing
		size    int
	)
	if size, listing.After.Received, listing.After.GUID, err = paging(query, 50); err != nil {
		return page, err
	}
	if listing.State, err = choice(query, "state", States()); err != nil {
		return page, err
	}
	if listing.Repos, err = b.scope(ctx, query.Get("repository")); err != nil {
		return page, err
	}
	listing.Limit = size + 1
	if page.Items, err = b.inbox.List(ctx, listing); len(page.Items) > size {
		last := page.Items[size-1].Position()
		page.Items, page.Next = page.Items[:size], cursor(last.Received, last.GUID)
	}
	return page, err
}

// Delivery returns one delivery.
func (b *Board) Delivery(ctx context.Context, guid string) (inbox.Delivery, error) {
	delivery, err := b.inbox.Find(ctx, guid)
	if errors.Is(err, inbox.ErrNotFound) || err == nil && !auth.ViewerOf(ctx).CanRead(delivery.Repo) {
		return inbox.Delivery{}, auth.ErrNotFound
	}
	return delivery, err
}
