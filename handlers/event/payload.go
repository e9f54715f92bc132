package event

import (
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The types of this package's payloads hold only the fields that are used, so
// that a change to any other cannot make a delivery unreadable.

// envelope is what all events have in common.
type envelope struct {
	Action       string  `json:"action"`
	Sender       Account `json:"sender"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`
	Repository struct {
		ID            int64   `json:"id"`
		Name          string  `json:"name"`
		Owner         Account `json:"owner"`
		DefaultBranch string  `json:"default_branch"`
		Private       bool    `json:"private"`
	} `json:"repository"`
}

func (e envelope) repo() task.Repo {
	r := e.Repository
	return task.Repo{
		ID: r.ID, Installation: e.Installation.ID, Owner: r.Owner.Login, Name: r.Name,
		DefaultBranch: r.DefaultBranch, Private: r.Private,
	}
}

// order starts a decision for something that the sender did in a conversation.
// act must tell it from everything else done in the repository, and be the same
// in every delivery that tells of it.
func (e envelope) order(action Action, reason string, subject task.Subject, act string, at time.Time) Decision {
	return Decision{
		Action: action, Reason: reason, Repo: e.repo(), Sender: e.Sender, Subject: subject,
		Order: task.Order{
			Key: fmt.Sprintf("github/%d/%s", e.Repository.ID, act), Requester: e.Sender.Login, At: at,
			Place: task.Place{Number: subject.Number},
		},
	}
}

// news returns the signal that something happened to an issue or a pull request.
func (e envelope) news(kind task.SignalKind, number int) task.Signal {
	return task.Signal{Repo: e.Repository.ID, Kind: kind, Number: number}
}

// Account is a person, a bot or an organisation.
type Account struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

// IsBot reports whether the account is an App's.
func (a Account) IsBot() bool { return a.Type == "Bot" || strings.HasSuffix(a.Login, "[bot]") }

// topic is an issue or a pull request.
type topic struct {
	Number    int       `json:"number"`
	Title     string    `json:"title"`
	Body      string    `json:"body"`
	User      Account   `json:"user"`
	State     string    `json:"state"`
	UpdatedAt time.Time `json:"updated_at"`
}

func (t topic) isClosed() bool { return t.State == "closed" }

// act names something done to the topic that has no id of its own, such as
// adding a label. Doing it again in a later second moves the topic's time.
func (t topic) act(what string) string {
	return fmt.Sprintf("%d/%s/%d", t.Number, what, t.UpdatedAt.Unix())
}

func (t topic) asSubject(isPull bool) task.Subject {
	return task.Subject{Number: t.Number, IsPull: isPull, Title: t.Title, Body: t.Body, Author: t.User.Login}
}

type issue struct {
	topic
	Pull *struct{} `json:"pull_request"`
}

func (i issue) subject() task.Subject { return i.asSubject(i.Pull != nil) }

type pull struct {
	topic
	Draft  bool `json:"draft"`
	Merged bool `json:"merged"`
}

func (p pull) subject() task.Subject { return p.asSubject(true) }

type comment struct {
	ID        int64     `json:"id"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"created_at"`
}

type label struct {
	Name string `json:"name"`
}
