package proof

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"path"
	"slices"
	"strings"
)

// MaxResults is the size of the largest results file that is read.
const MaxResults = 32 << 20

type state int

const (
	absent state = iota
	passed
	failed
	skipped
)

// testCase is one test, as its runner reports it.
type testCase struct {
	path    []string // the groups that hold it, then its name
	state   state
	message string
}

// Results are what a runner said about a suite on one side.
type Results struct {
	Run
	// Unsound is set when the run could have failed for reasons of its own, such as a failed set-up.
	Unsound bool

	cases []testCase
	// unloadable is set when the file did not compile or load, and message says why.
	unloadable bool
	message    string
}

// A format adds the content of a runner's results file to r.
type format func(r *Results, file string, data []byte)

// Read makes sense of a run and of its results file. A file that is missing or
// malformed holds no results. The run's output may grow, and is not yet Trimmed.
func (s Suite) Read(run Run, data []byte) Results {
	r := Results{Run: run}
	s.format(&r, s.Path, bytes.TrimPrefix(data, []byte(byteOrderMark)))
	return r
}

type junitNode struct {
	XMLName  xml.Name
	Name     string      `xml:"name,attr"`
	Class    string      `xml:"classname,attr"`
	Message  string      `xml:"message,attr"`
	Text     string      `xml:",chardata"`
	Children []junitNode `xml:",any"`
}

func readJUnit(r *Results, file string, data []byte) {
	var root junitNode
	if xml.Unmarshal(data, &root) == nil {
		root.collect(r, file, nil)
	}
}

func (n junitNode) collect(r *Results, file string, groups []string) {
	n.Name = strings.ReplaceAll(n.Name, "&quot;", `"`) // Node escapes it twice
	if n.XMLName.Local != "testcase" {
		if n.XMLName.Local == "testsuite" {
			groups = append(slices.Clip(groups), n.Name)
		}
		for _, child := range n.Children {
			child.collect(r, file, groups)
		}
		return
	}
	c := testCase{state: passed, path: slices.Clone(groups)}
	if n.Class != "test" { // Node's word for no class
		c.path = append(c.path, n.Class)
	}
	c.path = append(c.path, strings.Split(n.Name, " > ")...)
	// Node and Vitest report a file that does not load as a test with the file's name.
	wholeFile := path.Base(n.Name) == path.Base(file)
	for _, child := range n.Children {
		switch kind := child.XMLName.Local; {
		case kind == "skipped":
			c.state = skipped
		case (kind == "failure" || kind == "error") && c.state != skipped:
			c.state, c.message = failed, child.Message+"\n"+child.Text
			wholeFile = wholeFile || child.Message == "collection failure" // pytest
		}
	}
	switch {
	case !wholeFile:
		r.cases = append(r.cases, c)
	case c.state == failed:
		r.unloadable, r.message = true, c.message
	}
}

func readJest(r *Results, _ string, data []byte) {
	var report struct {
		TestResults []struct {
			Status, Message  string
			AssertionResults []struct {
				AncestorTitles, FailureMessages []string
				Title, Status                   string
			}
		}
	}
	if json.Unmarshal(data, &report) != nil {
		return
	}
	for _, file := range report.TestResults {
		if file.Status == "failed" && len(file.AssertionResults) == 0 {
			r.unloadable, r.message = true, file.Message
		}
		for _, test := range file.AssertionResults {
			c := testCase{path: append(test.AncestorTitles, test.Title), state: skipped, message: strings.Join(test.FailureMessages, "\n")}
			switch test.Status {
			case "passed":
				c.state = passed
			case "failed":
				c.state = failed
			}
			r.cases = append(r.cases, c)
		}
	}
}

func readGo(r *Results, _ string, data []byte) {
	var (
		order    []string
		states   = map[string]state{}
		messages = map[string][]byte{}
		output   strings.Builder
	)
	for line := range bytes.Lines(data) {
		var event struct{ Action, Test, Output, FailedBuild string }
		if json.Unmarshal(line, &event) != nil {
			event.Output = string(line) // before Go 1.24, a failed build is plain text
		}
		if !strings.HasPrefix(event.Output, "=== ") {
			output.WriteString(event.Output)
			messages[event.Test] = append(messages[event.Test], event.Output...)
		}
		switch {
		case event.Test == "":
			r.unloadable = r.unloadable || event.FailedBuild != "" || event.Action == "" && strings.HasSuffix(event.Output, " failed]\n")
		case event.Action == "run":
			// A test that begins and never ends took the process down, or hung.
			order, states[event.Test] = append(order, event.Test), failed
		case event.Action == "pass":
			states[event.Test] = passed
		case event.Action == "skip":
			states[event.Test] = skipped
		}
	}
	r.Output += output.String()
	// A test fails with its subtests, which says nothing more about itself.
	echoes := map[string]bool{}
	for _, name := range order {
		for above := parent(name); above != "" && states[name] == failed; above = parent(above) {
			echoes[above] = true
		}
	}
	for _, name := range order {
		if !echoes[name] {
			r.cases = append(r.cases, testCase{path: strings.Split(name, "/"), state: states[name], message: string(messages[name])})
		}
	}
}
