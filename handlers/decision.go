package handlers

import (
	"strings"
	"time"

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

// decision is what a payload asks for, before anyone is authorised.
type decision struct {
	action Action
	reason string

	// signal is sent whoever the sender is, since it is only a cue.
	signal task.Signal
	// checkApp is the App whose check the signal is about, if it is about one.
	checkApp int64
	// lost are the tasks whose repository is out of reach. They are told the reason.
	lost []task.Selector
	// changed is the repository, or only the installation, to read again from GitHub.
	changed task.Repo

	// The rest belongs to orders.
	repo    task.Repo
	sender  account
	subject task.Subject
	order   task.Order
	level   string
	// provided is what else must hold. It is nil for a plain command.
	provided condition
	// eyes is what gets the reaction, if anything does.
	eyes github.Reactable
	// clicked is the App's check, when the order is a click on it.
	clicked *click
	// unasked marks a review that the settings start. No one awaits a reply.
	unasked bool
	// arrived is when the delivery did.
	arrived time.Time
}

func (d decision) isOrder() bool { return d.order.Key != "" }

func ignore(reason string) decision { return decision{action: Ignore, reason: reason} }

func wake(reason string, signal task.Signal) decision {
	return decision{action: Wake, reason: reason, signal: signal}
}

// commanded completes an order from the command in body.
func commanded(d decision, body string) decision {
	c, found := command.Parse(body)
	switch {
	case !found:
		return ignore("no line of ordinary text starts with " + command.Prefix)
	case d.sender.isBot():
		return ignore(botsGiveNoOrders)
	}
	d.action, d.order.Text, d.level = Action(c.Verb), c.Text, string(c.Level)
	return d
}

const botsGiveNoOrders = "the sender is a bot, and only people give orders"

// screenComment keeps a new comment that may hold a command. An edit never
// counts: its sender need not be the author of the words.
func screenComment(action string, p payload, number string) screening {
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

// overruled returns what is left of a decision whose order does not count.
func (d decision) overruled(objection string) decision {
	if d.signal != (task.Signal{}) {
		return wake(objection, d.signal)
	}
	return ignore(objection)
}
