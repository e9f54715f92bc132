package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/moltenhub-app/moltenhub/runner/database/clause"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
)

// Origin is where a delivery's event happened, and who caused it.
type Origin struct {
	Repo       int64  `json:"repository_id,omitempty"`
	Repository string `json:"repository,omitempty"`
	Number     int64  `json:"number,omitempty"`   // of an issue or a pull request
	Activity   string `json:"activity,omitempty"` // the payload's action, such as "created"
	Sender     string `json:"sender,omitempty"`
}

// originOf reads a payload's origin, in one pass. It keeps no hold on the payload.
func originOf(payload []byte) (o Origin) {
	name := func(field gjson.Result) string { return strings.Clone(markdown.Cut(field.Str, 200)) }
	text := unsafe.String(unsafe.SliceData(payload), len(payload)) //nolint:gosec // spares a copy of every payload, and name clones what is kept
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "action":
			o.Activity = name(value)
		case "issue", "pull_request":
			o.Number = value.Get("number").Int()
		case "repository":
			o.Repo, o.Repository = value.Get("id").Int(), name(value.Get("full_name"))
		case "sender":
			o.Sender = name(value.Get("login"))
		}
		return true
	})
	return o
}

func (o Origin) document() string {
	document, _ := json.Marshal(o) // numbers and strings cannot fail
	return string(document)
}

// Listing asks for a page of deliveries. Every field that is set must match.
type Listing struct {
	Repos []int64 // in order; nil for any
	State State
	// After is the last delivery of the page before.
	After Position
	Limit int
}

// Position is a place in the list of deliveries.
type Position struct {
	GUID     string
	Received int64 // Unix microseconds
}

// Position returns the delivery's place in the list.
func (d Delivery) Position() Position { return Position{d.GUID, d.ReceivedAt.UnixMicro()} }

func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Received, other.Received), cmp.Compare(p.GUID, other.GUID))
}

// List returns stored deliveries and those that this process noted lately, newest first.
func (in *Inbox) List(ctx context.Context, l Listing) ([]Delivery, error) {
	var where clause.Where
	where.Among("repo", l.Repos)
	if l.State != "" {
		where.Add("state = ?", string(l.State))
	}
	if after := l.After; after.GUID != "" {
		where.Add("received_at <= ? AND (received_at < ? OR guid < ?)", after.Received, after.Received, after.GUID)
	}
	stored, err := in.stored(ctx, where, l.Limit)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(stored, in.noted.matching(l))
	slices.SortFunc(all, func(a, b Delivery) int { return b.Position().compare(a.Position()) })
	return all[:min(len(all), l.Limit)], nil
}

// Backlog counts the deliveries that wait to be handled.
func (in *Inbox) Backlog(ctx context.Context) (pending int64, err error) {
	if err := in.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM deliveries WHERE state = 'pending'`).Scan(&pending); err != nil {
		return 0, fmt.Errorf("count deliveries: %w", err)
	}
	return pending, nil
}

func (in *Inbox) stored(ctx context.Context, where clause.Where, limit int) ([]Delivery, error) {
	rows, err := in.db.QueryContext(ctx, fmt.Sprintf(`
		SELECT guid, event, received_at, origin, state, action, reason, task_id FROM deliveries
		WHERE %s ORDER BY received_at DESC, guid DESC LIMIT %d`, where, limit), where.Args...)
	if err != nil {
		return nil, fmt.Errorf("read deliveries: %w", err)
	}
	defer rows.Close()
	var all []Delivery
	for rows.Next() {
		var (
			d        Delivery
			received int64
			origin   []byte
		)
		if err := rows.Scan(&d.GUID, &d.Event, &received, &origin, &d.State, &d.Action, &d.Reason, &d.TaskID); err != nil {
			return nil, fmt.Errorf("read deliveries: %w", err)
		}
		if err := json.Unmarshal(origin, &d.Origin); err != nil {
			return nil, fmt.Errorf("decode delivery: %w", err)
		}
		d.ReceivedAt = time.UnixMicro(received)
		all = append(all, d)
	}
	return all, rows.Err()
}

// Find returns a delivery that was stored, or that this process noted lately.
func (in *Inbox) Find(ctx context.Context, guid string) (Delivery, error) {
	if !ValidName(guid) {
		return Delivery{}, ErrNotFound
	}
	var where clause.Where
	where.Add("guid = ?", guid)
	stored, err := in.stored(ctx, where, 1)
	switch {
	case err != nil:
		return Delivery{}, err
	case len(stored) == 0:
		return in.noted.find(guid)
	}
	return stored[0], nil
}

func (r *ring) matching(l Listing) (found []Delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for age := 1; age <= ringSize && len(found) < l.Limit; age++ {
		d := &r.entries[(r.next-age+ringSize)%ringSize]
		_, among := slices.BinarySearch(l.Repos, d.Repo)
		if d.GUID != "" && (l.Repos == nil || among) && (l.State == "" || l.State == d.State) &&
			(l.After.GUID == "" || d.Position().compare(l.After) < 0) {
			found = append(found, *d)
		}
	}
	return found
}
