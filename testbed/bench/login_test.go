package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// BenchmarkOneLogin times eight tasks on one subscription login beside one task,
// with an agent that waits five seconds. Each batch begins with a spent token.
func BenchmarkOneLogin(b *testing.B) {
	const together = 8
	r := newRig(b, stage.Options{
		Script: model.Always(edits("sleep 5; echo more >> notes.txt")...),
		Env:    []string{"OPENAI_API_KEY="},
	})
	home := b.TempDir()
	r.must(os.WriteFile(filepath.Join(home, "auth.json"), r.Model.Subscription.AuthFile(time.Hour), 0o600))
	r.Kill()
	r.must(r.Command(b.Context(), "login", "--from", home).Run())
	r.must(r.Start(b.Context()))
	repo, _ := r.repo(fakegithub.RepoOptions{Name: "notes", Files: fakegithub.Files{"notes.txt": "some\n"}})

	batch := func(size int) time.Duration {
		r.Model.Subscription.Expire()
		return r.batch(repo, size)
	}
	var one, all samples
	for range *rounds {
		one, all = append(one, batch(1)), append(all, batch(together))
		time.Sleep(10 * time.Second) // the rounds together would meet GitHub's limit on writes a minute
	}
	show("comment to pull request, one task", one)
	show("eight tasks at once (target: at most 1.5x)", fmt.Sprintf("%v, so %.2fx", all, float64(all.median())/float64(one.median())))
	show("refreshes for each batch", float64(r.Model.Subscription.Refreshes())/float64(2**rounds))
}
