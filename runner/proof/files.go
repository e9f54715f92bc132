package proof

import (
	"path"
	"regexp"

	"github.com/moltenhub-app/moltenhub/runner/settings"
)

type language int

const (
	otherLanguage language = iota
	golang
	javascript
	python
)

func languageOf(file string) language {
	switch path.Ext(file) {
	case ".go":
		return golang
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return javascript
	case ".py":
		return python
	}
	return otherLanguage
}

var (
	testName = regexp.MustCompile(`(^|/)(test[_-][^/]+|tests?\.\w+|[^/]+[._-](test|spec)\.\w+|[^/]+Tests?\.\w+)$`)
	testDir  = regexp.MustCompile(`(?i)(^|/)(tests?|spec|__tests__)/`)
	testData = regexp.MustCompile(`(^|/)(testdata|__fixtures__|__mocks__|__snapshots__)/`)
	// What configures a runner, or would be run in its place.
	harness = regexp.MustCompile(`(^|/)((conftest|pytest|sitecustomize|usercustomize)\.py|\.?pytest\.(ini|toml)|` +
		`(jest|vitest)\.(config|setup|workspace)\.\w+|(node_modules|\.venv|_?pytest)/.+)$`)
	goTest = regexp.MustCompile(`_test\.go$`)
)

// HoldsTests reports whether a file is one in which tests are written.
func HoldsTests(file string, s settings.Test) bool {
	switch {
	case s.Covers(file):
		return true
	case testData.MatchString(file) || harness.MatchString(file):
		return false
	case languageOf(file) == golang:
		return goTest.MatchString(file)
	}
	return testName.MatchString(file) || testDir.MatchString(file)
}

// ForTests reports whether a change to the file is a test change, which the base
// gets too. Only the path decides, never the agent. Hiding a fix among the test
// changes gains nothing, since the base then passes. The runner's own files are
// among them so that both sides are judged by the same runner.
func ForTests(file string, s settings.Test) bool {
	return HoldsTests(file, s) || testDir.MatchString(file) || testData.MatchString(file) || harness.MatchString(file)
}

// File is a file that differs between the base and the head.
type File struct {
	// Path is empty if the file was deleted, and OldPath if it is new.
	Path, OldPath string
	Link          bool
	// Old and New are the contents, of files that hold tests only.
	Old, New string
}
