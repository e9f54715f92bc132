// Package bench_test measures the built binary through its public interfaces,
// with the shipped defaults unless a benchmark says otherwise. Run it with `make bench`.
//
// Each benchmark takes its own rounds and prints medians with their range. A
// figure that is compared with a baseline takes turns with it in the same run,
// so that both meet the same machine.
package bench_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

var (
	rounds = flag.Int("rounds", 7, "how often each figure is measured")
	seed   = flag.Uint64("seed", 1, "of the generated repositories")

	binary string
)

func TestMain(m *testing.M) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() != "" {
		dir, err := os.MkdirTemp("", "moltenhub-bench-")
		if err == nil {
			defer os.RemoveAll(dir)
			binary, err = stage.Build(context.Background(), dir)
		}
		if err != nil {
			panic(err)
		}
	}
	m.Run()
}

// samples are the measurements of one figure.
type samples []time.Duration

func (s samples) median() time.Duration { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s samples) String() string {
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	return fmt.Sprintf("%.1f ms (%.1f-%.1f)", ms(s.median()), ms(slices.Min(s)), ms(slices.Max(s)))
}

// show prints a figure.
func show(what string, figure any) { fmt.Printf("  %-58s %v\n", what, figure) }

// compare prints a figure beside its baseline, and how many times faster it is.
func compare(what string, ours samples, baselineName string, baseline samples) {
	show(what, ours)
	show("  "+baselineName, fmt.Sprintf("%v, so %.2fx", baseline, float64(baseline.median())/float64(ours.median())))
}

// rig is a running server and its stand-ins.
type rig struct {
	*stage.Stage
	b *testing.B
}

// newRig starts a server. Binary and Dir are filled in.
func newRig(b *testing.B, opts stage.Options) *rig {
	b.Helper()
	opts.Binary, opts.Dir = binary, b.TempDir()
	opts.Env = append([]string{"MOLTENHUB_MIN_PARALLEL="}, opts.Env...) // the stage's is for tests that share a machine
	st, err := stage.New(opts)
	if err != nil {
		b.Fatal(err)
	}
	r := &rig{Stage: st, b: b}
	b.Cleanup(func() {
		r.Close()
		for _, problem := range r.GitHub.Problems() {
			b.Error(problem)
		}
		if b.Failed() {
			b.Log(r.Log())
		}
	})
	r.must(r.Start(b.Context()))
	b.ReportMetric(0, "ns/op") // the printed figures are the result
	return r
}

func (r *rig) must(err error) {
	r.b.Helper()
	if err != nil {
		r.b.Fatal(err)
	}
}

// repo makes a repository, and someone who may command the App there.
func (r *rig) repo(opts fakegithub.RepoOptions) (*fakegithub.Repo, *fakegithub.User) {
	r.b.Helper()
	repo, err := r.GitHub.CreateRepo(opts)
	r.must(err)
	return repo, repo.Collaborator("maintainer", fakegithub.Write)
}

// timed returns how long it takes from act until GitHub shows done.
func (r *rig) timed(act func(), done func() bool) time.Duration {
	r.b.Helper()
	start := time.Now()
	act()
	r.must(r.GitHub.WaitFor(r.b.Context(), done))
	return time.Since(start)
}

// newest returns the newest task.
func (r *rig) newest() api.Task {
	r.b.Helper()
	tasks, err := r.Tasks(r.b.Context())
	r.must(err)
	return tasks[0]
}

// agentTime returns how long the processes of the newest task's agent CLI have lived.
func (r *rig) agentTime() time.Duration {
	return time.Duration(r.newest().AgentSeconds * float64(time.Second))
}

// edits is a turn that runs a command and reports a change.
func edits(command string) []model.Step {
	return []model.Step{model.Shell(command), model.Answer(struct {
		Outcome string `json:"outcome"`
		Title   string `json:"title"`
		Summary string `json:"summary"`
	}{"changed", "Change a file", "One file is changed."})}
}
