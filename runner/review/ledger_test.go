package review

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const program = `package stats

func Mean(values []int) int {
	total := sum(values)
	return total / len(values)
}

func Save(user *User, order *Order) {
	file.Close()
	store(user.ID, order.ID)
	flush()
	wait()
	notify()
	file.Close()
}
`

var (
	byZero    = Finding{Path: "a.go", Line: 5, Title: "Division by zero for an empty slice", Problem: "Mean panics when values is empty.", Replacement: "fix"}
	truncates = Finding{Path: "a.go", Line: 5, Title: "Integer division truncates the mean", Problem: "For 1 and 2 the result is 1, not 1.5."}
	unchecked = Finding{Path: "a.go", Line: 9, Title: "Unchecked error", Problem: "A failed Close loses the data."}
	guarded   = strings.Replace(program, "total / len(values)", "total / max(1, len(values))", 1)
)

func at(f Finding, line int) Finding { f.Line = line; return f }

func worded(f Finding, title, problem string) Finding { f.Title, f.Problem = title, problem; return f }

func report(findings ...Finding) Answer { return Answer{Findings: findings} }

func ruled(id string, state State, findings ...Finding) Answer {
	return Answer{Findings: findings, Earlier: []Ruling{{ID: id, State: state}}}
}

func commit(name, source string) Pass {
	return Pass{Commit: name, Source: func(string) []byte { return []byte(source) }}
}

// apply stores and reloads the ledger, as a restart would, and then checks
// what the pass does to it.
func apply(t *testing.T, l *Ledger, answer Answer, pass Pass, want string) {
	t.Helper()
	stored := check.Sure(json.Marshal(l))
	*l = Ledger{}
	check.OK(t, json.Unmarshal(stored, l))
	delta := l.Apply(answer, pass)
	var words []string
	for i, entries := range [][]Entry{delta.New, delta.Fixed, delta.Refuted, delta.Reopened} {
		for _, e := range entries {
			words = append(words, []string{"new", "fixed", "refuted", "reopened"}[i]+" "+e.ID)
		}
	}
	if r := delta.Reversal; r != nil {
		words = append(words, fmt.Sprintf("%s undoes %q", r.Wants.ID, r.Undoes.ID))
	}
	if got := strings.Join(words, ", "); got != want || delta.Changed() != (want != "") {
		t.Fatalf("delta = %q (changed: %v), want %q", got, delta.Changed(), want)
	}
}

func TestSecondReport(t *testing.T) {
	t.Parallel()
	moved := strings.Repeat("// licence\n", 40) + program
	noUser := Finding{Path: "a.go", Line: 10, Title: "Missing nil check for user", Problem: "Save panics when user is nil."}
	drifted := worded(byZero, "Mean divides by zero when the slice is empty", "With no values the call panics.")
	renamed := commit("c2", moved)
	renamed.Renames = map[string]string{"a.go": "b.go"}
	elsewhere, named, invented, wholeFile := byZero, truncates, truncates, at(byZero, 0)
	elsewhere.Path, named.ID, invented.ID = "b.go", "MH1", "F1"

	const same, another = "", "new MH2"
	for name, c := range map[string]struct {
		first, second Finding
		pass          Pass
		want          string
	}{
		"word for word":          {byZero, byZero, commit("c1", program), same},
		"by id alone":            {byZero, named, commit("c1", program), same},
		"wording drifts":         {byZero, drifted, commit("c1", program), same},
		"a line off":             {byZero, at(drifted, 4), commit("c1", program), same},
		"moved and reworded":     {byZero, at(drifted, 45), commit("c2", moved), same},
		"moved, now with CRLF":   {byZero, at(drifted, 45), commit("c2", strings.ReplaceAll(moved, "\n", "\r\n")), same},
		"renamed":                {byZero, at(elsewhere, 45), renamed, same},
		"moved and rewritten":    {byZero, at(drifted, 45), commit("c2", strings.Repeat("\n", 40)+guarded), same},
		"now with a line":        {wholeFile, byZero, commit("c1", program), same},
		"no source":              {byZero, byZero, Pass{Commit: "c2"}, same},
		"beyond the file":        {at(byZero, 99), at(byZero, 99), commit("c2", program), same},
		"line number in title":   {worded(byZero, "Panic on line 5", "x"), at(worded(byZero, "Panic on line 45", "x"), 45), commit("c2", moved), same},
		"in Chinese":             {worded(byZero, "空切片导致除零错误", "x"), worded(byZero, "切片为空时除零", "y"), commit("c1", program), same},
		"other fault, same line": {byZero, truncates, commit("c1", program), another},
		"made-up id":             {byZero, invented, commit("c1", program), another},
		"other subject":          {noUser, worded(noUser, "Missing nil check for order", "Save panics when order is nil."), commit("c1", program), another},
		"other number":           {worded(byZero, "Fault in case 1", "x"), worded(byZero, "Fault in case 2", "x"), commit("c1", program), another},
		"other file":             {byZero, elsewhere, commit("c1", program), another},
		"common title elsewhere": {unchecked, at(worded(unchecked, unchecked.Title, "The sum can overflow unnoticed."), 4), commit("c1", program), another},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var l Ledger
			apply(t, &l, report(c.first), commit("c1", program), "new MH1")
			claim := Claim{"task", "review"}
			l.Claim(claim, l.Open())
			l.Release(claim, true)
			apply(t, &l, report(c.second), c.pass, c.want)
			if got, want := len(l.Unposted()), len(l.Entries)-1; got != want {
				t.Errorf("%d findings to post, want %d", got, want)
			}
		})
	}
}

