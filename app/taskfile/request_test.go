package taskfile_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func request(t *testing.T, content string, admin bool) (task.Request, error) {
	t.Helper()
	tasks, err := library.Load("")
	check.OK(t, err)
	file, err := taskfile.Parse([]byte(content))
	check.OK(t, err)
	return taskfile.Resolver{Library: tasks}.Request(t.Context(), file, taskfile.Caller{Source: task.FromStudio, Admin: admin})
}

func TestEveryKeyReachesTheRequest(t *testing.T) {
	t.Parallel()
	var picture bytes.Buffer
	check.OK(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	got, err := request(t, strings.ReplaceAll(`{
		"version": "v1", "repo": "git@git.example:a", "repoUrl": "git@git.example:b", "repos": ["git@git.example:a", " "],
		"prompt": "Fix", "baseBranch": "dev", "reuseBranch": true, "targetSubdir": "web/",
		"agentHarness": "Claude", "agentCommand": "/bin/claude", "responseMode": "Wenyan",
		"images": ["data:image/png;base64,PNG", {"name": "shot", "mediaType": "image/png", "dataBase64": "PNG"}],
		"commitMessage": "a\r\n\r\nb", "prTitle": "Title", "prBody": "Body", "labels": ["a", "A", ""],
		"githubHandle": "@maintainer", "reviewers": ["None", "Maintainer", "acme/team"]
	}`, "PNG", base64.StdEncoding.EncodeToString(picture.Bytes())), true)
	check.OK(t, err)
	want := task.Request{
		Kind: task.Change, Source: task.FromStudio, Order: task.Order{Key: got.Order.Key, At: got.Order.At, Text: "Fix", Verbatim: true},
		Targets: []task.Location{
			{URL: "git@git.example:a", BaseBranch: "dev", Subdir: "web", Reuse: true},
			{URL: "git@git.example:b", BaseBranch: "dev", Subdir: "web", Reuse: true},
		},
		Images: []task.Image{{Name: "image 1", Data: picture.Bytes()}, {Name: "shot", Data: picture.Bytes()}},
		Choices: task.Choices{
			Harness: "claude", Command: "/bin/claude", Mode: settings.WenyanFull, CommitMessage: "a\n\nb", PullTitle: "Title", PullBody: "Body",
			Labels: []string{"a"}, Reviewers: []string{"maintainer", "acme/team"},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheAdminLeavesGitHub(t *testing.T) {
	t.Parallel()
	for _, members := range []string{`"repo": "."`, `"repo": "file:///a"`, `"repo": "https://git.example/a"`, `"repo": "r", "agentCommand": "sh"`} {
		if _, err := request(t, `{"prompt": "p", `+members+`}`, false); !errors.Is(err, taskfile.ErrAdminOnly) {
			t.Errorf("%s: got %v", members, err)
		}
	}
}

func TestFingerprint(t *testing.T) {
	t.Parallel()
	of := func(members string) string {
		req, err := request(t, `{"repos": ["a:a", "b:b"], `+members+`}`, true)
		check.OK(t, err)
		return req.Fingerprint()
	}
	const usual = `"prompt": "p", "reviewers": ["x", "y"]`
	for members, same := range map[string]bool{
		`"prompt": " p ", "reviewers": ["@Y", "x"], "repo": "b:b", "prTitle": "t"`: true,
		`"prompt": "q", "reviewers": ["x", "y"]`:                                   false,
		usual + `, "githubHandle": "z"`:                                            false,
		usual + `, "baseBranch": "dev"`:                                            false,
		usual + `, "targetSubdir": "web"`:                                          false,
		usual + `, "agentHarness": "claude"`:                                       false,
		usual + `, "libraryTaskName": "readme-upkeep"`:                             false,
	} {
		if got := of(members) == of(usual); got != same {
			t.Errorf("%s: the same is %v", members, got)
		}
	}
}

func TestABodyMustBePlainJSON(t *testing.T) {
	t.Parallel()
	for content, plain := range map[string]bool{
		`{"repo": "r", "prompt": "a // b"}`: true, `{"repo": "r", "prompt": "p",}`: false, `{"repo": "r", "prompt": "p"} // c`: false,
	} {
		if _, err := taskfile.ParseStrict([]byte(content)); (err == nil) != plain {
			t.Errorf("%s: got %v", content, err)
		}
	}
}
