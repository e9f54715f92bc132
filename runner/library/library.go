// Package library holds ready-made tasks that can be run by name.
//
// The built-in ones are the files in the tasks directory. An operator's
// directory adds to them, and replaces those of the same name. A file is YAML
// or JSON, and holds one task or a map from names to tasks.
package library

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

//go:embed tasks/*.yml
var builtIn embed.FS

// Task is a prompt with the choices that go with it.
type Task struct {
	Name        string `json:"name"           yaml:"name"` // default: the file's
	DisplayName string `json:"displayName"    yaml:"displayName"`
	Description string `json:"description"    yaml:"description"`
	Icon        string `json:"icon,omitempty" yaml:"icon"`
	// Type is a free label, except that "review" makes the task a review.
	Type   string `json:"type,omitempty" yaml:"type"`
	Prompt string `json:"prompt"         yaml:"prompt"`
	// RequiresNonDefaultBranch makes the task work on an existing branch and its pull request.
	RequiresNonDefaultBranch bool `json:"requiresNonDefaultBranch,omitempty" yaml:"requiresNonDefaultBranch"`

	// A request may override these.
	TargetSubdir  string   `json:"targetSubdir,omitempty"  yaml:"targetSubdir"`
	CommitMessage string   `json:"commitMessage,omitempty" yaml:"commitMessage"`
	PRTitle       string   `json:"prTitle,omitempty"       yaml:"prTitle"`
	PRBody        string   `json:"prBody,omitempty"        yaml:"prBody"`
	Labels        []string `json:"labels,omitempty"        yaml:"labels"`
	GitHubHandle  string   `json:"githubHandle,omitempty"  yaml:"githubHandle"`
	Reviewers     []string `json:"reviewers,omitempty"     yaml:"reviewers"`
}

// IsReview reports whether the task reviews a pull request instead of changing code.
func (t Task) IsReview() bool { return strings.EqualFold(t.Type, "review") }

// Library is a set of tasks.
type Library struct{ tasks map[string]Task }

// Load returns the built-in tasks with those in dir, which may be empty.
func Load(dir string) (*Library, error) {
	tasks, err := read(builtIn, "tasks")
	if err != nil {
		return nil, err
	}
	if dir != "" {
		own, err := read(os.DirFS(dir), ".")
		if err != nil {
			return nil, fmt.Errorf("task library %s: %w", dir, err)
		}
		maps.Copy(tasks, own)
	}
	return &Library{tasks}, nil
}

// All returns the tasks in the order of their names.
func (l *Library) All() []Task {
	return slices.SortedFunc(maps.Values(l.tasks), func(a, b Task) int { return cmp.Compare(a.Name, b.Name) })
}

// Find returns a task by its name, in any letter case.
func (l *Library) Find(name string) (Task, error) {
	t, ok := l.tasks[strings.ToLower(strings.TrimSpace(name))]
	if !ok {
		return Task{}, failure.New(failure.User, fmt.Sprintf("No library task is named %s.", markdown.Code(markdown.Cut(name, 100))),
			"Choose one of: "+strings.Join(slices.Sorted(maps.Keys(l.tasks)), ", ")+".")
	}
	return t, nil
}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,99}$`)

func read(files fs.FS, dir string) (map[string]Task, error) {
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return nil, err
	}
	tasks := map[string]Task{}
	for _, entry := range entries {
		file, ext := entry.Name(), path.Ext(entry.Name())
		if strings.HasPrefix(file, ".") || !slices.Contains([]string{".yml", ".yaml", ".json"}, strings.ToLower(ext)) {
			continue
		}
		data, err := fs.ReadFile(files, path.Join(dir, file))
		if err != nil {
			return nil, err
		}
		found, err := decode(data, strings.TrimSuffix(file, ext))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for name, t := range found {
			t.Name = strings.ToLower(cmp.Or(t.Name, name))
			t.DisplayName, t.Prompt = cmp.Or(t.DisplayName, t.Name), strings.TrimSpace(t.Prompt)
			var inside bool
			t.TargetSubdir, inside = task.CleanSubdir(t.TargetSubdir)
			switch _, taken := tasks[t.Name]; {
			case !validName.MatchString(t.Name):
				return nil, fmt.Errorf("%s: the name %q may hold only letters, digits, dots, hyphens and underscores", file, t.Name)
			case taken:
				return nil, fmt.Errorf("%s: another task is named %s", file, t.Name)
			case !inside:
				return nil, fmt.Errorf("%s: the targetSubdir of %s must be a relative path inside the repository", file, t.Name)
			case t.Prompt == "":
				return nil, fmt.Errorf("%s: the task %s has no prompt", file, t.Name)
			}
			tasks[t.Name] = t
		}
	}
	return tasks, nil
}

// decode reads a file of one task, or else of several.
func decode(data []byte, name string) (map[string]Task, error) {
	var one Task
	asOne := yamlfile.Decode(data, &one)
	if asOne == nil {
		return map[string]Task{name: one}, nil
	}
	var several map[string]Task
	asSeveral := yamlfile.Decode(data, &several)
	// A fault inside a named task shows that the file was meant as a map.
	if fault, ok := errors.AsType[*yamlfile.Error](asSeveral); ok && !strings.Contains(fault.Key, ".") {
		return nil, asOne
	}
	return several, asSeveral
}
