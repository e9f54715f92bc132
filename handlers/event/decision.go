package event

import (
	"strings"

	"github.com/moltenhub-app/moltenhub/handlers/command"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Action is what a delivery asks for.
type Action string

// The actions that need nobody's authority.
const (
	Ignore Action = "ignore"
	Wake   Action = "wake" // tell the tasks that it concerns
	Sync   Action = "sync" // follow a change in what the App can reach
)

// The actions that a person orders.
const (
	Change = Action(command.Change)
	Review = Action(command.Review)
	Plan   = Action(command.Plan)
	Ask    = Action(command.Ask)
	Task   = Action(command.Task)
	Stop   = Action(command.Stop)
	Retry  = Action(command.Retry)
	Status = Action(command.Status)
	Help   = Action(command.Help)

	Release = Action(command.Release)
)

// Decision is what a payload asks for, before anyone is authorised.
type Decision struct {
	Action Action
	Reason string

	// Signal is sent whoever the sender is, since it is only a cue.
	Signal task.Signal
	// CheckApp is the App whose check the signal is about, if it is about one.
	CheckApp int64
	// Lost are the tasks whose repository is out of reach. They are told the reason.
	Lost []task.Selector
	// Changed is the repository, or only the installation, to read again from GitHub.
	Changed task.Repo

	// The rest belongs to orders.
	Repo    task.Repo
	Sender  Account
	Subject task.Subject
	Order   task.Order
	Level   string
	// provided is what else must hold. It is nil for a plain command.
	provided condition
	// Eyes is what gets the reaction, if anything does.
	Eyes github.Reactable
	// Clicked is the App's check, when the order is a click on it.
	Clicked *Click
	// Unasked marks a review that the settings start. No one awaits a reply.
	Unasked bool
}

// IsOrder reports whether someone asks for something, and so needs the authority.
func (d Decision) IsOrder() bool { return d.Order.Key != "" }

func ignore(reason string) Decision { return Decision{Action: Ignore, Reason: reason} }

func wake(reason string, signal task.Signal) Decision {
	return Decision{Action: Wake, Reason: reason, Signal: signal}
}

// commanded completes an order from the command in body.
func commanded(d Decision, body string) Decision {
	c, found := command.Parse(body)
	switch {
	case !found:
		return ignore("no line of ordinary text starts with " + command.Prefix)
	case d.Sender.IsBot():
		return ignore(botsGiveNoOrders)
	}
	d.Action, d.Order.Text, d.Level = Action(c.Verb), c.Text, string(c.Level)
	return d
}

const botsGiveNoOrders = "the sender is a bot, and only people give orders"

// screenComment keeps a new comment that may hold a command. An edit never
// counts: its sender need not be the author of the words.
func screenComment(action string, p payload, number string) Screening {
	switch {
	case action != "created":
		return drop("only a newly created comment can give a command")
	case !command.Mentioned(p.get("comment.body").Str):
		return drop("the comment does not contain " + command.Prefix)
	}
	return p.keep(number).urgentIf(mayStop(p.get("comment.body").Str))
}

// mayStop is a guess that spares parsing on the request path.
func mayStop(body string) bool { return strings.Contains(strings.ToLower(body), string(command.Stop)) }

// Overruled returns what is left of a decision whose order does not count.
func (d Decision) Overruled(objection string) Decision {
	if d.Signal != (task.Signal{}) {
		return wake(objection, d.Signal)
	}
	return ignore(objection)
}
