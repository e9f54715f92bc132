package checks

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const (
	actions = 15368
	ownApp  = 7
	grace   = time.Minute
	timeout = time.Hour
)

var pushed = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// job returns a job of the workflow run that run(id, ...) returns.
func job(run, id int64, name string, state State) Check {
	return Check{Name: name, ID: id, AppID: actions, State: state, Source: Job, Suite: run, Run: run, Workflow: run}
}

func run(id int64, state State) Run {
	return Run{ID: id, Workflow: id, Event: "pull_request", Name: "CI", State: state}
}

func status(id int64, name string, state State) Check {
	return Check{Name: name, ID: id, State: state, Source: CommitStatus}
}

func require(names ...string) (required []Required) {
	for _, name := range names {
		required = append(required, Required{Name: name})
	}
	return required
}

func TestJudge(t *testing.T) {
	t.Parallel()
	own := Check{Name: "moltenhub", ID: 90, AppID: ownApp, State: Pending}
	type verdict struct {
		Outcome  Outcome
		Failed   []int64
		Pending  []string
		Passed   int
		Deadline time.Duration
	}
	tests := map[string]struct {
		checks []Check
		runs   []Run
		policy Policy
		after  time.Duration
		want   verdict
	}{
		"nothing yet": {want: verdict{Outcome: Running, Deadline: grace}},
		"nothing but the App's own check": {
			checks: []Check{own}, after: grace, want: verdict{Outcome: NoCI},
		},
		"one quick green check": {
			checks: []Check{status(1, "cla", Success)},
			want:   verdict{Outcome: Running, Passed: 1, Deadline: grace},
		},
		"one green check after the grace period": {
			checks: []Check{status(1, "cla", Success)}, after: grace,
			want: verdict{Outcome: Green, Passed: 1},
		},
		"green at once when every expected check has reported": {
			checks: []Check{job(1, 1, "test", Success), own}, runs: []Run{run(1, Success)},
			policy: Policy{Expected: []string{"test", "moltenhub", "coverage"}, Ignore: []string{"coverage"}},
			want:   verdict{Outcome: Green, Passed: 1},
		},
		"the base's names do not make it green": {
			checks: []Check{status(1, "cla", Success)}, policy: Policy{Expected: []string{"cla"}, Partial: true},
			want: verdict{Outcome: Running, Passed: 1, Deadline: grace},
		},
		"the base's names are enough for red": {
			checks: []Check{status(1, "test", Failure)}, policy: Policy{Expected: []string{"test"}, Partial: true},
			want: verdict{Outcome: Red, Failed: []int64{1}},
		},
		"an expected check is missing": {
			checks: []Check{job(1, 1, "test", Success)}, policy: Policy{Expected: []string{"test", "lint"}},
			want: verdict{Outcome: Running, Passed: 1, Deadline: grace},
		},
		"a workflow is between two jobs": {
			checks: []Check{job(1, 1, "build", Success)}, runs: []Run{run(1, Pending)},
			policy: Policy{Expected: []string{"build"}}, after: grace,
			want: verdict{Outcome: Running, Passed: 1, Pending: []string{"CI"}, Deadline: timeout},
		},
		"red waits for the rest": {
			checks: []Check{job(1, 1, "lint", Failure), job(1, 2, "test", Pending)}, runs: []Run{run(1, Pending)}, after: grace,
			want: verdict{Outcome: Running, Failed: []int64{1}, Pending: []string{"test"}, Deadline: timeout},
		},
		"failures come together": {
			checks: []Check{job(1, 2, "test", Failure), job(1, 1, "lint", Failure)}, runs: []Run{run(1, Failure)},
			policy: Policy{Expected: []string{"lint", "test"}},
			want:   verdict{Outcome: Red, Failed: []int64{1, 2}},
		},
		"jobs cancelled by a failing matrix are not blamed": {
			checks: []Check{job(1, 1, "a", Failure), job(1, 2, "b", Cancelled), job(2, 3, "c", Cancelled)}, after: grace,
			want: verdict{Outcome: Red, Failed: []int64{1, 3}},
		},
		"a re-run replaces its result": {
			checks: []Check{job(1, 2, "test", Success), job(1, 1, "test", Failure), status(1, "CI/x", Failure), status(2, "ci/x", Success)},
			after:  grace, want: verdict{Outcome: Green, Passed: 2},
		},
		"a result that was re-run is running until replaced": {
			checks: []Check{job(1, 1, "test", Failure)}, runs: []Run{run(1, Failure)}, policy: Policy{Reran: []int64{1}}, after: grace,
			want: verdict{Outcome: Running, Pending: []string{"test"}, Deadline: timeout},
		},
		"same name in two workflows": {
			checks: []Check{job(1, 1, "test", Failure), job(2, 2, "test", Success)}, runs: []Run{run(1, Failure), run(2, Success)},
			policy: Policy{Required: require("test")},
			want:   verdict{Outcome: Red, Failed: []int64{1}, Passed: 1},
		},
		"a new run of a workflow replaces the old one": {
			checks: []Check{job(1, 1, "test (${{ matrix.os }})", Cancelled), job(2, 2, "test (linux)", Success)},
			runs:   []Run{run(1, Cancelled), {ID: 2, Workflow: 1, Event: "pull_request", State: Success}}, after: grace,
			want: verdict{Outcome: Green, Passed: 1},
		},
		"a workflow fails although no job did": {
			checks: []Check{job(1, 5, "build", Success)}, runs: []Run{run(1, Failure), run(2, Interrupted)}, after: grace,
			want: verdict{Outcome: Red, Failed: []int64{1, 2}, Passed: 1},
		},
		"ignored by glob, even while its workflow runs": {
			checks: []Check{job(1, 1, "test", Success), job(1, 2, "bench [arm]", Pending), status(3, "Codecov/patch/x", Failure)},
			runs:   []Run{run(1, Pending)}, policy: Policy{Ignore: []string{"codecov*", "bench [a?m]"}}, after: grace,
			want: verdict{Outcome: Green, Passed: 1},
		},
		"ignored by workflow": {
			checks: []Check{job(1, 1, "test", Failure)}, runs: []Run{run(1, Failure)}, policy: Policy{Ignore: []string{"ci"}}, after: grace,
			want: verdict{Outcome: NoCI},
		},
		"only required checks count, at once": {
			checks: []Check{job(1, 1, "test", Success), job(1, 2, "slow", Pending), status(3, "extra", Failure)},
			runs:   []Run{run(1, Pending)}, policy: Policy{Required: require("test")},
			want: verdict{Outcome: Green, Passed: 1},
		},
		"a failed required job waits for its run": {
			checks: []Check{job(1, 1, "test", Failure)}, runs: []Run{run(1, Pending)}, policy: Policy{Required: require("test")},
			want: verdict{Outcome: Running, Failed: []int64{1}, Pending: []string{"CI"}, Deadline: timeout},
		},
		"the App's own check is required": {
			checks: []Check{job(1, 1, "test", Success), own}, policy: Policy{Required: require("test", "moltenhub")},
			want: verdict{Outcome: Green, Passed: 1},
		},
		"the App's own check is required and not there yet": {
			checks: []Check{job(1, 1, "test", Failure)}, after: grace,
			policy: Policy{Required: append(require("moltenhub"), Required{Name: "review", AppID: ownApp}), OwnName: "moltenhub"},
			want:   verdict{Outcome: Red, Failed: []int64{1}},
		},
		"a required check from the wrong App": {
			checks: []Check{job(1, 1, "scan", Success)}, policy: Policy{Required: []Required{{Name: "scan", AppID: 99}}}, after: grace,
			want: verdict{Outcome: Running, Pending: []string{"scan"}, Deadline: timeout},
		},
		"a required check never appears": {
			checks: []Check{job(1, 1, "test", Success)}, policy: Policy{Required: require("test", "e2e")}, after: timeout,
			want: verdict{Outcome: TimedOut, Passed: 1, Pending: []string{"e2e"}},
		},
		"required checks, but no CI starts": {
			policy: Policy{Required: require("test")}, after: grace,
			want: verdict{Outcome: Running, Pending: []string{"test"}, Deadline: timeout},
		},
		"running for too long": {
			checks: []Check{job(1, 1, "test", Pending)}, after: timeout,
			want: verdict{Outcome: TimedOut, Pending: []string{"test"}},
		},
		"approval does not use up the timeout": {
			runs: []Run{run(1, Unapproved)}, policy: Policy{Required: require("test")}, after: 5 * timeout,
			want: verdict{Outcome: AwaitingApproval, Pending: []string{"CI", "test"}, Deadline: MaxWait},
		},
		"a check that is queued behind an approval": {
			checks: []Check{status(1, "gate", Pending)}, runs: []Run{run(1, Unapproved)}, after: 5 * timeout,
			want: verdict{Outcome: AwaitingApproval, Pending: []string{"CI", "gate"}, Deadline: MaxWait},
		},
		"the timeout starts when approval is given": {
			runs: []Run{{ID: 1, Name: "CI", State: Pending, Started: pushed.Add(5 * timeout)}}, after: 5*timeout + grace,
			want: verdict{Outcome: Running, Pending: []string{"CI"}, Deadline: 6 * timeout},
		},
		"approval never comes": {
			runs: []Run{run(1, Unapproved)}, after: MaxWait,
			want: verdict{Outcome: TimedOut, Pending: []string{"CI"}},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tt.policy.OwnApp, tt.policy.Grace, tt.policy.Timeout = ownApp, grace, timeout
			v := Judge(Snapshot{tt.checks, tt.runs}, tt.policy, pushed, pushed.Add(tt.after))
			got := verdict{Outcome: v.Outcome, Pending: v.Pending, Passed: v.Passed}
			for _, c := range v.Failed {
				got.Failed = append(got.Failed, c.ID)
			}
			if !v.Deadline.IsZero() {
				got.Deadline = v.Deadline.Sub(pushed)
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("verdict (-want +got):\n%s", diff)
			}
		})
	}
}

func TestSnapshotLookups(t *testing.T) {
	t.Parallel()
	base := Snapshot{Checks: []Check{job(2, 3, "test", Success), job(1, 1, "test", Failure), job(1, 2, "lint", Cancelled)}}
	if diff := cmp.Diff([]string{"lint", "test"}, base.Names()); diff != "" {
		t.Errorf("Names (-want +got):\n%s", diff)
	}
	for check, want := range map[Check]bool{
		job(1, 9, "test", Failure): true,
		job(2, 9, "test", Failure): false,
		job(1, 9, "lint", Failure): false,
	} {
		if got := base.Fails(check); got != want {
			t.Errorf("Fails(%s of workflow %d) = %t, want %t", check.Name, check.Workflow, got, want)
		}
	}
}
