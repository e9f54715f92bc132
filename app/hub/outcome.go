package hub

import (
	"errors"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// maxText keeps a result, which repeats its texts, within what a hub takes.
const maxText = 16 << 10

func (d *Door) progress(t *task.Task) protocol.Progress {
	status := string(t.Status)
	if t.Status == task.Running {
		status = "working"
	}
	return protocol.Progress{Status: status, Stage: string(t.Step), TaskID: t.ID, Message: d.opts.Redact(headline(t))}
}

func headline(t *task.Task) string { return strings.TrimSpace(report.Headline(t) + ". " + t.Note) }

// outcome returns what came of a task that has ended.
func (d *Door) outcome(t *task.Task) protocol.Outcome {
	o := protocol.Outcome{Status: protocol.Failed, ExitCode: d.opts.ExitCode(t), TaskID: t.ID, Message: headline(t), Response: t.Reply, Warnings: t.Warnings}
	if t.Kind == task.Review && t.Passes.Done > 0 {
		o.Response = report.ReviewText(t.Passes)
	}
	switch {
	case t.Status == task.Stopped:
		o.Status = protocol.Stopped
	case t.Failure != nil:
		o.Message = explain(t.Failure)
	case o.ExitCode != 0:
	case t.Ending == task.Unchanged:
		o.Status = protocol.NoChanges
	default:
		o.Status = protocol.Completed
	}
	for _, target := range t.Targets {
		o.RepoResults = append(o.RepoResults, protocol.RepoResult{
			RepoURL: d.opts.GitHubURL + "/" + target.GitHub.FullName(), Branch: target.Branch, PRURL: target.Pull.URL, Changed: target.Pushes > 0,
		})
	}
	return o
}

func (d *Door) invalid(err error) refusal {
	return refusal{protocol.Outcome{Status: protocol.Failed, ExitCode: d.opts.RefusalCode(taskfile.Invalid{}), Message: err.Error()}}
}

// refuse words an error for the sender, who sees only its public part.
func (d *Door) refuse(err error) refusal {
	if invalid, ok := errors.AsType[taskfile.Invalid](err); ok {
		return d.invalid(invalid)
	}
	return refusal{protocol.Outcome{Status: protocol.Failed, ExitCode: d.opts.RefusalCode(err), Message: explain(failure.Of(err))}}
}

// explain leaves out a next step that is a comment on GitHub.
func explain(f *failure.Error) string {
	if f.NextIsComment() {
		return f.Cause
	}
	return strings.TrimSpace(f.Public())
}

// public returns an outcome without secrets, and cut to size.
func (d *Door) public(o protocol.Outcome) protocol.Outcome {
	texts := []*string{&o.Message, &o.Response}
	for i := range o.Warnings {
		texts = append(texts, &o.Warnings[i])
	}
	for _, text := range texts {
		*text = markdown.Cut(d.opts.Redact(*text), maxText)
	}
	return o
}
