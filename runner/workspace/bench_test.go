package workspace

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// BenchmarkWarmTask times a task's git work, from fetch to push, when the
// mirror and a spare are ready and the base has moved. It also times a plain
// clone, commit and push of the same repository.
func BenchmarkWarmTask(b *testing.B) {
	for _, files := range []int{200, 20_000} {
		b.Run(fmt.Sprint(files, "-files"), func(b *testing.B) {
			f := newFixture(b, "")
			ok(b, writeFiles(f.origin, map[string]string{"history": history(files)}))
			f.sh(f.origin, "git fast-import --quiet <history; git config gc.auto 0")
			url := f.serve(f.backend().ServeHTTP)
			r := f.manager.Mirror(Remote{Key: "origin", URL: url, Token: token("secret")})
			var plain time.Duration
			round := 0
			task := func() {
				round++
				branch := fmt.Sprint("task-", round)
				ok(b, publishEdit(f, must(f.manager.Create(f.ctx, branch))(b), r, branch))
			}
			task()
			for b.Loop() {
				b.StopTimer()
				f.awaitSpare()
				dir, start := b.TempDir(), time.Now()
				f.sh(dir, fmt.Sprintf("git clone -q %s .; echo %d >>d1/e0/f1; git add -A; git commit -qm edit; git push -q", url, round))
				plain += time.Since(start)
				b.StartTimer()
				task()
			}
			b.ReportMetric(float64(plain.Nanoseconds())/float64(b.N), "plain-ns/op")
			b.ReportMetric(float64(plain)/float64(b.Elapsed()), "x-faster")
		})
	}
}

// history returns a fast-import stream: the files, then a commit for every four.
func history(files int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var stream strings.Builder
	write := func(file int) {
		var text strings.Builder
		for range 100 {
			fmt.Fprintf(&text, "var name%x = call(%d, \"some text\")\n", random.Uint32(), random.IntN(1000))
		}
		fmt.Fprintf(&stream, "M 644 inline d%d/e%d/f%d\ndata %d\n%s\n", file%40, file/800, file, text.Len(), &text)
	}
	for commit := range files / 4 {
		fmt.Fprintf(&stream, "commit %s\ncommitter m <m@example.com> %d +0000\ndata 0\n", mainRef, 1_700_000_000+commit)
		if commit == 0 {
			for file := range files {
				write(file)
			}
		}
		write(random.IntN(files))
	}
	return stream.String()
}
