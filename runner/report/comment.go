package report

import (
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// View is a task with what is known about it from elsewhere.
type View struct {
	Task     *task.Task
	Usage    gateway.Usage
	Cost     string // empty without prices
	Commands int    // that the agent has run
	URL      string // of the task's page, if it has one
}

// Comment returns a task's status comment. What does not fit is left out whole,
// since a patch that is cut short would not apply: first notes, then patches.
func Comment(v View) string {
	t, end := v.Task, footer(v)
	room := maxPost - len(end)
	text := account(t)
	if len(text) > room {
		text = account(without(t, func(target *task.Target) { target.Guard.Patch = "" }))
	}
	if len(text) > room {
		text = account(without(t, func(target *task.Target) { target.Guard.Patch, target.Patch = "", "" }))
	}
	return paragraphs(text, notes(t.Warnings, room-len(text)), end)
}

// without returns a copy of a task from whose targets something is taken.
func without(t *task.Task, take func(*task.Target)) *task.Task {
	less := *t
	less.Targets = nil
	for _, target := range t.Targets {
		copied := *target
		take(&copied)
		less.Targets = append(less.Targets, &copied)
	}
	return &less
}

// notes lists as many warnings as there is room for. They quote logs and paths.
func notes(warnings []string, room int) string {
	word := func(warning string) string {
		return strings.ReplaceAll(strings.TrimSpace(markdown.Inert(warning, maxNote)), "\n", "\n  ")
	}
	for most := maxListed; ; most-- {
		if text := section("Notes", warnings, most, word); len(text) <= room || most == 0 {
			return text
		}
	}
}

func account(t *task.Task) string {
	return paragraphs(
		"**"+Headline(t)+".** "+t.Note,
		explanation(t.Failure),
		unheard(t),
		reply(t),
		progress(t),
		withheld(t),
		proofs(t),
	)
}

// Headline says in a few plain words where a task stands.
func Headline(t *task.Task) string {
	switch t.Status {
	case task.Queued:
		return "Queued"
	case task.Waiting:
		return "Waiting"
	case task.Stopped:
		return "Stopped"
	case task.Failed:
		return "Failed"
	case task.Running:
		return "Working: " + Activity(t)
	}
	switch t.Ending {
	case task.Unchanged:
		return "Nothing was changed"
	case task.Asked:
		return "The agent needs an answer first"
	case task.Offered:
		return "Here is a patch"
	case task.Reviewed:
		return "Reviewed"
	case task.Answered:
		if t.Kind == task.Plan {
			return "Here is a plan"
		}
		return "Here is the answer"
	}
	return "Done"
}

// Activity says what a running task is doing.
func Activity(t *task.Task) string {
	switch t.Step {
	case task.StepPrepare, task.StepFollowUp:
		return "reading the request"
	case task.StepSave, task.StepGuard:
		return "checking the change"
	case task.StepPublish:
		return "publishing"
	case task.StepVerify:
		return "running the tests"
	case task.StepChecks:
		return "reading the checks"
	case task.StepReview, task.StepAssess, task.StepPost:
		return "reviewing"
	case task.StepMerge:
		return "merging"
	}
	switch t.Turn.Purpose {
	case task.Inspect:
		return fmt.Sprintf("review pass %d of at most %d", t.Passes.Done+1, t.Passes.Limit)
	case task.FixProof:
		return "repairing the failed tests"
	case task.FixChecks:
		return "repairing the failed checks"
	case task.FixFindings:
		return "repairing the review's findings"
	case task.FixSecrets:
		return "taking a secret out of the change"
	case task.FixConflicts:
		return "resolving conflicts"
	case task.Answer:
		return "studying the code"
	}
	return "making the change"
}

func explanation(f *failure.Error) string {
	if f == nil {
		return ""
	}
	return paragraphs(markdown.Inert(f.Cause, maxCause), "**Next step:** "+f.Next)
}

// reply returns what the agent said, unless the pull request says it already.
func reply(t *task.Task) string {
	target := t.Primary()
	switch t.Ending {
	case task.Answered:
		if t.Kind == task.Plan {
			return paragraphs(markdown.Inert(t.Reply, maxReply), "To have it carried out, comment `/agent go ahead`.")
		}
		return markdown.Inert(t.Reply, maxReply)
	case task.Asked:
		return paragraphs(markdown.Inert(t.Reply, maxSummary), "Reply with `/agent` and your answer, and the work goes on from there.")
	case task.Offered:
		return paragraphs(markdown.Inert(t.Reply, maxSummary), offer(t))
	}
	if t.Ending == task.Unchanged || target.Pushes > 0 && t.Reply != target.Described {
		return markdown.Inert(t.Reply, maxSummary)
	}
	return ""
}

func offer(t *task.Task) string {
	target := t.Primary()
	if !target.HasWork() {
		return "" // all of it is withheld, and shown as that
	}
	why := "The App does not push to a default or protected branch."
	if target.Pull.Fork {
		why = "The App cannot push to a fork."
	}
	if target.Patch == "" {
		return why + " " + patchElsewhere(t)
	}
	return fmt.Sprintf("%s The patch is for %s. %s", why, short(target.Head), target.Patch)
}

// progress lists what has been published and what CI and the review said.
func progress(t *task.Task) string {
	var lines []string
	for _, target := range t.Targets {
		if t.Kind != task.Change || target.Pushes == 0 && target.Watch.Verdict.Outcome == "" {
			continue
		}
		if target.HasPull() {
			lines = append(lines, join(", ", "Pull request: "+target.Pull.URL+" at "+short(target.Head), string(target.Pull.State)))
		} else {
			lines = append(lines, "Branch: "+code(target.Branch))
		}
		if verdict := target.Watch.Verdict; verdict.Outcome != "" {
			lines = append(lines, "Checks: "+Verdict(verdict))
		}
		if target.Repairs > 0 {
			lines = append(lines, fmt.Sprintf("Repairs: %d of at most %d", target.Repairs, target.Settings.Checks.Repairs))
		}
	}
	passes := t.Passes
	if passes.URL == "" {
		return list(lines)
	}
	lines = append(lines, join(" ", fmt.Sprintf("[Review](%s) of %s: %s.", passes.URL, short(passes.Reviewed), reviewVerdict(passes)), passes.Stopped))
	if t.Kind == task.Review && t.Primary().Pull.State == task.Merged {
		lines = append(lines, "The pull request is merged.")
	}
	if t.Kind == task.Review || passes.Stopped == "" {
		return list(lines)
	}
	return paragraphs(list(lines), section("Open at the last pass", passes.Open, maxListed, findingLine))
}

func list(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "- " + strings.Join(lines, "\n- ")
}

func footer(v View) string {
	t := v.Task
	name := "Task " + t.ID
	if v.URL != "" {
		name = fmt.Sprintf("[%s](%s)", name, v.URL)
	}
	if t.Status.Ended() {
		return small(name, tokens(v.Usage), v.Cost, duration(t.UpdatedAt.Sub(t.CreatedAt)))
	}
	commands := ""
	if v.Commands > 0 {
		commands = count(v.Commands, "command")
	}
	return small(name, commands, tokens(v.Usage), v.Cost, "`/agent stop` ends it")
}

// Status answers `/agent status`.
func Status(tasks []*task.Task) string {
	if len(tasks) == 0 {
		return "There is no task here. `/agent help` lists the commands."
	}
	return section("Tasks here, newest first", tasks, maxListed, func(t *task.Task) string {
		cause := ""
		if t.Failure != nil {
			cause = markdown.Line(t.Failure.Cause, maxNote)
		}
		return join(" ", fmt.Sprintf("%s (%s): %s.", t.ID, t.Kind, Headline(t)), t.Note, cause, t.Primary().Pull.URL)
	})
}

// Refusal explains why an order was not carried out.
func Refusal(err error) string { return explanation(failure.Of(err)) }

// unheard tells of the orders that joined a task too late for its agent.
func unheard(t *task.Task) string {
	late := len(t.Orders) - max(t.Heard, 1)
	if late == 0 || !t.Status.Ended() || !t.Primary().HasOpenPull() && t.Primary().HasPull() {
		return ""
	}
	return fmt.Sprintf("Not carried out yet: %s that joined this task. `/agent retry` takes up everything that was asked.", count(late, "instruction"))
}
