package proof

import (
	"regexp"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/settings"
)

const (
	byteOrderMark = "\uFEFF"
	// maxWeakened bounds each list, which is stored with the task.
	maxWeakened = 500
)

// Weakened are the tests that a change takes out of service. An empty name
// stands for a whole file.
type Weakened struct {
	Deleted []Test `json:"deleted,omitempty"`
	Skipped []Test `json:"skipped,omitempty"`
}

// Any reports whether there are any.
func (w Weakened) Any() bool { return len(w.Deleted)+len(w.Skipped) > 0 }

// FindWeakened reads the changed test files, so it needs no checkout and does
// not depend on what the agent names. A test that moves to another file is not deleted.
func FindWeakened(files []File, s settings.Test) Weakened {
	var (
		w       Weakened
		gone    []Test
		arrived = map[string]int{}
	)
	for _, f := range files {
		var before, after []declaration
		held, holds := HoldsTests(f.OldPath, s), HoldsTests(f.Path, s)
		if held {
			before = declarations(f.OldPath, f.Old)
		}
		if holds {
			after = declarations(f.Path, f.New)
		}
		if held && !holds && languageOf(f.OldPath) == otherLanguage {
			w.Deleted = append(w.Deleted, Test{Path: f.OldPath})
		}
		surplus, skips := map[string]int{}, map[string]int{}
		for _, d := range before {
			surplus[d.name]++
			skips[d.name] += d.skips
		}
		for _, d := range after {
			if surplus[d.name]--; surplus[d.name] < 0 {
				arrived[d.name]++
			}
			if skips[d.name] -= d.skips; d.skips > 0 && skips[d.name] < 0 {
				w.Skipped = append(w.Skipped, Test{f.Path, d.name})
			}
		}
		for _, d := range before {
			if d.name != "" && surplus[d.name] > 0 {
				surplus[d.name]--
				gone = append(gone, Test{f.OldPath, d.name})
			}
		}
	}
	for _, test := range gone {
		if arrived[test.Name]--; arrived[test.Name] < 0 {
			w.Deleted = append(w.Deleted, test)
		}
	}
	return Weakened{Deleted: w.Deleted[:min(len(w.Deleted), maxWeakened)], Skipped: w.Skipped[:min(len(w.Skipped), maxWeakened)]}
}

// declaration is a test in source code, with the number of ways in which it is skipped.
type declaration struct {
	name  string
	skips int
}

// syntax is how a language's tests are written, line by line.
type syntax struct {
	test      *regexp.Regexp // its groups hold the name
	skip      *regexp.Regexp // of the test that it is in
	skipsNext *regexp.Regexp
	skipsFile *regexp.Regexp
	comment   *regexp.Regexp // of several lines
}

var (
	never        = regexp.MustCompile(`[^\s\S]`)
	blockComment = regexp.MustCompile(`(?ms)^\s*/\*.*?\*/`)

	goSyntax = syntax{
		test:      regexp.MustCompile(`^func ((?:Test|Fuzz|Example)[\pL\pN_]*)\((?:\)|\w* ?\*\w+\.[TF]\)|$)`),
		skip:      regexp.MustCompile(`^[^/]*\.Skip(f|Now)?\(`),
		skipsNext: never,
		skipsFile: regexp.MustCompile(`^//go:build `),
		comment:   blockComment,
	}
	javascriptSyntax = syntax{
		test:      regexp.MustCompile(`^\s*(?:await )?(?:t\.)?[xf]?(?:it|test|describe|suite)(?:\.\w+(?:\([^()]*\))?)*\(\s*(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)"|` + "`([^`]*)`)"),
		skip:      regexp.MustCompile(`^[^/]*(\b(it|test|describe|suite|t|this|ctx|context)(\.\w+)?\.(skip|skipIf|todo|failing|fails)\b|\bx(it|test|describe)\()|\{\s*(skip|todo):\s*[^f\s]`),
		skipsNext: never,
		skipsFile: regexp.MustCompile(`^\s*((it|test|describe|suite)\.only|fit|fdescribe)\(`),
		comment:   blockComment,
	}
	pythonSyntax = syntax{
		test:      regexp.MustCompile(`^\s*(?:async )?def (test[\pL\pN_]*)|^class (Test\w*|\w+Tests?)\b`),
		skip:      regexp.MustCompile(`^[^#]*\b(pytest\.(skip|xfail|importorskip)|skipTest|SkipTest)\b`),
		skipsNext: regexp.MustCompile(`^\s*@[\w.]*\b(skip\w*|xfail|expectedFailure)\b`),
		skipsFile: regexp.MustCompile(`^pytestmark\b.*\b(skip|xfail)`),
		comment:   never,
	}
	otherSyntax = syntax{
		test:      never,
		skip:      never,
		skipsNext: never,
		skipsFile: regexp.MustCompile(`^\s*(#\[ignore\b|@(Disabled|Ignore)\b|\[(Ignore|\w+\(Skip)\b|(xit|skip) ['"])`),
		comment:   never,
	}
)

// declarations lists the tests in a file. The first has no name and stands for the file.
func declarations(file, content string) []declaration {
	s := [...]syntax{otherLanguage: otherSyntax, golang: goSyntax, javascript: javascriptSyntax, python: pythonSyntax}[languageOf(file)]
	found, pending := []declaration{{}}, 0
	for line := range strings.Lines(s.comment.ReplaceAllString(strings.TrimPrefix(content, byteOrderMark), "")) {
		line = strings.TrimRight(line, "\r\n")
		if m := s.test.FindStringSubmatch(line); m != nil {
			found, pending = append(found, declaration{name: strings.Join(m[1:], ""), skips: pending}), 0
		}
		switch {
		case s.skipsFile.MatchString(line):
			found[0].skips++
		case s.skipsNext.MatchString(line):
			pending++
		case s.skip.MatchString(line):
			found[len(found)-1].skips++
		}
	}
	return found
}
