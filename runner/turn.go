package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
)

// keepTime bounds the saving of a turn that was cut off.
const keepTime = 20 * time.Second

// takeTurn has the agent answer the staged prompt. The answer is committed
// before anything else is done, so a finished turn is never paid for twice.
func (r *run) takeTurn(ctx context.Context) (task.Move, error) {
	t := r.task

	s, survived := r.sites.Survivor()
	if !survived {
		var err error
		if s, err = r.sites.Build(ctx); err != nil {
			return task.Move{}, err
		}
	}
	answer, err := r.converse(ctx, s, survived)
	if err != nil {
		return task.Move{}, errors.Join(err, r.keep(ctx, s))
	}
	t.Turn.Answer = answer
	switch t.Turn.Purpose {
	case task.Answer:
		t.Reply, _ = task.ParseReply(answer) // converse has checked it
		t.Turn.Answer = ""
		return task.Finish(task.Answered, ""), nil
	case task.Inspect:
		return task.Go(task.StepAssess), nil
	default:
		return task.Go(task.StepSave), nil
	}
}

// converse returns a valid answer to the turn's prompt, asking once for an
// invalid one to be restated.
func (r *run) converse(ctx context.Context, s site.Site, survived bool) (string, error) {
	t := r.task
	job, err := r.job(ctx, s, survived)
	if err != nil {
		return "", err
	}
	outcome, err := r.runAgent(ctx, s, job)
	if errors.Is(err, agent.ErrNoConversation) {
		author := t.Author
		t.Turn.Conversation, t.Author = "", task.Author{}
		if job, err = r.job(ctx, s, survived); err == nil {
			outcome, err = r.runAgent(ctx, s, job)
		}
		// If a new conversation cannot begin either, as on a full disk, the old one was not at fault.
		if err != nil && t.Author.Conversation == "" {
			t.Author = author
		}
	}
	for err == nil {
		answer := r.redactJSON(outcome.Answer)
		fault := formOf(t.Turn.Purpose).check(answer)
		if fault == nil {
			return answer, nil
		}
		if t.Turn.Restating {
			return "", failure.Wrap(fault, failure.Agent, fmt.Sprintf("The agent did not state a usable result, even when asked again: %v.", fault),
				"Its work is kept. Use `/agent retry` to let it go on.")
		}
		t.Turn.Restating = true
		job.Prompt, job.Images, job.Resume = prompt.Restate(fault), nil, agent.Conversation{ID: outcome.Conversation.ID}
		outcome, err = r.runAgent(ctx, s, job)
	}
	return "", err
}

// job words the turn for the conversation that can be continued, if any.
func (r *run) job(ctx context.Context, s site.Site, survived bool) (agent.Job, error) {
	t, turn := r.task, r.task.Turn
	texts := map[store.Artifact]string{}
	for _, name := range []store.Artifact{store.Instructions, store.Brief, store.Prompt} {
		data, err := r.store.Artifact(ctx, t.ID, name)
		if err != nil {
			return agent.Job{}, err
		}
		texts[name] = string(data)
	}
	job := agent.Job{Instructions: texts[store.Instructions], Prompt: texts[store.Prompt], Schema: formOf(turn.Purpose).schema}
	r.cast(&job)

	switch {
	case survived && turn.Conversation != "":
		job.Resume.ID = turn.Conversation
	case turn.Purpose.Edits() && t.Author.Conversation != "":
		data, err := r.store.Artifact(ctx, t.ID, store.Conversation)
		if err == nil {
			job.Resume = agent.Conversation{ID: t.Author.Conversation, Data: data}
		} else if !errors.Is(err, store.ErrNotFound) {
			return agent.Job{}, err
		}
	}
	if turn.Conversation != "" && turn.Conversation == job.Resume.ID {
		job.Prompt = prompt.Continue(job.Prompt)
	}
	if job.Resume.ID == "" && turn.Purpose.Edits() && turn.Purpose != task.Implement {
		job.Prompt = prompt.Recap(t.Orders[:t.Heard]) + job.Prompt
	}
	if job.Resume.ID == "" || !turn.Purpose.Edits() || !t.Author.Briefed {
		job.Prompt = texts[store.Brief] + job.Prompt
	}
	return r.illustrate(ctx, s, job)
}

// runAgent runs the agent once, and tells it what is amiss in its jail. It goes
// on without a service that does not start, which may be what it is there to fix.
func (r *run) runAgent(ctx context.Context, s site.Site, job agent.Job) (agent.Outcome, error) {
	for asked := job.Prompt; ; {
		job.Prompt = asked + setup.Brief(s.Faults)
		outcome, err := r.jailAgent(ctx, s, job)
		if !r.sites.GoOnWithout(&s, err) {
			return outcome, err
		}
	}
}

