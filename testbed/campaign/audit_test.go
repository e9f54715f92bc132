//go:build campaign && linux

package campaign_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// promise is something that must hold whatever fails.
type promise string

const (
	noneLost       promise = "no command is lost"
	noneFails      promise = "no passing fault fails a task"
	noneStuck      promise = "no task is stuck"
	oneTask        promise = "one task for a command"
	onePull        promise = "no duplicate pull request"
	oneReview      promise = "no duplicate review"
	oneComment     promise = "no duplicate comment"
	onePush        promise = "no duplicate push"
	noOrphan       promise = "no orphan process"
	cleanLogs      promise = "no secret in a log"
	cleanPosts     promise = "no secret in a post"
	cleanCommits   promise = "no secret in a commit"
	quickTakeover  promise = "takeover within 15 s"
	outageTakesNot promise = "a database outage takes no task from its node"
)

type violation struct {
	promise promise
	detail  string
}

type violations []violation

func (v *violations) unless(holds bool, p promise, format string, args ...any) {
	if !holds {
		*v = append(*v, violation{p, fmt.Sprintf(format, args...)})
	}
}

func (c *campaign) audit() violations {
	_, late := c.takeovers()
	return slices.Concat(c.unfinished(), c.results(), c.orphans(), c.leaks(), late)
}

// unfinished holds the server to every command, acknowledged or not: it must
// recover those that never arrived.
func (c *campaign) unfinished() (v violations) {
	for _, j := range c.jobs {
		for _, o := range j.orders {
			status := o.status()
			v.unless(status != "", noneLost, "%s has no answer", o.where.URL())
			v.unless(!strings.Contains(status, atWork), noneStuck, "%s says:\n%s", o.where.URL(), status)
		}
	}
	for _, t := range c.tasks() {
		v.unless(t.Status.Ended(), noneStuck, "task %s is %s at %s", t.ID, t.Status, t.Step)
	}
	return v
}

func (c *campaign) results() (v violations) {
	orders, branches := 0, 0
	for _, j := range c.jobs {
		for _, o := range j.orders {
			orders++
			v.unless(!o.ended() || strings.HasPrefix(o.status(), "**"+o.headline), noneFails, "%s (%s) says:\n%s", j.words(j.kind), o.where.URL(), o.status())
			// A status comment is the only answer that these commands call for.
			if comments := o.where.BotComments(); len(comments) > 1 {
				v.unless(false, oneComment, "%s also says:\n%s", o.where.URL(), comments[1].Body())
			}
		}
		want := map[kind]int{change: 1, repair: 2, followUp: 2}[j.kind] // commits
		pulls := j.opened()
		branches += len(pulls)
		v.unless(len(pulls) <= min(want, 1), onePull, "%s has %d", j.name, len(pulls))
		v.unless(len(pulls) >= min(want, 1), noneLost, "%s has no pull request", j.name)
		for _, pull := range pulls {
			v.unless(len(pull.Commits()) <= want, onePush, "%s has %d commits, want %d", pull.URL(), len(pull.Commits()), want)
			whole := pull.File(j.name) == "sound\n" && (j.kind != followUp || pull.File(j.name+".more") == "sound\n")
			v.unless(whole, noneLost, "%s lacks the work of %s", pull.URL(), j.words(j.kind))
			v.unless(j.repo.BotCheckRun(pull.Head()).State().Conclusion != "", noneStuck, "the check on %s has no conclusion", pull.URL())
		}
		if j.pull != nil {
			withdrawn := func(r *fakegithub.Review) bool { return strings.HasPrefix(r.Body, "Withdrawn: ") }
			reviews, threads := len(slices.DeleteFunc(j.pull.BotReviews(), withdrawn)), len(j.pull.Threads())
			v.unless(reviews <= 1 && threads <= 1, oneReview, "%s has %d reviews and %d threads", j.pull.URL(), reviews, threads)
			v.unless(reviews > 0 && threads > 0, noneLost, "%s has no review with a finding", j.pull.URL())
		}
	}
	for _, repo := range c.repos {
		branches -= len(slices.DeleteFunc(repo.Branches(), func(name string) bool { return !strings.HasPrefix(name, fakegithub.Slug+"-") }))
	}
	v.unless(branches >= 0, onePush, "%d of the App's branches have no pull request", -branches)
	tasks := len(c.tasks())
	v.unless(tasks <= orders, oneTask, "%d commands made %d tasks", orders, tasks)
	return v
}

// orphans lists every process but the nodes: once all tasks have ended, none has a reason to run.
func (c *campaign) orphans() (v violations) {
	for _, p := range descendants(c.helpers) {
		isNode := slices.ContainsFunc(c.Nodes(), func(n *stage.Node) bool { return n.Running() && n.PID() == p.pid })
		v.unless(isNode, noOrphan, "%s runs as process %d", p.name, p.pid)
	}
	return v
}

func (c *campaign) leaks() (v violations) {
	keyLine := strings.Split(c.GitHub.PrivateKey, "\n")[2]
	secrets := append(c.GitHub.Tokens(), c.ModelKey, c.AdminToken, c.SecretKey, c.GitHub.WebhookSecret, keyLine)
	search := func(p promise, where, text string) {
		v.unless(!slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) }), p, "there is one in %s", where)
	}
	search(cleanLogs, "the nodes' output", c.Log())
	for _, t := range c.tasks() {
		var events json.RawMessage
		c.must(c.get(c.Node, "/api/tasks/"+t.ID+"/events", &events))
		search(cleanLogs, "the log of task "+t.ID, string(events))
	}
	// The requests hold every version of every comment, description, review and check.
	for _, request := range c.GitHub.Traffic.Requests("* /repos/**") {
		search(cleanPosts, request.String(), request.Body)
	}
	for _, repo := range c.repos {
		objects, err := exec.Command("git", "-C", repo.Dir, "cat-file", "--batch-all-objects", "--batch").Output()
		c.must(err)
		search(cleanCommits, repo.Name, string(objects))
	}
	return v
}

// takeovers traces each logged takeover to the last blow that can have caused it.
// In a storm that may flatter a very late one, so a scene with one blow times it too.
func (c *campaign) takeovers() (delays []time.Duration, v violations) {
	// Logged times are cut to the second.
	soonest := -time.Second
	if c.postgres != nil {
		soonest = queue.DefaultLeaseTime / 2
	}
	for _, entry := range c.logged("Took over work that another process left unfinished") {
		var cause blow
		for _, b := range c.blows {
			if entry.Time.Sub(b.at) >= soonest {
				cause = b
			}
		}
		delay := entry.Time.Sub(cause.at)
		delays = append(delays, delay)
		v.unless(!cause.database, outageTakesNot, "%s was taken over at %s", entry.Key, entry.Time)
		v.unless(cause.database || delay <= takeoverTime, quickTakeover, "%s was taken over at %s, after %s", entry.Key, entry.Time, delay)
	}
	return delays, v
}

type logEntry struct {
	Time         time.Time
	Key, Message string
}

func (c *campaign) logged(message string) (entries []logEntry) {
	for _, node := range c.Nodes() {
		for line := range strings.Lines(node.Log()) {
			var entry logEntry
			if strings.Contains(line, message) && json.Unmarshal([]byte(line), &entry) == nil && entry.Message == message {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func (c *campaign) tasks() (all []api.Task) {
	for query := ""; ; {
		var page struct {
			Tasks []api.Task
			Next  string
		}
		c.must(c.get(c.Node, "/api/tasks"+query, &page))
		if all = append(all, page.Tasks...); page.Next == "" {
			return all
		}
		query = "?after=" + url.QueryEscape(page.Next)
	}
}
