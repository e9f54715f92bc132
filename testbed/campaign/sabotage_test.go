//go:build campaign && linux

package campaign_test

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// sabotage breaks every promise on purpose, and fails unless the audit says so.
func (c *campaign) sabotage() {
	bot, of := c.GitHub.Bot, func(k kind) *job { return c.jobs[slices.IndexFunc(c.jobs, func(j *job) bool { return j.kind == k })] }
	statusOf := func(k kind) *fakegithub.Comment { return of(k).orders[0].where.BotComments()[0] }

	// A command that the audit knows nothing of.
	changed, before := of(change), len(c.tasks())
	extra := order{where: changed.repo.OpenIssue(changed.person, "Unplanned", "")}
	extra.where.Comment(changed.person, "/agent ask "+changed.words(ask))
	c.until("an unplanned task", func() bool { return len(c.tasks()) > before && extra.ended() })

	statusOf(ask).Delete(bot)
	statusOf(stop).Edit(bot, "**Failed.**")
	statusOf(repair).Edit(bot, "**Queued.** "+atWork)
	changed.orders[0].where.Comment(bot, statusOf(change).Body())
	of(review).pull.Review(bot, fakegithub.Commented, "Once more.")
	changed.opened()[0].Push(changed.person, fakegithub.Commit{Message: "Leak", Files: fakegithub.Files{"key": c.ModelKey}})
	changed.repo.OpenPull(bot, fakegithub.PullOptions{Title: "Write " + changed.name, Files: fakegithub.Files{changed.name: "sound\n"}})

	post, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.GitHub.APIURL+"/repos/"+changed.repo.FullName+"/issues/1/comments", strings.NewReader(`{"body": "`+c.ModelKey+`"}`))
	c.must(err)
	response, err := http.DefaultClient.Do(post)
	c.must(err)
	response.Body.Close()
	c.SecretKey = "listening" // a word that every node logs

	stray := exec.Command("sleep", "600")
	c.must(stray.Start())
	defer stray.Wait()         //nolint:errcheck // it is killed
	defer stray.Process.Kill() //nolint:errcheck // it is this process's own child

	found := c.audit()
	want := []promise{noneLost, noneFails, noneStuck, oneTask, onePull, oneReview, oneComment, onePush, noOrphan, cleanLogs, cleanPosts, cleanCommits}
	// The same takeovers, had their cause been another. A short campaign may have none.
	if delays, _ := c.takeovers(); len(delays) > 0 {
		want = append(want, quickTakeover, outageTakesNot)
		for _, database := range []bool{false, true} {
			c.blows = []blow{{c.blows[0].at.Add(-time.Minute), database}}
			_, late := c.takeovers()
			found = append(found, late...)
		}
	}
	for _, p := range want {
		if !slices.ContainsFunc(found, func(v violation) bool { return v.promise == p }) {
			c.t.Errorf("the audit does not notice a breach of %q", p)
		}
	}
	c.t.Logf("the audit was tried on %d deliberate breaches", len(want))
}
