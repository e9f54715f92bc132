package task

import "testing"

func TestWhatAnOrderAllowsOnAPersonsPull(t *testing.T) {
	t.Parallel()
	type allowed struct{ checks, conflicts bool }
	for text, want := range map[string]allowed{
		"fix the build":                {true, true},
		"Please FIX the failing tests": {true, true},
		"make CI green":                {true, true},
		"resolve the merge conflicts":  {false, true},
		"fix the typo":                 {},
		"add a test for the prefix":    {},
	} {
		target := &Target{Branch: "work", Pull: Pull{Number: 2}}
		task := Task{Orders: []Order{{Text: text}}}
		if got := (allowed{task.AnswersForChecks(target), task.MayRepair(target)}); got != want {
			t.Errorf("%q allows %+v, want %+v", text, got, want)
		}
	}
}
