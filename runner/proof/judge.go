package proof

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/terminal"
)

// maxUnnamed bounds the failures that are listed beside the named tests.
const maxUnnamed = 20

// Judge compares a suite's results. The base is nil when there is none to compare
// with, because the change has nothing but tests. Tests that fail in the same
// file are among the findings, whether the agent named them or not.
func (s Suite) Judge(head Results, base *Results) []Finding {
	var findings []Finding
	if len(head.cases) == 0 && head.ExitCode != 0 {
		status := s.judgeBreakdown(head, base)
		for _, name := range s.Names {
			findings = append(findings, Finding{Test{s.Path, name}, status})
		}
		return findings
	}

	statuses := s.judgeCases(head, base)
	named := make([]bool, len(head.cases))
	for _, name := range s.Names {
		status, want := NotFound, words(strings.TrimPrefix(name, s.Path+"::"))
		for i, c := range head.cases {
			if c.goesBy(want) {
				named[i], status = true, weightier(status, statuses[i])
			}
		}
		findings = append(findings, Finding{Test{s.Path, name}, status})
	}
	var unnamed []Finding
	for i, c := range head.cases {
		if !named[i] && c.state == failed {
			unnamed = append(unnamed, Finding{Test{s.Path, c.path[len(c.path)-1]}, statuses[i]})
		}
	}
	slices.SortStableFunc(unnamed, func(a, b Finding) int { return weight(b.Status) - weight(a.Status) })
	return append(findings, unnamed[:min(len(unnamed), maxUnnamed)]...)
}

var syntaxError = regexp.MustCompile(`SyntaxError|IndentationError|Parse failure|Transform failed|invalid JS syntax`)

// judgeBreakdown judges a run that failed before any test began.
func (s Suite) judgeBreakdown(head Results, base *Results) Status {
	said := head.Output + head.message
	// A test file that is not valid code fails on both sides, and is still the agent's doing.
	malformed := head.unloadable && (syntaxError.MatchString(said) ||
		strings.Contains(said, "[build failed]") && strings.Contains(said, path.Base(s.Path)+":"))
	if !malformed && (base == nil || len(base.cases) == 0 && base.ExitCode != 0 && alike(said, base.Output+base.message)) {
		return FailsOnBoth
	}
	return Fails
}

func (s Suite) judgeCases(head Results, base *Results) []Status {
	// A runner that fails without a failed test has not vouched for the others.
	vouched := head.ExitCode == 0 || slices.ContainsFunc(head.cases, func(c testCase) bool { return c.state == failed })
	counterpart := counterparts(base)
	statuses := make([]Status, len(head.cases))
	for i, c := range head.cases {
		switch was := counterpart(c); {
		case c.state == skipped:
			statuses[i] = Skipped
		case c.state == failed && (base == nil || was.state == failed && alike(c.message, was.message)):
			statuses[i] = FailsOnBoth
		case c.state == failed:
			statuses[i] = Fails
		case base == nil || was.state == passed:
			statuses[i] = Passes
		case !vouched || base.Unsound || base.ExitCode == 0 || was.state != failed && !base.unloadable:
			statuses[i] = Unclear
		case s.readsSource:
			statuses[i] = ReadsSource
		case was.state == failed:
			statuses[i] = Shows
		default:
			statuses[i] = ShowsByLoading
		}
	}
	return statuses
}

// counterparts returns a function that finds each of the head's cases on the
// base. Cases of one name pair up in order. One that never began there stands
// for a test above it that failed.
func counterparts(base *Results) func(testCase) testCase {
	key := func(path []string) string { return strings.Join(path, "\x00") }
	waiting, failures := map[string][]testCase{}, map[string]testCase{}
	if base != nil {
		for _, c := range base.cases {
			if waiting[key(c.path)] = append(waiting[key(c.path)], c); c.state == failed {
				failures[key(c.path)] = c
			}
		}
	}
	return func(c testCase) testCase {
		if same := waiting[key(c.path)]; len(same) > 0 {
			waiting[key(c.path)] = same[1:]
			return same[0]
		}
		for n := len(c.path) - 1; n > 0; n-- {
			if above, ok := failures[key(c.path[:n])]; ok {
				return above
			}
		}
		return testCase{}
	}
}

// weight orders the statuses of the cases that one name covers.
func weight(s Status) int {
	return slices.Index([]Status{NotFound, Skipped, Passes, Unclear, ReadsSource, ShowsByLoading, Shows, FailsOnBoth, Fails}, s)
}

func weightier(a, b Status) Status {
	if weight(b) > weight(a) {
		return b
	}
	return a
}

// words evens out the ways in which runners join and spell the parts of a name.
func words(name string) string {
	return " " + strings.Join(strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(" \t_/.:>›", r) }), " ")
}

// goesBy reports whether a name, in words, means the case or a group that holds
// it. The name may leave out outer groups, a class's module and parameters.
func (c testCase) goesBy(name string) bool {
	for start, first := range c.path {
		for _, outermost := range []string{first, first[strings.LastIndex(first, ".")+1:]} {
			var groups string
			for _, part := range slices.Concat([]string{outermost}, c.path[start+1:]) {
				if bare, _, _ := strings.Cut(part, "["); name == groups+words(part) || name == groups+words(bare) {
					return true
				}
				groups += words(part)
			}
		}
	}
	return false
}

// noise is what differs between two runs that fail for one reason: stack frames,
// addresses, times, line numbers, ports and temporary names.
var noise = regexp.MustCompile(`(?m)^\s+at .*$|0x[0-9a-f]+|[\d.]+ ?(ns|µs|ms|s)\b|duration_ms:? [\d.]+|:\d+|line \d+|goroutine \d+|` +
	`\d{4}[-/]\d\d[-/]\d\d[T ][\d:.]+|[0-9a-f-]{16,}|\S*/tmp/\S+|\s+`)

// alike reports whether two failures are the same one. A test that the change
// makes fail differently has met the change, and not just the environment.
func alike(a, b string) bool {
	plain := func(text string) string {
		return noise.ReplaceAllString(terminal.Plain(terminal.End(text, maxScanned)), "")
	}
	return plain(a) == plain(b)
}
