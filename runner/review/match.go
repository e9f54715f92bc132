package review

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// How alike two reports must read to be one finding. The less their place
// says, the more their words must. In doubt they stay two, since a repeated
// comment does less harm than a fault that is hidden.
const (
	alikeInPlace   = 0.4  // they quote the same code
	alikeRewritten = 0.55 // the earlier one's code is gone
	alikeElsewhere = 0.85 // the earlier one's code is in another part of the file
	alikeRepeated  = 0.8  // the answer itself treats them as two

	nearby = 2 // lines by which two reports of one place may differ
)

// match returns, for each finding of the answer, the id of the entry that it
// restates, or "". The best pairs are made first, and each entry is used once,
// so that a fault which occurs twice in a file stays two findings.
func (l *Ledger) match(answer Answer, code *sources) []string {
	type pair struct {
		finding, gap int
		id           string
		score        float64
	}
	closed := map[string]bool{}
	for _, r := range answer.Earlier {
		closed[normalID(r.ID)] = r.State != Open
	}
	var pairs []pair
	targets, taken := make([]string, len(answer.Findings)), map[string]bool{}
	for i, f := range answer.Findings {
		if e := l.find(f.ID); e != nil {
			targets[i], taken[e.ID] = e.ID, true
			continue
		}
		for _, e := range l.Entries {
			if e.Path != f.Path || e.ID == f.Reverses {
				continue
			}
			score, need := e.compare(f, code.file(f.Path))
			if closed[e.ID] {
				need = max(need, alikeRepeated)
			}
			if score >= need {
				pairs = append(pairs, pair{i, gap(e.Finding, f), e.ID, score - need})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.gap, b.gap)) })
	for _, p := range pairs {
		if targets[p.finding] == "" && !taken[p.id] {
			targets[p.finding], taken[p.id] = p.id, true
		}
	}
	return targets
}

// repeats reports whether the answer that holds f has already said the same.
func (l *Ledger) repeats(f Finding, code *sources) bool {
	return slices.ContainsFunc(l.Entries, func(e Entry) bool {
		if e.Path != f.Path || gap(e.Finding, f) > 0 || e.ID == f.Reverses || e.State == Fixed || e.State == Refuted {
			return false
		}
		score, _ := e.compare(f, code.file(f.Path))
		return score >= alikeRepeated
	})
}

// compare returns how alike f and the entry read, from 0 to 1, and how alike
// they must read given where they are.
func (e *Entry) compare(f Finding, file *source) (score, need float64) {
	near := gap(e.Finding, f) <= nearby
	switch unknown := e.Code == (Fingerprint{}) || f.Line == 0; {
	case near && f.Line != 0:
		need = alikeInPlace
	case e.Outdated, unknown:
		need = alikeRewritten
	default:
		need = alikeElsewhere
	}
	title, quoted := file.said.in(f.Title), file.said.in(file.quote(f))
	problem := overlap(file.said.in(e.Problem), file.said.in(f.Problem))
	for _, earlier := range append([]string{e.Title}, e.Titles...) {
		known := file.said.in(earlier)
		alike, shared := overlap(known, title), known.shared(title)
		switch {
		case strings.EqualFold(earlier, f.Title):
			alike = 1
		case shared == 0, known.singlesOut(title, quoted) && title.singlesOut(known, quoted):
			continue
		case shared == 1:
			alike = min(alike, problem) // one word is often just the function's name
		}
		// Titles such as "Unchecked error" recur, so away from the place the
		// problem must agree too.
		mean := (alike + problem) / 2
		if score = max(score, mean); near {
			score = max(score, alike)
		}
	}
	return score, need
}

// gap is the number of lines from one finding to the other; 0 if they overlap.
func gap(a, b Finding) int { return max(0, a.first()-b.Line, b.first()-a.Line) }

var (
	word = regexp.MustCompile(`\p{Han}|[\p{L}\p{N}]+`)
	// Line numbers change with every push, and the other words say nothing.
	filler = regexp.MustCompile(`\b(lines? \d+|an?|the|is|are|be|of|in|on|to|for|by|and|or|if|it|its|when|with|that|this|can|may|will|should)\b`)
)

// words is a set of words, cut short so that "divides" meets "division".
type words map[string]bool

// glossary splits each text once, although every finding meets every entry.
type glossary map[string]words

func (g glossary) in(text string) words {
	if g[text] == nil {
		g[text] = wordsOf(text)
	}
	return g[text]
}

func wordsOf(text string) words {
	const stem = 4
	text = text[:min(len(text), maxLine)] // the opening says enough
	set := words{}
	for _, w := range word.FindAllString(filler.ReplaceAllString(strings.ToLower(text), " "), -1) {
		if letters := []rune(w); len(letters) > stem && !isNumber(w) {
			w = string(letters[:stem])
		}
		set[w] = true
	}
	return set
}

func isNumber(w string) bool { return strings.ContainsFunc(w, unicode.IsDigit) }

func (w words) shared(other words) (n int) {
	for each := range w {
		if other[each] {
			n++
		}
	}
	return n
}

// singlesOut reports whether w names a number, or a part of the quoted code,
// that other does not. "No nil check for user" and "No nil check for order"
// read alike, but each singles out its own subject.
func (w words) singlesOut(other, quoted words) bool {
	for each := range w {
		if !other[each] && (quoted[each] || isNumber(each)) {
			return true
		}
	}
	return false
}

// overlap is the Dice coefficient of two sets.
func overlap(a, b words) float64 {
	return 2 * float64(a.shared(b)) / float64(max(1, len(a)+len(b)))
}
