package library_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func load(t *testing.T, files map[string]string) (*library.Library, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		check.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return library.Load(dir)
}

func TestBuiltInTasks(t *testing.T) {
	lib, err := library.Load("")
	check.OK(t, err)
	if got := len(lib.All()); got != 24 {
		t.Errorf("there are %d tasks, want 24", got)
	}
	for _, task := range lib.All() {
		if task.DisplayName == task.Name || task.Description == "" {
			t.Errorf("%s lacks a display name or a description", task.Name)
		}
	}
	if task, err := lib.Find("Code-Review"); err != nil || !task.IsReview() {
		t.Errorf("Find(Code-Review) = %+v, %v; want a review", task, err)
	}
	if _, err := lib.Find("nothing"); !failure.Is(err, failure.User) || !strings.Contains(failure.Of(err).Next, "readme-upkeep") {
		t.Errorf("Find(nothing) = %v, want a refusal that lists the names", err)
	}
}

func TestOperatorsTasks(t *testing.T) {
	lib, err := load(t, map[string]string{
		"one.json":          "\uFEFF{\r\n\t\"name\": \"Named\",\r\n\t\"prompt\": \"First.\"\r\n}",
		"several.JSON":      `{"second": {"prompt": "Second."}, "third": {"prompt": "Third.", "labels": ["chore"]}}`,
		"readme-upkeep.yml": "prompt: Ours.",
		"notes.txt":         "not a task",
	})
	check.OK(t, err)
	for name, want := range map[string]string{"named": "First.", "second": "Second.", "third": "Third.", "readme-upkeep": "Ours."} {
		if task, err := lib.Find(name); err != nil || task.Prompt != want {
			t.Errorf("%s has the prompt %q (%v), want %q", name, task.Prompt, err, want)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"promt":                   {"a.yml": "promt: x"},
		"lables":                  {"a.json": `{"b": {"prompt": "x", "lables": []}}`},
		"has no prompt":           {"a.yml": "description: x"},
		"another task is named a": {"a.yml": "prompt: x", "b.yml": "name: A\nprompt: y"},
		"may hold only":           {"a b.yml": "prompt: x"},
	} {
		if _, err := load(t, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want an error with %q", files, err, want)
		}
	}
}