// jailAgent runs the agent in a new jail, and stages its conversation however it ends.
func (r *run) jailAgent(ctx context.Context, s site.Site, job agent.Job) (agent.Outcome, error) {
	t := r.task
	log := r.sites.Transcript(ctx)
	defer log.Close()
	jail := r.sites.Jail(s, r.meter())
	defer jail.Close()

	job.Jail, job.Gateway, job.HostIO, job.JailIO = jail.Spec, jail.Session, s.HostIO(), workspace.JailIO
	if r.task.Sandboxed() {
		job.Prompt += prompt.NoCheckout
	}
	job.Writable = []string{setup.CacheDir}
	for _, tree := range s.Trees {
		job.Writable = append(job.Writable, tree.Path())
	}
	job.OnEvent = func(e agent.Event) {
		switch e.Kind {
		case agent.Started:
			t.Turn.Conversation = e.Text
			if err := r.checkpoint(ctx); err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("the conversation's start was not recorded")
			}
		case agent.Command:
			log.Add(store.Command, e.Text, 0)
		case agent.Output:
			log.Add(store.Output, e.Text, e.ExitCode)
		case agent.Message:
			log.Add(store.Message, e.Text, 0)
		case agent.Edit:
			log.Add(store.Edit, e.Text, 0)
		}
	}
	capped, stop := r.sites.WithinSize(ctx, s)
	defer stop()
	outcome, err := r.opts.Agent.Run(capped, job)
	t.AgentTime += outcome.Took
	if t.Turn.Purpose.Edits() && outcome.Conversation.Data != nil {
		t.Author = task.Author{Conversation: outcome.Conversation.ID, Briefed: t.Author.Briefed || err == nil}
		r.put(ctx, store.Conversation, outcome.Conversation.Data)
	}
	return outcome, jail.Explain(capped, err)
}

// keep saves the edits of a turn that did not end well, so that any node can
// continue it. After a stop there is no right to write; the workspace stays.
func (r *run) keep(ctx context.Context, s site.Site) error {
	if cause := context.Cause(ctx); !r.task.Turn.Purpose.Edits() || cause != nil && !errors.Is(cause, queue.ErrShutdown) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keepTime)
	defer cancel()
	if err := r.snapshot(ctx, s); err != nil {
		return err
	}
	return r.checkpoint(ctx)
}

// form is the shape that an answer must have.
type form struct {
	schema []byte
	check  func(answer string) error
}

func formOf(purpose task.Purpose) form {
	switch purpose {
	case task.Answer:
		return form{[]byte(task.ReplySchema), parses(task.ParseReply)}
	case task.Inspect:
		return form{[]byte(review.Schema), parses(review.Parse)}
	default:
		return form{[]byte(task.ResultSchema), parses(task.ParseResult)}
	}
}

func parses[T any](parse func(string) (T, error)) func(string) error {
	return func(answer string) error {
		_, err := parse(answer)
		return err
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// redactJSON removes secrets from each string of an answer, so that nothing
// made from it can hold one.
func (r *run) redactJSON(answer string) string {
	return jsonString.ReplaceAllStringFunc(answer, func(quoted string) string {
		var text string
		if json.Unmarshal([]byte(quoted), &text) != nil {
			return quoted
		}
		clean, _ := json.Marshal(r.opts.Secrets.Redact(text)) // a string always encodes
		return string(clean)
	})
}

// cast says who answers a job. The task's own executable stands for the author's harness only.
func (r *run) cast(job *agent.Job) {
	job.Harness, job.Model = r.speaker()
	if job.Harness == r.opts.Agent.Harness(r.task.Primary().Settings.Agent.Harness) {
		job.Command = r.task.Choices.Command
	}
}

// speaker returns the harness and the model for the staged turn. A reviewer on
// another harness does not inherit the author's model, which it would not know.
func (r *run) speaker() (harness, model string) {
	chosen := r.task.Primary().Settings
	author := r.opts.Agent.Harness(chosen.Agent.Harness)
	switch reviewer := cmp.Or(chosen.Review.Harness, author); {
	case r.task.Turn.Purpose != task.Inspect:
		return author, chosen.Agent.Model
	case reviewer != author:
		return reviewer, chosen.Review.Model
	default:
		return author, cmp.Or(chosen.Review.Model, chosen.Agent.Model)
	}
}
