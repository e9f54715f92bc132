package handlers

import (
	"context"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/handlers/event"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
)

// worthFetching are the events that can carry an order, or end or redirect a
// task. The rest only tell of CI, which a waiting task polls for anyway.
var worthFetching = map[string][]string{
	"issue_comment":               {"created"},
	"issues":                      {"labeled", "closed"},
	"pull_request":                {"labeled", "edited", "opened", "ready_for_review", "review_requested", "synchronize", "closed"},
	"pull_request_review":         {"submitted", "dismissed"},
	"pull_request_review_comment": {"created"},
	"check_run":                   {"rerequested", "requested_action"},
	"check_suite":                 {"rerequested"},
}

// Missed is the way in for deliveries that never reached the hook.
type Missed struct{ door intake }

// Missed returns the way in for deliveries that were read from GitHub's log.
func (h *Handlers) Missed(queue inbox.Waker) Missed { return Missed{intake{h, queue}} }

// Wants reports whether the payload of such an event is worth a request.
func (Missed) Wants(name, action string) bool { return slices.Contains(worthFetching[name], action) }

// Find returns what became of a delivery.
func (m Missed) Find(ctx context.Context, guid string) (inbox.Delivery, error) {
	return m.door.inbox.Find(ctx, guid)
}

// Take screens and stores a delivery, as the hook would have.
func (m Missed) Take(ctx context.Context, name, guid string, payload []byte) error {
	verdict, err := event.Screen(name, payload)
	if err != nil {
		verdict.Dropped = err.Error()
	}
	_, err = m.door.take(ctx, verdict, inbox.Message{GUID: guid, Event: name, Payload: payload, ReceivedAt: time.Now()})
	return err
}
