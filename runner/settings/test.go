package settings

import (
	"strings"
	"time"
)

// Test says how the server runs the tests that the agent names. Go, Node's own
// runner, Vitest, Jest and pytest need none of it.
type Test struct {
	// Runner is the one for JavaScript and TypeScript. If empty, package.json decides.
	Runner Runner `json:"runner,omitempty" yaml:"runner"`
	// Run is for the shell, in Dir. It runs the tests in $TEST_FILE and writes
	// JUnit XML to $TEST_REPORT.
	Run string `json:"run,omitempty" yaml:"run"`
	Dir string `json:"dir,omitempty" yaml:"dir"`
	// Paths are test files besides those with the usual names. If there are any,
	// Run is for them alone.
	Paths   []string      `json:"paths,omitempty"   yaml:"paths"`
	Timeout time.Duration `json:"timeout,omitempty" yaml:"timeout"` // for each file
	// Repairs is how often failing tests or verify commands go back to the agent.
	Repairs int `json:"repairs" yaml:"repairs"`
}

// Runner is a test runner for JavaScript.
type Runner string

// The runners.
const (
	Node   Runner = "node"
	Vitest Runner = "vitest"
	Jest   Runner = "jest"
)

// Covers reports whether Paths name the file.
func (t Test) Covers(file string) bool {
	return file != "" && len(t.Paths) > 0 && Command{Paths: t.Paths}.Touches([]string{file})
}

func (r *rules) test(t *Test) {
	if t.Runner != "" {
		choose(r, "test.runner", &t.Runner, Node, Vitest, Jest)
	}
	r.text("test.run", t.Run)
	r.require(t.Run == "" || strings.Contains(t.Run, "TEST_REPORT"), "test.run", "the command must write JUnit XML to $TEST_REPORT")
	r.local("test.dir", &t.Dir)
	r.each("test.paths", &t.Paths, r.pattern)
	r.require(t.Timeout > 0, "test.timeout", "must be more than zero")
	r.require(t.Repairs >= 0, "test.repairs", "must not be negative")
}
