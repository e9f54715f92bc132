package review

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Limits on an answer. Schema states the counts too.
const (
	maxAnswer   = 1 << 20
	maxFindings = 50
	maxGood     = 20
	maxListed   = 1000 // unread paths, or rulings
	maxLine     = 1 << 10
	maxText     = 16 << 10
	maxLineNo   = 1 << 30
)

// Agents often name a file as their shell shows it, below the jail's checkout.
var checkoutRoot = regexp.MustCompile(`^/task/[^/]+/`)

func fromRoot(name string) string { return path.Clean(checkoutRoot.ReplaceAllString(name, "")) }

// Verdict is the reviewer's conclusion.
type Verdict string

// The verdicts.
const (
	Clean    Verdict = "clean"
	Findings Verdict = "findings"
)

// Answer is what the reviewer returns from one pass. Its verdict covers only
// what it mentions: Ledger.Open says whether the pull request is clean.
type Answer struct {
	Verdict  Verdict   `json:"verdict"`
	Summary  string    `json:"summary"`
	Good     []string  `json:"good"`
	Unread   []string  `json:"unread"`
	Findings []Finding `json:"findings"` // the new ones
	Earlier  []Ruling  `json:"earlier"`
}

// Ruling is the reviewer's word on an earlier finding.
type Ruling struct {
	ID     string `json:"id"`
	State  State  `json:"state"` // Open, Fixed or Refuted
	Reason string `json:"reason"`
}

// Parse reads and checks the reviewer's last message. The error says what is
// wrong in words that can be handed back to the reviewer.
func Parse(answer string) (Answer, error) {
	if len(answer) > maxAnswer {
		return Answer{}, fmt.Errorf("the answer is longer than %d bytes", maxAnswer)
	}
	var a Answer
	decoder := json.NewDecoder(strings.NewReader(answer))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&a); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Answer{}, fmt.Errorf("%s cannot be a JSON %.40s", cmp.Or(wrong.Field, "the answer"), wrong.Value)
		}
		return Answer{}, fmt.Errorf("the answer is not the JSON object that the schema describes: %.200w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Answer{}, errors.New("the answer goes on after its JSON object")
	}
	if err := cmp.Or(a.normalize(), a.contradiction()); err != nil {
		return Answer{}, err
	}
	return a, nil
}

func (a *Answer) normalize() error {
	err := cmp.Or(
		choose("verdict", &a.Verdict, Clean, Findings),
		required("summary", &a.Summary, maxText),
		notes("good", &a.Good, maxGood),
		notes("unread", &a.Unread, maxListed),
		count("findings", len(a.Findings), maxFindings),
		count("earlier", len(a.Earlier), maxListed),
	)
	if err != nil {
		return err
	}
	for i := range a.Findings {
		if err := a.Findings[i].normalize(); err != nil {
			return fmt.Errorf("findings[%d]: %w", i, err)
		}
	}
	for i := range a.Earlier {
		r := &a.Earlier[i]
		r.ID = normalID(r.ID)
		if err := cmp.Or(required("id", &r.ID, maxLine), choose("state", &r.State, Open, Fixed, Refuted), bounded("reason", r.Reason, maxText)); err != nil {
			return fmt.Errorf("earlier[%d]: %w", i, err)
		}
	}
	return nil
}

func (a *Answer) contradiction() error {
	states := map[string]State{}
	claims := slices.Clone(a.Earlier)
	for _, f := range a.Findings {
		claims = append(claims, Ruling{ID: f.ID, State: Open})
	}
	for _, claim := range claims {
		if state, ok := states[claim.ID]; ok && state != claim.State {
			return fmt.Errorf("finding %.40q is called both %s and %s", claim.ID, state, claim.State)
		}
		states[claim.ID] = claim.State
	}
	switch open := slices.ContainsFunc(claims, func(r Ruling) bool { return r.State == Open }); {
	case a.Verdict == Clean && open:
		return errors.New("the verdict is clean, but the answer lists open findings")
	case a.Verdict == Findings && !open:
		return errors.New("the verdict is findings, but the answer lists no open finding")
	}
	return nil
}

func (f *Finding) normalize() error {
	f.ID, f.Reverses = normalID(f.ID), normalID(f.Reverses)
	f.Title = strings.Join(strings.Fields(f.Title), " ")
	return cmp.Or(
		bounded("id", f.ID, maxLine),
		choose("severity", &f.Severity, High, Medium, Low),
		bounded("path", f.Path, 4*maxLine),
		f.normalizePlace(),
		required("title", &f.Title, maxLine),
		required("problem", &f.Problem, maxText),
		bounded("evidence", f.Evidence, maxText),
		bounded("replacement", f.Replacement, maxText),
		bounded("reverses", f.Reverses, maxLine),
	)
}

func (f *Finding) normalizePlace() error {
	clean := fromRoot(f.Path)
	f.Line = cmp.Or(f.Line, f.StartLine)
	switch {
	case !filepath.IsLocal(clean), strings.Contains(clean, "\x00"):
		return fmt.Errorf("path %.100q is not relative to the repository's root", f.Path)
	case f.StartLine < 0, f.StartLine > f.Line, f.Line > maxLineNo:
		return fmt.Errorf("start_line %d and line %d are not a range of lines", f.StartLine, f.Line)
	case clean == ".":
		clean, f.StartLine, f.Line = "", 0, 0
	case f.StartLine == f.Line:
		f.StartLine = 0
	}
	f.Path = clean
	return nil
}

func normalID(id string) string { return strings.ToUpper(strings.TrimSpace(id)) }

func choose[T ~string](name string, word *T, choices ...T) error {
	*word = T(strings.ToLower(strings.TrimSpace(string(*word))))
	if !slices.Contains(choices, *word) {
		return fmt.Errorf("%s is %.40q, and must be one of %v", name, *word, choices)
	}
	return nil
}

func required(name string, text *string, limit int) error {
	if *text = strings.TrimSpace(*text); *text == "" {
		return fmt.Errorf("%s is missing", name)
	}
	return bounded(name, *text, limit)
}

func bounded(name, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%s is longer than %d bytes", name, limit)
	}
	return nil
}

func count(name string, n, limit int) error {
	if n > limit {
		return fmt.Errorf("%s has more than %d items", name, limit)
	}
	return nil
}

// notes drops the blank items of a list and checks the rest.
func notes(name string, list *[]string, limit int) error {
	*list = slices.DeleteFunc(*list, func(note string) bool { return strings.TrimSpace(note) == "" })
	for _, note := range *list {
		if err := bounded("an item of "+name, note, 4*maxLine); err != nil {
			return err
		}
	}
	return count(name, len(*list), limit)
}
