package doctor

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

// logLines is how much of a failed command's output is shown.
const logLines = 40

// repository runs a repository's set-up and tests.
func (p Patient) repository(ctx context.Context) []Result {
	trial, err := p.Try(ctx, commands{p.Progress})
	if err != nil {
		return outcome("repo", "", err)
	}
	setUp := Result{"setup", OK, fmt.Sprint("done in ", trial.SetupTime.Round(time.Millisecond))}
	if trial.Steps == 0 {
		setUp.Detail = "there is nothing to set up"
	}
	tests := Result{"tests", OK, "they pass"}
	if trial.Tests == 0 {
		tests = Result{"tests", Warn, "none were found; name them under `verify`"}
	}
	results := append(unless(trial.SetupFaults, setUp), unless(trial.TestFaults, tests)...)
	for _, note := range trial.Notes {
		results = append(results, Result{"repo", Warn, note})
	}
	return results
}

// unless returns a failure for each fault or, if there are none, the result.
func unless(faults []setup.Fault, passed Result) (results []Result) {
	if len(faults) == 0 {
		return []Result{passed}
	}
	for _, fault := range faults {
		lines := strings.FieldsFunc(fault.Log, func(r rune) bool { return r == '\n' })
		lines = append([]string{fault.Cause}, lines[max(len(lines)-logLines, 0):]...)
		results = append(results, Result{passed.Name, Fail, strings.Join(lines, "\n      | ")})
	}
	return results
}

// commands shows each command as it starts, since one may take many minutes.
type commands struct{ out io.Writer }

func (c commands) Add(kind store.EventKind, text string, _ int) {
	if kind == store.Command {
		fmt.Fprintln(c.out, "$", text)
	}
}