func TestOneAnswer(t *testing.T) {
	t.Parallel()
	var l Ledger
	answer := report(byZero, truncates, byZero, unchecked, at(unchecked, 14))
	apply(t, &l, answer, commit("c1", program), "new MH1, new MH2, new MH3, new MH4")
	apply(t, &l, answer, commit("c1", program), "")

	// After five more lines, the first Close is where the second was.
	apply(t, &l, Answer{}, commit("c2", strings.Repeat("\n", 5)+program), "")
	if open := l.Open(); len(open) != 4 || open[2].Line != 14 || open[3].Line != 19 {
		t.Errorf("open findings = %+v", open)
	}
}

func TestStates(t *testing.T) {
	t.Parallel()
	var l Ledger
	apply(t, &l, report(byZero, unchecked), commit("c1", program), "new MH1, new MH2")
	apply(t, &l, ruled("MH1", Fixed), commit("c1", program), "") // nothing was pushed
	apply(t, &l, ruled("MH9", Fixed), commit("c1", program), "")
	apply(t, &l, ruled("MH2", Refuted), commit("c1", program), "refuted MH2")
	apply(t, &l, report(unchecked), commit("c1", program), "reopened MH2")

	apply(t, &l, Answer{}, commit("c2", guarded), "")
	if e := l.Open()[0]; !e.Outdated || e.Replacement != "" {
		t.Errorf("a finding on rewritten code = %+v, want it outdated, with no replacement", e)
	}
	apply(t, &l, ruled("MH1", Fixed), commit("c2", guarded), "fixed MH1")
	apply(t, &l, ruled("MH1", Open), commit("c2", guarded), "reopened MH1")

	if !l.Dismiss("mh2") || l.Dismiss("MH2") || l.Dismiss("MH9") {
		t.Error("only the first dismissal of a known finding should count")
	}
	apply(t, &l, ruled("MH2", Open, at(unchecked, 10)), commit("c3", "\n"+guarded), "")
	if open := l.Open(); len(open) != 1 || open[0].ID != "MH1" {
		t.Errorf("open findings = %+v", open)
	}
}

func TestReversal(t *testing.T) {
	t.Parallel()
	hides := worded(byZero, "The guard hides an empty slice", "Callers get 0 and cannot tell that there was no data.")
	start := func(t *testing.T) *Ledger {
		var l Ledger
		apply(t, &l, report(byZero), commit("c1", program), "new MH1")
		return &l
	}
	t.Run("A, B, A", func(t *testing.T) {
		l := start(t)
		apply(t, l, ruled("MH1", Fixed, hides, unchecked), commit("c2", guarded), "new MH2, new MH3, fixed MH1")
		apply(t, l, ruled("MH2", Fixed, byZero), commit("c3", program), `fixed MH2, reopened MH1, MH1 undoes "MH2"`)
		apply(t, l, report(byZero), commit("c3", program), "")
	})
	t.Run("declared", func(t *testing.T) {
		declared := hides
		declared.Reverses = "MH1"
		apply(t, start(t), ruled("MH1", Fixed, declared), commit("c2", guarded), `new MH2, fixed MH1, MH2 undoes "MH1"`)
		apply(t, start(t), report(declared), commit("c1", program), "new MH2")
	})
	t.Run("comes back alone", func(t *testing.T) {
		l := start(t)
		apply(t, l, ruled("MH1", Fixed), commit("c2", guarded), "fixed MH1")
		apply(t, l, report(byZero), commit("c3", program), `reopened MH1, MH1 undoes ""`)
	})
}
