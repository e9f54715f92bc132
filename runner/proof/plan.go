package proof

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// MaxSuites is how many test files are run for one change.
const MaxSuites = 20

// Change is what Plan needs to know.
type Change struct {
	Files    []File
	Settings settings.Test
	// Trusted reads a file of the default branch, and returns nil if there is
	// none. Runners are detected there, out of the agent's reach.
	Trusted func(file string) ([]byte, error)
}

// Suite is the run of one test file.
type Suite struct {
	Path  string
	Names []string
	// Command is for the shell, in Dir. See Script.
	Command, Dir string

	format      format
	readsSource bool
}

// Plan returns the suites that run the named tests, and the tests that cannot count.
func Plan(tests []Test, c Change) (suites []Suite, refused []Finding, err error) {
	for _, test := range tests {
		if i := slices.IndexFunc(suites, func(s Suite) bool { return s.Path == test.Path }); i >= 0 {
			suites[i].Names = append(suites[i].Names, test.Name)
			continue
		}
		suite, refusal, err := c.suite(test)
		switch {
		case err != nil:
			return nil, nil, err
		case refusal != "":
			refused = append(refused, Finding{test, refusal})
		case len(suites) == MaxSuites:
			refused = append(refused, Finding{test, TooMany})
		default:
			suites = append(suites, suite)
		}
	}
	return suites, refused, nil
}

func (c Change) suite(test Test) (Suite, Status, error) {
	i := slices.IndexFunc(c.Files, func(f File) bool { return f.Path != "" && f.Path == test.Path })
	switch {
	case !HoldsTests(test.Path, c.Settings):
		return Suite{}, NotATest, nil
	case i < 0:
		return Suite{}, NotInDiff, nil
	case c.Files[i].Link: // it could lead to different tests on the two sides
		return Suite{}, NotATest, nil
	}
	suite := Suite{Path: test.Path, Names: []string{test.Name}, readsSource: c.readsSource(c.Files[i])}
	refusal, err := c.command(&suite, c.Files[i])
	return suite, refusal, err
}

// Script returns what the shell is given, for results that go to the file
// report. The agent's words reach it only as the quoted path of a file in the diff.
func (s Suite) Script(report string) string {
	return "export TEST_REPORT=" + quote(report) + " TEST_FILE=" + quote(s.file()) + "\n" + s.Command
}

// file returns the suite's file as seen from Dir, in a form that is never an option.
func (s Suite) file() string {
	if s.Dir == "" {
		return "./" + s.Path
	}
	return "./" + strings.TrimPrefix(s.Path, s.Dir+"/")
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

var (
	inspection = regexp.MustCompile(`(?i)\b(read_?(file|text|bytes)\w*|open(sync)?|l?stat(sync)?|exists(sync)?|is_?file|access(sync)?|grep|cat|go:embed)\b`)
	fileName   = regexp.MustCompile(`[\w.-]+`)
)

// readsSource reports whether a new line of a test file opens changed source
// code, or looks for a file that the change adds. Such a test fails on the base
// whatever the code does.
func (c Change) readsSource(test File) bool {
	giveaways := map[string]bool{}
	for _, f := range c.Files {
		if f.Path != "" && !ForTests(f.Path, c.Settings) && (f.OldPath == "" || languageOf(f.Path) != otherLanguage) {
			giveaways[path.Base(f.Path)] = true
		}
	}
	old := map[string]bool{}
	for line := range strings.Lines(test.Old) {
		old[line] = true
	}
	for line := range strings.Lines(test.New) {
		if old[line] || importLine.MatchString(line) || !inspection.MatchString(line) {
			continue
		}
		if slices.ContainsFunc(fileName.FindAllString(line, -1), func(word string) bool { return giveaways[word] }) {
			return true
		}
	}
	return false
}

var importLine = regexp.MustCompile(`^\s*(import\b|// |# |\} from\b|(const|let|var)\b[^(]*=\s*require\([^)]*\);?\s*$)`)
