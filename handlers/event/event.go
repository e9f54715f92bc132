// Package event reads GitHub's webhooks, with one file for each event. It does
// no input or output.
//
// [Screen] runs before a delivery is answered. It looks at a few fields without
// decoding the payload, and drops the many deliveries that cannot matter.
// [Decide] says what one of the rest asks for. If that is an order,
// [Decision.Objection] weighs it against the App and the settings.
package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// reader is how one kind of webhook is read.
type reader struct {
	// screen runs on the request path, and decide sees only what it kept.
	screen func(action string, p payload) Screening
	decide func(payload) (Decision, error)
}

var events = map[string]reader{
	"issue_comment":               {screenIssueComment, decoded(decideIssueComment)},
	"issues":                      {screenIssue, decoded(decideIssue)},
	"pull_request":                {screenPull, decoded(decidePull)},
	"pull_request_review":         {screenReview, decoded(decideReview)},
	"pull_request_review_comment": {screenReviewComment, decoded(decideReviewComment)},
	"check_run":                   {screenCheckRun, decoded(decideCheckRun)},
	"check_suite":                 {screenCheckSuite, decoded(decideCheckSuite)},
	"status":                      {screenStatus, decoded(decideStatus)},
	"installation":                {screenInstallation, decoded(decideInstallation)},
	"installation_repositories":   {screenInstallation, decoded(decideRepositories)},
	"repository":                  {screenRepository, decoded(decideRepository)},
}

// Names returns the events that can matter.
func Names() []string { return slices.Sorted(maps.Keys(events)) }

// Unused is the reason to ignore an event that is not among the [Names].
const Unused = "the App has no use for this event"

var errNotJSON = errors.New("the payload is not a JSON object")

// payload is a delivery's JSON. Looking up a field is many times cheaper than
// decoding it all.
type payload []byte

func (p payload) get(path string) gjson.Result { return gjson.GetBytes(p, path) }

func (p payload) valid() bool { return json.Valid(p) && gjson.ParseBytes(p).IsObject() }

// Screening says whether a delivery may matter.
type Screening struct {
	Dropped string // why it cannot
	Stream  string // else, with which others it stays in order
	Urgent  bool   // it may end work
	// With a Head, it matters only if a task watches that commit of Repo.
	Repo int64
	Head string
}

func drop(reason string) Screening { return Screening{Dropped: reason} }

func dropAction(action string) Screening {
	return drop(fmt.Sprintf("the action %.40q asks for nothing", action))
}

// keep puts a delivery in the stream of the issue or pull request whose number
// is at the given path.
func (p payload) keep(number string) Screening {
	return Screening{Stream: fmt.Sprintf("%d#%d", p.get("repository.id").Int(), p.get(number).Int())}
}

// urgentIf marks a delivery that may end work.
func (s Screening) urgentIf(ends bool) Screening {
	s.Urgent = ends
	return s
}

// keepIfWatched is for news about the commit at the given path.
func (p payload) keepIfWatched(head string) Screening {
	s := Screening{Repo: p.get("repository.id").Int(), Head: p.get(head).Str}
	if s.Head == "" {
		return drop("the event names no commit")
	}
	s.Stream = fmt.Sprintf("%d@%.64q", s.Repo, s.Head)
	return s
}

// Screen says whether a delivery may matter.
func Screen(name string, body []byte) (Screening, error) {
	p := payload(body)
	e, known := events[name]
	if !known {
		return drop(Unused), nil
	}
	action := p.get("action")
	if !action.Exists() && !p.valid() {
		return Screening{}, errNotJSON
	}
	return e.screen(action.Str, p), nil
}

// Decide works out what a delivery asks for, from its payload alone.
func Decide(name string, body []byte) (Decision, error) {
	verdict, err := Screen(name, body)
	if err != nil || verdict.Dropped != "" {
		return ignore(verdict.Dropped), err
	}
	return events[name].decide(body)
}

func decoded[E any](decide func(*E) Decision) func(payload) (Decision, error) {
	return func(p payload) (Decision, error) {
		var e E
		if err := json.Unmarshal(p, &e); err != nil {
			return Decision{}, fmt.Errorf("decode the payload: %w", err)
		}
		return decide(&e), nil
	}
}
