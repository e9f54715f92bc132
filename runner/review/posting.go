package review

import (
	"regexp"
	"slices"
)

// MaxPosted is the most findings in one review. The rest wait for the next.
const MaxPosted = maxFindings

// Claim is a task's intent to post a finding. It keeps a review that runs
// beside the task from posting it too, and says where to look if the task is
// cut off.
type Claim struct {
	Task   string `json:"task"`
	Review string `json:"review"` // the key of the review that is to show it
}

// Unposted returns the open findings that are not known to be on the pull request.
func (l *Ledger) Unposted() []Entry {
	return slices.DeleteFunc(l.Open(), func(e Entry) bool { return e.Posted })
}

// Claim takes those of the findings that are still to be posted and that no
// other claim holds, and returns them, the worst first.
func (l *Ledger) Claim(claim Claim, findings []Entry) []Entry {
	taken := slices.DeleteFunc(slices.Clone(findings), func(f Entry) bool {
		e := l.find(f.ID)
		return e == nil || e.State != Open || e.Posted || e.Claim != Claim{} && e.Claim != claim
	})
	order := []Severity{High, Medium, Low}
	slices.SortStableFunc(taken, func(a, b Entry) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	taken = taken[:min(len(taken), MaxPosted)]
	for _, f := range taken {
		l.find(f.ID).Claim = claim
	}
	return taken
}

// Release ends a claim, whose review was posted or never will be.
func (l *Ledger) Release(claim Claim, posted bool) {
	for i := range l.Entries {
		if e := &l.Entries[i]; e.Claim == claim {
			e.Claim, e.Posted = Claim{}, posted
		}
	}
}

// Unresolved returns the fixed and refuted findings whose threads are still to be resolved.
func (l *Ledger) Unresolved() []Entry {
	return slices.DeleteFunc(slices.Clone(l.Entries), func(e Entry) bool {
		return e.State != Fixed && e.State != Refuted || e.Resolved || !e.MayBePosted()
	})
}

// MarkResolved records that the threads of these findings are dealt with.
func (l *Ledger) MarkResolved(findings []Entry) {
	for _, f := range findings {
		if e := l.find(f.ID); e != nil && e.State == f.State {
			e.Resolved = true
		}
	}
}

// MayBePosted reports whether the finding is on the pull request, or was about to be.
func (e Entry) MayBePosted() bool { return e.Posted || e.Claim != Claim{} }

var (
	dismissal = regexp.MustCompile(`(?i)^\s*dismiss((?:(?:[\s,]|\band\b)+` + idPrefix + `\d+\b)+)`)
	findingID = regexp.MustCompile(`(?i)` + idPrefix + `\d+`)
)

// Dismissals returns the ids in an order such as "dismiss MH1, MH3". Findings
// in a review's body have no thread to resolve, so they need words.
func Dismissals(order string) []string {
	return findingID.FindAllString(dismissal.FindString(order), -1)
}

// Has reports whether there is a finding with that id.
func (l *Ledger) Has(id string) bool { return l.find(id) != nil }
