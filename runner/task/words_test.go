package task_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

func TestBranchName(t *testing.T) {
	t.Parallel()
	for title, want := range map[string]string{
		"Sum subtracts":                   "moltenhub-7-sum-subtracts",
		"  [Bug] Café ../x.lock @{1}\r\n": "moltenhub-7-bug-cafe-x-lock-1",
		"合計が違う":                           "moltenhub-7-task",
		strings.Repeat("abc ", 50):        "moltenhub-7" + strings.Repeat("-abc", 10),
	} {
		change := runningAt(task.StepPrepare)
		change.Subject.Title = title
		if first, second := change.BranchName(1), change.BranchName(2); first != want || second != want+"-2" {
			t.Errorf("%q: got %q and %q, want %q", title, first, second, want)
		}
	}
}

func TestNameHoldsNoCredentials(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"https://user:p@ss@git.example/a.git": "https://git.example/a.git",
		"HTTP://token@git.example/a@b":        "HTTP://git.example/a@b",
		"git@git.example:a.git":               "git@git.example:a.git",
		"/srv/a@b":                            "/srv/a@b",
	} {
		if got := (&task.Target{Location: task.Location{URL: url}}).Name(); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}

func TestUnusableResults(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{
		"All done!": "not the JSON object",
		"null":      "not an outcome",
		`{"outcome": "fixed", "title": "A", "summary": "B"}`:    `"fixed" is not an outcome`,
		`{"outcome": "changed", "title": " ", "summary": "B"}`:  "title is empty",
		`{"outcome": "question", "title": "A", "summary": " "}`: "summary is empty",
	} {
		if _, err := task.ParseResult(answer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", answer, err, want)
		}
	}
}
