package checks

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Required is a check that a branch demands.
type Required struct {
	Name  string `json:"name"`
	AppID int64  `json:"app_id,omitempty"` // 0: from any source
}

// GitHub does not say which App set a commit status, so its name must do.
func (r Required) metBy(c Check) bool {
	return strings.EqualFold(r.Name, c.Name) && (r.AppID == 0 || r.AppID == c.AppID || c.Source == CommitStatus)
}

// Policy says which checks count and how long to wait for them.
type Policy struct {
	// Required checks are the only ones that count, if there are any.
	Required []Required
	// Expected names were seen on the base or on an earlier head. Once all have
	// reported, there is no need to wait out Grace.
	Expected []string
	// Partial says that Expected may lack names, as the base lacks the checks
	// that run only on pull requests. That is enough for red, which is looked at
	// again after the repair, but not for green, which is final.
	Partial bool
	// Ignore holds names of checks or workflows, in any letter case. A * stands
	// for any text, slashes included, and a ? for one character.
	Ignore []string
	// OwnApp's checks never count. OwnName is the name of its check, for when
	// that is required or expected and has not been created yet.
	OwnApp  int64
	OwnName string
	// Grace is how long a check may take to appear.
	Grace time.Duration
	// Timeout is how long CI may go on after the last thing started, so that a
	// wait for approval does not use it up. Zero leaves only MaxWait.
	Timeout time.Duration
	// Reran holds IDs of results that were re-run. They count as running until
	// they are replaced.
	Reran []int64
}

// MaxWait bounds the wait for a person's approval.
const MaxWait = 7 * 24 * time.Hour

// ignorer returns a test for the names in Ignore.
func (p Policy) ignorer() func(name string) bool {
	if len(p.Ignore) == 0 {
		return func(string) bool { return false }
	}
	wildcards := strings.NewReplacer(`\\`, `\\`, `\*`, `.*`, `\?`, `.`)
	patterns := make([]string, len(p.Ignore))
	for i, glob := range p.Ignore {
		patterns[i] = wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(glob, "?")))
	}
	return regexp.MustCompile(`(?is)^(?:` + strings.Join(patterns, "|") + `)$`).MatchString
}

// scope is a snapshot seen through a policy.
type scope struct {
	checks   []Check    // all but the ignored and the App's own
	required []Required // likewise
	expected []Required // likewise
}

func (p Policy) scope(s Snapshot) scope {
	ignored := p.ignorer()
	ignoredRun := map[int64]bool{}
	for _, r := range s.Runs {
		ignoredRun[r.ID] = ignored(r.Name)
	}

	var in scope
	var left []Check
	for _, c := range s.Checks {
		if ignored(c.Name) || ignoredRun[c.Run] || p.owns(c.AppID) {
			left = append(left, c)
			continue
		}
		if c.Failed() && slices.Contains(p.Reran, c.ID) {
			c.State = Pending
		}
		in.checks = append(in.checks, c)
	}
	jobs, leftJobs := byRun(in.checks), byRun(left)
	for _, r := range s.Runs {
		if !ignoredRun[r.ID] && !r.explainedBy(jobs[r.ID], leftJobs[r.ID]) {
			in.checks = append(in.checks, Check{
				Name: r.Name, ID: r.ID, State: r.State, URL: r.URL, Source: WholeRun,
				Run: r.ID, Workflow: r.Workflow, Started: r.Started,
			})
		}
	}

	counts := func(r Required) bool {
		if ignored(r.Name) || p.owns(r.AppID) || strings.EqualFold(r.Name, p.OwnName) {
			return false
		}
		return slices.ContainsFunc(in.checks, r.metBy) || !slices.ContainsFunc(left, r.metBy)
	}
	for _, r := range p.Required {
		if counts(r) {
			in.required = append(in.required, r)
		}
	}
	for _, name := range p.Expected {
		if r := (Required{Name: name}); counts(r) {
			in.expected = append(in.expected, r)
		}
	}
	return in
}

func (p Policy) owns(app int64) bool { return app != 0 && app == p.OwnApp }

func byRun(checks []Check) map[int64][]Check {
	jobs := map[int64][]Check{}
	for _, c := range checks {
		jobs[c.Run] = append(jobs[c.Run], c)
	}
	return jobs
}

// explainedBy reports whether the run's jobs say all there is to say about it.
// If not, the run counts as a check: it has jobs yet to create, or it failed
// although no job did.
func (r Run) explainedBy(counted, ignored []Check) bool {
	explains := func(c Check) bool { return !c.State.finished() || r.State.failed() && c.Failed() }
	return r.State == Success || slices.ContainsFunc(counted, explains) || slices.ContainsFunc(ignored, explains)
}

// counted returns the checks that decide the verdict.
func (in scope) counted() []Check {
	if len(in.required) == 0 {
		return in.checks
	}
	required := func(c Check) bool {
		return c.Source != WholeRun && slices.ContainsFunc(in.required, func(r Required) bool { return r.metBy(c) })
	}
	// A job cannot be re-run before its run ends, and may be about to be replaced.
	failing := map[int64]bool{}
	for _, c := range in.checks {
		if c.Run != 0 && c.Failed() && required(c) {
			failing[c.Run] = true
		}
	}
	// Whatever is unfinished may yet produce a required check that is missing.
	incomplete := len(in.missing(in.required)) > 0
	return slices.DeleteFunc(slices.Clone(in.checks), func(c Check) bool {
		awaited := !c.State.finished() && (incomplete || failing[c.Run])
		return !awaited && !required(c)
	})
}

// missing returns the names among wanted that nothing has reported.
func (in scope) missing(wanted []Required) []string {
	var names []string
	for _, r := range wanted {
		if !slices.ContainsFunc(in.checks, func(c Check) bool { return c.Source != WholeRun && r.metBy(c) }) {
			names = append(names, r.Name)
		}
	}
	return names
}
