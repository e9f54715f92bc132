package review

import (
	"cmp"
	"slices"
	"strconv"
)

// idPrefix is unlike the ids that a model makes up, such as "1" or "F1", so
// that one of those never names an entry by chance.
const idPrefix = "MH"

// State is where a finding stands.
type State string

// The states of a finding. Only a person can dismiss one, and that is final.
const (
	Open      State = "open"
	Fixed     State = "fixed"
	Refuted   State = "refuted"
	Dismissed State = "dismissed"
)

// Ledger is every finding on one pull request. The zero value is empty, and
// it is stored as JSON.
type Ledger struct {
	Commit   string   `json:"commit"` // the last one reviewed
	Entries  []Entry  `json:"entries"`
	Coverage Coverage `json:"coverage,omitempty"` // of the change at Commit
}

// Entry is a finding and its history. Its path and lines follow the code from
// commit to commit; its words are those of the latest report.
type Entry struct {
	Finding
	State  State  `json:"state"`
	Since  string `json:"since"`            // the commit at which a pass gave it that state
	Reason string `json:"reason,omitempty"` // the reviewer's, for its latest ruling
	Posted bool   `json:"posted,omitempty"`
	Claim  Claim  `json:"claim,omitzero"`
	// Resolved says that the App has dealt with the finding's thread in this
	// state, so one that a person opens again stays open.
	Resolved bool `json:"resolved,omitempty"`
	// Outdated says that the quoted code has been rewritten or removed, so the
	// lines are only where it was.
	Outdated bool        `json:"outdated,omitempty"`
	Code     Fingerprint `json:"code,omitzero"`
	Titles   []string    `json:"titles,omitempty"` // earlier wordings
}

// Pass is what one pass looked at.
type Pass struct {
	Commit  string
	Source  func(path string) []byte // a file at Commit; nil if there is none
	Renames map[string]string        // old path to new, since the Ledger's Commit
}

// Delta is what a pass did to the ledger.
type Delta struct {
	New, Fixed, Refuted, Reopened []Entry
	// Reversal is set when repairing the findings would undo an earlier repair.
	Reversal *Reversal
}

// Changed reports whether the pass added a finding or changed the state of one.
func (d Delta) Changed() bool {
	return len(d.New)+len(d.Fixed)+len(d.Refuted)+len(d.Reopened) > 0
}

// Reversal is a choice for a person: the review wants two things, and the
// repair of each undoes the other.
type Reversal struct {
	Wants Entry // what this pass asks for
	// Undoes is the finding whose repair would be lost. Its ID is empty when
	// Wants came back although no other finding had been repaired since.
	Undoes Entry
}

// Apply folds one pass's answer into the ledger. An entry that the answer does
// not mention keeps its state, unless its repair has plainly been undone. A
// ruling on an unknown id is ignored.
func (l *Ledger) Apply(answer Answer, pass Pass) Delta {
	code := &sources{read: pass.Source, files: map[string]*source{}}
	var undone []int
	if pass.Commit == "" || pass.Commit != l.Commit {
		undone = l.follow(pass.Renames, code)
	}
	before := slices.Clone(l.Entries)
	targets := l.match(answer, code)

	for _, ruling := range answer.Earlier {
		if e := l.find(ruling.ID); e != nil {
			e.rule(ruling, pass.Commit)
		}
	}
	for _, i := range undone {
		if e := &l.Entries[i]; !slices.ContainsFunc(answer.Earlier, func(r Ruling) bool { return r.ID == e.ID }) {
			e.become(Open, pass.Commit)
		}
	}
	for i, f := range answer.Findings {
		switch e := l.find(targets[i]); {
		case e != nil:
			e.restate(f, code, pass.Commit)
		case !l.repeats(f, code):
			l.Entries = append(l.Entries, Entry{Finding: Finding{ID: idPrefix + strconv.Itoa(len(l.Entries)+1)}})
			l.Entries[len(l.Entries)-1].restate(f, code, pass.Commit)
		}
	}
	l.Commit = pass.Commit
	return l.delta(before)
}

