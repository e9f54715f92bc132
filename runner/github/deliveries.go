package github

import (
	"context"
	"iter"
	"net/http"
	"time"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Attempt is an entry of the App's delivery log. The attempts at one delivery
// share its GUID.
type Attempt struct {
	ID                  int64
	GUID, Event, Action string
	At                  time.Time
	Answered            bool   // with a 2xx status
	Outcome             string // in GitHub's words
}

// Attempts yields the delivery log, newest first, and reads only as many pages
// as are asked for. An error is the last thing yielded.
func (c *Client) Attempts(ctx context.Context) iter.Seq2[Attempt, error] {
	return func(yield func(Attempt, error) bool) {
		page := gh.ListCursorOptions{PerPage: rest.PageSize}
		for {
			entries, err := rest.Call(ctx, c.self, "read the App's delivery log", func(api *gh.Client) ([]*gh.HookDelivery, error) {
				// GitHub's own filter for failures may leave out those that got no answer.
				entries, resp, err := api.Apps.ListHookDeliveries(ctx, &page)
				if err == nil {
					page.Cursor = resp.Cursor
				}
				return entries, err
			})
			if err != nil {
				yield(Attempt{}, err)
				return
			}
			for _, e := range entries {
				if !yield(Attempt{e.GetID(), e.GetGUID(), e.GetEvent(), e.GetAction(), e.GetDeliveredAt().Time, e.GetStatusCode()/100 == 2, e.GetStatus()}, nil) {
					return
				}
			}
			if page.Cursor == "" {
				return
			}
		}
	}
}

// Payload returns what an attempt carried, or nil if GitHub no longer has it.
func (c *Client) Payload(ctx context.Context, attempt int64) ([]byte, error) {
	return rest.Call(ctx, c.self, "read a missed delivery", func(api *gh.Client) ([]byte, error) {
		delivery, _, err := api.Apps.GetHookDelivery(ctx, attempt)
		return delivery.GetRequest().GetRawPayload(), rest.Allow(err, http.StatusNotFound)
	})
}
