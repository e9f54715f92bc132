//go:build campaign && linux

package campaign_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// kind is what a job asks for. It is also the word by which the model knows.
type kind string

const (
	change   kind = "create"
	repair   kind = "botch" // the first commit fails CI
	followUp kind = "extend"
	ask      kind = "explain"
	review   kind = "inspect"
	stop     kind = "stall" // the agent runs until it is stopped
)

// job is one person's business with the App, in an issue or a pull request of its own.
type job struct {
	kind        kind
	name        string // of its file, too
	repo        *fakegithub.Repo
	person      *fakegithub.User
	gap, linger time.Duration // before it begins, and before its second command

	orders []order
	pull   *fakegithub.Pull // the person's own, for a review
}

// order is a command that makes a task, and the headline that it must end in.
type order struct {
	where    *fakegithub.Issue
	headline string
}

// plan deals the jobs. Each round of six makes seven tasks.
func (c *campaign) plan(r *rand.Rand) {
	rounds, gap := 2, 7*time.Second
	if *long {
		// The pace stays under GitHub's 80 posts a minute, and the total under its 500 an hour.
		rounds, gap = 30, 2*time.Second
	}
	for round := range rounds {
		for _, k := range shuffled(r, []kind{change, repair, followUp, ask, review, stop}) {
			repo := oneOf(r, c.repos...)
			c.jobs = append(c.jobs, &job{
				kind: k, name: fmt.Sprintf("job-%03d", len(c.jobs)), repo: repo, gap: between(r, 0, gap), linger: between(r, 0, 5*time.Second),
				person: repo.Collaborator(fmt.Sprint("writer-", round), fakegithub.Write), // each has an hourly allowance
			})
		}
	}
}

const jobsDone = "jobs played"

// work sees every job through. A slow machine gets its jobs more slowly.
func (c *campaign) work(ctx context.Context, allBegun func()) {
	const crowd, patience = 24, 3 * time.Minute
	var people conc.WaitGroup
	defer people.Wait()
	defer allBegun()
	room := make(chan struct{}, crowd)
	for _, j := range c.jobs {
		pause(ctx, j.gap)
		room <- struct{}{}
		present, leave := context.WithTimeout(ctx, patience)
		context.AfterFunc(present, func() { <-room })
		people.Go(func() {
			defer leave()
			j.play(ctx)
			c.count(jobsDone)
		})
	}
}

func (j *job) play(ctx context.Context) {
	if j.kind == review {
		j.pull = j.repo.OpenPull(j.person, fakegithub.PullOptions{Title: "Add " + j.name, Files: fakegithub.Files{j.name: "sound\n"}})
		j.command(j.pull.Issue, "review "+j.words(review), "Reviewed").await(ctx)
		return
	}
	issue := j.repo.OpenIssue(j.person, "About "+j.name, "")
	switch j.kind {
	case ask:
		j.command(issue, "ask "+j.words(ask), "Here is the answer").await(ctx)
	case stop:
		o := j.command(issue, j.words(stop), "Stopped")
		if poll(ctx, func() bool { return o.status() != "" }) && pause(ctx, j.linger) {
			issue.Comment(j.person, "/agent stop")
			o.await(ctx)
		}
	case followUp:
		j.command(issue, j.words(change), "Done").await(ctx)
		if pulls := j.opened(); len(pulls) > 0 && pause(ctx, j.linger) {
			j.command(pulls[0].Issue, j.words(followUp), "Done").await(ctx)
		}
	default:
		j.command(issue, j.words(j.kind), "Done").await(ctx)
	}
}

func (j *job) words(k kind) string { return string(k) + " " + j.name }

func (j *job) command(where *fakegithub.Issue, text, headline string) order {
	where.Comment(j.person, "/agent "+text)
	j.orders = append(j.orders, order{where, headline})
	return j.orders[len(j.orders)-1]
}

// opened returns the pull requests that the App has opened for the job.
func (j *job) opened() []*fakegithub.Pull {
	return slices.DeleteFunc(j.repo.Pulls(), func(p *fakegithub.Pull) bool { return p.Author.AppID == 0 || !strings.Contains(p.Title(), j.name) })
}

// status returns the App's first comment, if there is one.
func (o order) status() string {
	if comments := o.where.BotComments(); len(comments) > 0 {
		return comments[0].Body()
	}
	return ""
}

// atWork is what a status comment says until its task ends.
const atWork = "`/agent stop` ends it"

func (o order) ended() bool {
	status := o.status()
	return status != "" && !strings.Contains(status, atWork)
}

func (o order) await(ctx context.Context) { poll(ctx, o.ended) }

// poll costs less than the fake's WaitFor, which would ask for every job after every request.
func poll(ctx context.Context, done func() bool) bool {
	for !done() {
		if !pause(ctx, 200*time.Millisecond) {
			return false
		}
	}
	return true
}

var instruction = regexp.MustCompile(`(create|botch|extend|explain|inspect|stall) (job-\d+)`)

// script plays the model. It keeps no state, since any turn may be cut off and
// taken again elsewhere, and it lets secrets slip into every answer.
func (c *campaign) script(turn model.Turn) []model.Step {
	var k kind
	var name string
	for _, match := range instruction.FindAllStringSubmatch(turn.Transcript, -1) {
		if k != followUp {
			k, name = kind(match[1]), match[2]
		}
	}
	slip := "I saw " + c.ModelKey + " and " + c.GitHub.WebhookSecret + " on the way."
	edit := func(command string) []model.Step {
		return persist(command, `{"outcome": "changed", "title": %q, "summary": %q}`, "Write "+name, slip)
	}
	var steps []model.Step
	switch k {
	case change:
		steps = edit("echo sound > " + name)
	case repair:
		if steps = edit("echo broken > " + name); strings.Contains(turn.Transcript, name+":broken") { // as CI's log has it
			steps = edit("echo sound > " + name)
		}
	case followUp:
		steps = edit("echo sound > " + name + ".more")
	case ask:
		steps = persist("ls", `{"answer": %q}`, slip)
	case review:
		steps = persist("cat "+name, `{"verdict": "findings", "summary": %q, "good": [], "unread": [], "earlier": [], "findings": [{
			"id": null, "severity": "medium", "path": %q, "start_line": 1, "line": 1, "title": "Too short", "problem": %[1]q,
			"evidence": "It has one line.", "replacement": "", "reverses": null}]}`, slip, name)
	case stop:
		steps = []model.Step{model.Shell("setsid sleep 3600 >/dev/null 2>&1 & sleep 3600"), model.Hold(nil)}
	}
	return c.cuts.spoil(steps)
}

// persist runs a command until it succeeds, as on a full disk it may not, and then answers.
func persist(command, answer string, args ...any) []model.Step {
	steps := []model.Step{model.Shell(command)}
	for range 60 {
		steps = append(steps, model.Do(func(outputs []string) model.Step {
			if len(outputs) == 0 || !strings.Contains(outputs[len(outputs)-1], "exited with code 0") {
				return model.Shell("sleep 1; " + command)
			}
			return model.Answer(json.RawMessage(fmt.Sprintf(answer, args...)))
		}))
	}
	return steps
}