// follow moves each entry to where its code is now. It returns the fixed ones
// whose code had gone and is back, surroundings and all.
func (l *Ledger) follow(renames map[string]string, code *sources) (undone []int) {
	for i := range l.Entries {
		e := &l.Entries[i]
		e.Path = cmp.Or(renames[e.Path], e.Path)
		if e.Code == (Fingerprint{}) {
			continue
		}
		shift, found := code.file(e.Path).locate(e.Finding, e.Code)
		wasGone := e.Outdated
		if e.Outdated = !found; e.Outdated {
			e.Replacement = ""
		}
		if e.Line += shift; e.StartLine != 0 {
			e.StartLine += shift
		}
		if e.State == Fixed && wasGone && code.file(e.Path).fingerprint(e.Finding) == e.Code {
			undone = append(undone, i)
		}
	}
	return undone
}

func (e *Entry) rule(r Ruling, commit string) {
	switch {
	case e.State == Dismissed:
		return
	case r.State == Fixed && (e.State == Refuted || e.State == Open && e.settledAt(commit)):
		return // there was nothing to fix, or no commit that could have fixed it
	}
	e.become(r.State, commit)
	e.Reason = r.Reason
}

// restate takes a report of the entry's fault.
func (e *Entry) restate(f Finding, code *sources, commit string) {
	const titlesKept = 5
	if e.State == Dismissed {
		return
	}
	if e.Title != "" && e.Title != f.Title && len(e.Titles) < titlesKept && !slices.Contains(e.Titles, e.Title) {
		e.Titles = append(e.Titles, e.Title)
	}
	f.ID, f.Reverses = e.ID, cmp.Or(f.Reverses, e.Reverses)
	e.Finding, e.Code, e.Outdated, e.Reason = f, code.file(f.Path).fingerprint(f), false, ""
	e.become(Open, commit)
}

func (e *Entry) become(state State, commit string) {
	if e.State != state {
		e.State, e.Since, e.Resolved = state, commit, false
	}
}

func (e *Entry) settledAt(commit string) bool { return commit != "" && e.Since == commit }

func (l *Ledger) delta(before []Entry) Delta {
	var d Delta
	for i, e := range l.Entries {
		switch {
		case i >= len(before):
			d.New = append(d.New, e)
			d.Reversal = cmp.Or(d.Reversal, l.declaredReversal(e))
		case e.State == before[i].State:
		case e.State == Fixed:
			d.Fixed = append(d.Fixed, e)
		case e.State == Refuted:
			d.Refuted = append(d.Refuted, e)
		default:
			d.Reopened = append(d.Reopened, e)
			d.Reversal = cmp.Or(d.Reversal, l.declaredReversal(e))
			// On one commit, a second opinion has undone no repair.
			if before[i].State == Fixed && !before[i].settledAt(l.Commit) {
				d.Reversal = cmp.Or(d.Reversal, &Reversal{Wants: e, Undoes: l.rival(i, before)})
			}
		}
	}
	return d
}

func (l *Ledger) declaredReversal(e Entry) *Reversal {
	if undone := l.find(e.Reverses); undone != nil && undone.State == Fixed {
		return &Reversal{Wants: e, Undoes: *undone}
	}
	return nil
}

// rival guesses whose repair brought entry i back: of the findings that were
// open since it was fixed, one that said it would, or else the closest.
func (l *Ledger) rival(i int, before []Entry) Entry {
	back := l.Entries[i]
	var rivals []Entry
	for j, was := range before {
		if j != i && (was.State == Open || was.State == Fixed && j > i) {
			rivals = append(rivals, l.Entries[j])
		}
	}
	if len(rivals) == 0 {
		return Entry{}
	}
	remoteness := func(e Entry) int {
		switch {
		case e.Reverses == back.ID:
			return -1
		case e.Path != back.Path:
			return maxLineNo
		default:
			return gap(e.Finding, back.Finding)
		}
	}
	slices.Reverse(rivals) // the latest wins a tie
	return slices.MinFunc(rivals, func(a, b Entry) int { return cmp.Compare(remoteness(a), remoteness(b)) })
}

// Open returns the open findings, oldest first.
func (l *Ledger) Open() []Entry {
	return slices.DeleteFunc(slices.Clone(l.Entries), func(e Entry) bool { return e.State != Open })
}

// Dismiss records that a person has set a finding aside, and reports whether
// that changed anything.
func (l *Ledger) Dismiss(id string) bool {
	e := l.find(id)
	if e == nil || e.State == Dismissed {
		return false
	}
	e.State, e.Reason = Dismissed, ""
	return true
}

func (l *Ledger) find(id string) *Entry {
	id = normalID(id)
	if i := slices.IndexFunc(l.Entries, func(e Entry) bool { return e.ID == id }); i >= 0 {
		return &l.Entries[i]
	}
	return nil
}
