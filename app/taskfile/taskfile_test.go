package taskfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/app/textfile"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func read(t *testing.T, content string) (taskfile.File, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "task.json")
	check.OK(t, os.WriteFile(name, []byte(content), 0o600))
	data, err := textfile.Read(name, taskfile.MaxSize)
	if err != nil {
		return taskfile.File{}, err
	}
	return taskfile.Parse(data)
}

func TestEverySpellingGivesTheSameTask(t *testing.T) {
	t.Parallel()
	const clean = "{\n\"repo\": \"https://git.example/a\",\n\"prompt\": \"Fix é\\nnow\",\n\"baseBranch\": \"dev\",\n\"targetSubdir\": \"a/b\"\n}"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	check.OK(t, err)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := taskfile.File{Repos: []string{"https://git.example/a"}, Prompt: "Fix é\nnow", BaseBranch: "dev", TargetSubdir: "a/b"}
	for name, content := range map[string]string{
		"clean":       clean,
		"Notepad":     "\uFEFF" + with("\n", "\r\n", `\n`, `\r\n`, "a/b", `.\\a\\b\\`),
		"UTF-16":      wide,
		"comments":    "// a task\n" + with("\n}", ", /* more */}") + " // the end",
		"letter case": with("repo", "Repo", "baseBranch", "BASEBRANCH"),
		"other names": with(`"repo"`, `"repo": "", "repoUrl"`, `"baseBranch"`, `"version": null, "branch"`),
		"a full ref":  with("dev", " refs/heads/dev "),
	} {
		if got, err := read(t, content); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, want)
		}
	}
}

func TestErrorsNameTheCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	const start = `{"repo": "r", "prompt": "p",` + "\n"
	for _, c := range []struct{ content, want string }{
		{"", "the task is empty"},
		{"[]", "one JSON object"},
		{"{\"prompt\": \"caf\xe9\"}", "not UTF-8"},
		{`{"prompt": "p"}`, "repo is missing"},
		{`{"repo": "r", "prompt": " "}`, "prompt is missing"},
		{start + `"base_branch": "b"}`, `line 2: unknown key "base_branch"; write "baseBranch"`},
		{start + `"promt": "b"}`, `line 2: unknown key "promt"; the keys are`},
		{start + `"Repo": "other"}`, "line 2: Repo is given twice"},
		{start + `"baseBranch": 1.10}`, "baseBranch must be a string"},
		{start + `"baseBranch": ["b"]}`, "baseBranch must be a string"},
		{start + `"baseBranch": "a b"}`, "not the name of a branch"},
		{start + `"labels": "a"}`, "labels must be a list of strings"},
		{start + `"reuseBranch": "yes"}`, "reuseBranch must be true or false"},
		{start + `"agentHarness": "vi"}`, "codex or claude or auggie"},
		{start + `"responseMode": "loud"}`, "caveman-lite"},
		{start + `"images": ["data:text/plain;base64,YQ=="]}`, "not image/*"},
		{start + `"images": [{"dataBase64": "?"}]}`, "line 2: image 1 is not base64"},
		{start + `"images": ["YQ=="]}`, "not a PNG"},
		{start + `"review": {}}`, "review needs prNumber"},
		{start + "\"review\": {\n\"pr_number\": 1}}", `line 3: unknown key "pr_number"; write "prNumber"`},
		{start + `"review": {"prNumber": 1.5}}`, "a whole number"},
		{start + `"review": {"prUrl": "#1"}}`, "must look like"},
		{start + `"review": {"prNumber": 1, "trigger": "github-notification"}}`, "requestedReviewer is missing"},
		{start + `"labels": ` + strings.Repeat("[", 1<<20), "opening brackets"},
		{start + `"version": "v2"}`, "version must be v1"},
		{start + `"targetSubdir": "a/../.."}`, "inside the repository"},
		{start + `"targetSubdir": "/a"}`, "inside the repository"},
		{`{"prompt": "p", "repo": "https://u:hunter2\q@git.example/a"}`, "line 1, column 25: invalid value"},
		{`{"prompt": "p", "repo": "https://u:hunter2/@git.example/a"}`, "percent-encoded"},
		{`{"prompt": "p", "repo": "ssh://u:hunter2@git.example/a"}`, "only in an http"},
		{strings.Repeat(" ", taskfile.MaxSize+1), "larger than 16 MiB"},
	} {
		if _, err := read(t, c.content); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q: got %v, want %q", c.content, err, c.want)
		}
	}
}
