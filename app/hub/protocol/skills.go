package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/taskfile"
)

// The names of the skills.
const (
	Code    = "code_for_me"
	Review  = "code_review"
	Library = "library_task"

	codeAlias = "moltenhub_code_run"
)

// Skill is an entry of the catalogue that the hub shows to other agents.
type Skill struct {
	Name        string     `json:"name"`
	Description string     `json:"description"` // the hub takes 240 bytes
	Parameters  parameters `json:"parameters"`
}

type parameters struct {
	Format       string      `json:"format"`
	Required     []parameter `json:"required"`
	Optional     []parameter `json:"optional"`
	SecretPolicy string      `json:"secret_policy"`
}

type parameter struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Skills returns what this agent offers.
func Skills() []Skill {
	repo := parameter{"repo", "The URL of a repository on GitHub."}
	placing := []parameter{{"basebranch", "The branch to start from."}, {"targetsubdir", "The directory to work in."}}
	takes := func(optional []parameter, required ...parameter) parameters {
		return parameters{Format: "json", Required: required, Optional: optional, SecretPolicy: "forbidden"}
	}
	return []Skill{
		{Code, "Changes a repository as a prompt asks, and opens a pull request.", takes(placing, repo, parameter{"prompt", "What to change."})},
		{Review, "Reviews one pull request, named by its number, URL or branch.", takes([]parameter{
			{"prnumber", "The pull request's number."}, {"prurl", "The pull request's URL."}, {"branch", "The pull request's branch."},
		}, repo)},
		{Library, "Runs a ready-made task on a repository.", takes(placing, repo, parameter{"librarytaskname", "One of library_task_names."})},
	}
}

// TaskFile returns the task that a request for a skill describes.
func TaskFile(skill string, config json.RawMessage) (f taskfile.File, err error) {
	skill = strings.ToLower(skill)
	switch {
	case skill != Code && skill != codeAlias && skill != Review && skill != Library:
		return f, fmt.Errorf("unknown skill %.60q; the skills are %s, %s and %s", skill, Code, Review, Library)
	case len(config) == 0:
		return f, errors.New("the request holds no task: put it under config, input, payload or data")
	case skill == Review && len(config) <= taskfile.MaxSize:
		if config, err = asReview(config); err != nil {
			return f, err
		}
	}
	switch f, err = taskfile.ParseStrict(config); {
	case err != nil:
		return f, err
	case f.Prompt != "" && (skill == Review || skill == Library):
		return f, fmt.Errorf("%s takes no prompt; use %s", skill, Code)
	case skill == Library && f.LibraryTaskName == "":
		return f, fmt.Errorf("%s needs a libraryTaskName", skill)
	}
	return f, nil
}

// asReview turns the parameters of the review skill into a task file, where
// the pull request is named under "review".
func asReview(config json.RawMessage) (json.RawMessage, error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(config, &given) != nil {
		return nil, errors.New("the task must be one JSON object")
	}
	file, review := map[string]any{}, map[string]json.RawMessage{}
	for key, value := range given {
		name, dotted := strings.CutPrefix(strings.ToLower(key), "review.")
		switch {
		case string(value) == "null" || string(value) == `""`:
		case dotted || name == "prnumber" || name == "prurl" || name == "headbranch":
			review[name] = value
		case name == "review":
			if json.Unmarshal(value, &review) != nil {
				return nil, errors.New("review must be one JSON object")
			}
		case name != "librarytaskname":
			file[key] = value
		}
	}
	if file["libraryTaskName"] = "code-review"; len(review) > 0 {
		file["review"] = review
	}
	return json.Marshal(file)
}
