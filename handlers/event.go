package handlers

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// event is how one kind of webhook is read.
type event struct {
	// screen runs on the request path, and decide sees only what it kept.
	screen func(action string, p payload) screening
	decide func(payload) (decision, error)
}

var events = map[string]event{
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

const unusedEvent = "the App has no use for this event"

var errNotJSON = errors.New("the payload is not a JSON object")

// payload is a delivery's JSON. Looking up a field is many times cheaper than
// decoding it all.
type payload []byte

func (p payload) get(path string) gjson.Result { return gjson.GetBytes(p, path) }

func (p payload) valid() bool { return json.Valid(p) && gjson.ParseBytes(p).IsObject() }

// screening says whether a delivery may matter.
type screening struct {
	dropped string // why it cannot
	stream  string // else, with which others it stays in order
	urgent  bool   // it may end work
	// With a head, it matters only if a task watches that commit of repo.
	repo int64
	head string
}

func drop(reason string) screening { return screening{dropped: reason} }

func dropAction(action string) screening {
	return drop(fmt.Sprintf("the action %.40q asks for nothing", action))
}

// keep puts a delivery in the stream of the issue or pull request whose number
// is at the given path.
func (p payload) keep(number string) screening {
	return screening{stream: fmt.Sprintf("%d#%d", p.get("repository.id").Int(), p.get(number).Int())}
}

// urgentIf marks a delivery that may end work.
func (s screening) urgentIf(ends bool) screening {
	s.urgent = ends
	return s
}

// keepIfWatched is for news about the commit at the given path.
func (p payload) keepIfWatched(head string) screening {
	s := screening{repo: p.get("repository.id").Int(), head: p.get(head).Str}
	if s.head == "" {
		return drop("the event names no commit")
	}
	s.stream = fmt.Sprintf("%d@%.64q", s.repo, s.head)
	return s
}

func screen(name string, p payload) (screening, error) {
	e, known := events[name]
	if !known {
		return drop(unusedEvent), nil
	}
	action := p.get("action")
	if !action.Exists() && !p.valid() {
		return screening{}, errNotJSON
	}
	return e.screen(action.Str, p), nil
}

// decide works out what a delivery asks for, from its payload alone.
func decide(name string, p payload) (decision, error) {
	verdict, err := screen(name, p)
	if err != nil || verdict.dropped != "" {
		return ignore(verdict.dropped), err
	}
	return events[name].decide(p)
}

func decoded[E any](decide func(*E) decision) func(payload) (decision, error) {
	return func(p payload) (decision, error) {
		var e E
		if err := json.Unmarshal(p, &e); err != nil {
			return decision{}, fmt.Errorf("decode the payload: %w", err)
		}
		return decide(&e), nil
	}
}
