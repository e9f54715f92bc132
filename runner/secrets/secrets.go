// Package secrets finds credentials in text that is about to leave the server.
//
// It knows two kinds: the server's own values, found exactly and in their
// common encodings, and whatever matches the rule set that gitleaks maintains.
// The text comes from an agent, so nothing in it can switch a rule off: there
// is no gitleaks:allow comment, and no repository's configuration is read.
package secrets

import (
	"cmp"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/moltenhub-app/moltenhub/runner/review/patch"
)

// Redacted stands in for a secret.
const Redacted = "[redacted]"

// OwnRule is the Rule of a Leak of one of the server's own values.
const OwnRule = "server-secret"

// Scanner finds secrets. It is safe for concurrent use.
type Scanner struct {
	mu    sync.Mutex
	own   []string
	rules func() *ruleSet
}

// Leak is where a secret was found. It never holds the secret.
type Leak struct {
	Path string `json:"path"`
	Line int    `json:"line"` // in the changed file; 0 for its name, or the file as a whole
	Rule string `json:"rule"`
}

// span is a secret's place in a text.
type span struct {
	start, end int
	rule       string
}

// New returns a Scanner that also knows these values. Those too short to be
// told from ordinary text are ignored. The rules are loaded on first use.
func New(values ...string) *Scanner {
	s := &Scanner{rules: sync.OnceValue(loadRules)}
	s.Add(values...)
	return s
}

// Add makes more of the server's own values known.
func (s *Scanner) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := slices.Clone(s.own) // a scan may be reading the old list
	for _, value := range values {
		own = append(own, spellings(value)...)
	}
	slices.Sort(own)
	s.own = slices.Compact(own)
}

func (s *Scanner) known() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.own
}

// Redact returns text with each secret replaced by Redacted.
func (s *Scanner) Redact(text string) string {
	var out strings.Builder
	done := 0
	for _, secret := range s.find("", text) {
		out.WriteString(text[done:secret.start])
		out.WriteString(Redacted)
		done = secret.end
	}
	return out.String() + text[done:]
}

// ScanText returns the secrets in a text that is no file, under the given name.
func (s *Scanner) ScanText(name, text string) []Leak {
	var leaks []Leak
	line, counted := 1, 0
	for _, secret := range s.find("", text) {
		line, counted = line+strings.Count(text[counted:secret.start], "\n"), secret.start
		leaks = append(leaks, Leak{name, line, secret.rule})
	}
	return leaks
}

// Scan returns the secrets in the lines and file names that a git diff adds, in
// the diff's order. A binary file is scanned only if the diff shows it as text.
func (s *Scanner) Scan(diff io.Reader) ([]Leak, error) {
	var leaks []Leak
	for file, err := range patch.Files(diff) {
		if err != nil {
			return nil, err
		}
		if file.IsDelete {
			continue
		}
		found := s.scanFile(file)
		if len(found) > 0 {
			path := s.Redact(strings.Clone(file.Path()))
			for _, leak := range slices.Compact(found) {
				leaks = append(leaks, Leak{path, leak.Line, leak.Rule})
			}
		}
	}
	return leaks, nil
}

func (s *Scanner) scanFile(file patch.File) []Leak {
	var leaks []Leak
	if rule := s.rules().secretFile(file.Path()); rule != "" {
		leaks = append(leaks, Leak{Rule: rule})
	}
	if file.IsNew || file.IsRename {
		for _, secret := range s.find("", file.Path()) {
			leaks = append(leaks, Leak{Rule: secret.rule})
		}
	}
	// The lines are scanned together, since a private key spans many.
	var added strings.Builder
	var ends, numbers []int
	for _, hunk := range file.TextFragments {
		number := int(hunk.NewPosition)
		for _, line := range hunk.Lines {
			if line.Op == gitdiff.OpAdd {
				added.WriteString(line.Line)
				ends, numbers = append(ends, added.Len()), append(numbers, number)
			}
			if line.New() {
				number++
			}
		}
	}
	for _, secret := range s.find(file.Path(), added.String()) {
		i, _ := slices.BinarySearch(ends, secret.start+1)
		leaks = append(leaks, Leak{Line: numbers[i], Rule: secret.rule})
	}
	return leaks
}

// find returns the secrets in text, in order, with those that overlap joined
// under the most telling rule. Path is empty for text that is not a file's.
func (s *Scanner) find(path, text string) []span {
	if text == "" {
		return nil
	}
	var spans []span
	for _, value := range s.known() {
		for start := range occurrences(text, value) {
			spans = append(spans, span{start, start + len(value), OwnRule})
		}
	}
	spans = append(spans, s.rules().find(path, text)...)
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var joined []span
	for _, next := range spans {
		if len(joined) == 0 || joined[len(joined)-1].end <= next.start {
			joined = append(joined, next)
			continue
		}
		last := &joined[len(joined)-1]
		if last.end = max(last.end, next.end); next.rule == OwnRule || last.rule == genericRule {
			last.rule = next.rule
		}
	}
	return joined
}

// occurrences yields the offsets of part in text.
func occurrences(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; from += len(part) {
			i := strings.Index(text[from:], part)
			if from += i; i < 0 || !yield(from) {
				return
			}
		}
	}
}
