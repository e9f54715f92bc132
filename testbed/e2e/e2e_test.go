// Package e2e_test drives the built binary as users do: with signed webhooks
// from the fake GitHub, and with the real Codex CLI in the real sandbox talking
// to the scripted model. The tests assert on what a user would see.
//
// This file sets the stage, and the story_ files hold what several stories do
// on it. Every other file tells the stories of one feature.
package e2e_test

import (
	"cmp"
	"context"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "moltenhub-e2e-")
	if err == nil {
		defer os.RemoveAll(dir)
		binary, err = stage.Build(context.Background(), dir, buildFlags...)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// The sample repository. Its test is real, and fails until sum.sh adds.
const (
	brokenSum = "#!/bin/sh\necho $(($1 - $2))\n"
	fixedSum  = "#!/bin/sh\necho $(($1 + $2))\n"
	sumTest   = "#!/bin/sh\ngot=$(./sum.sh 2 3)\n[ \"$got\" = 5 ] || { echo \"FAIL: 2 + 3 gave $got\"; exit 1; }\n"
	fixSum    = `sed -i 's/ - / + /' sum.sh && ./test.sh`
)

// scene is how a story differs from the usual one.
type scene struct {
	script model.Script // default: fixes the sum
	config string       // the operator's config.yml
	env    []string
	github fakegithub.Options
	repo   fakegithub.RepoOptions // Files are laid over the sample's
	// settings is the repository's .github/moltenhub.yml. The organisation's
	// file keeps tests from waiting for CI that never comes.
	settings string
	noServer bool
	database engine
}

// story is a running server and a repository with one issue.
type story struct {
	*stage.Stage
	t          *testing.T
	repo       *fakegithub.Repo
	maintainer *fakegithub.User
	issue      *fakegithub.Issue
}

// begin sets the stage for a parallel test. When the test ends, it checks what
// must hold in every story.
func begin(t *testing.T, sc scene) *story {
	t.Helper()
	t.Parallel()
	if sc.script == nil {
		sc.script = model.Always(fixes()...)
	}
	st, err := stage.New(stage.Options{
		Binary: binary, Dir: t.TempDir(), Script: sc.script, GitHub: sc.github, Config: sc.config, Env: sc.env, DatabaseURL: sc.database.url(t),
	})
	check.OK(t, err)
	s := &story{Stage: st, t: t}
	t.Cleanup(s.end)

	files := fakegithub.Files{"sum.sh": brokenSum, "test.sh": sumTest}
	if sc.settings != "" {
		files[".github/moltenhub.yml"] = sc.settings
	}
	maps.Copy(files, sc.repo.Files)
	sc.repo.Name, sc.repo.Files = cmp.Or(sc.repo.Name, "widgets"), files
	s.repo = s.createRepo(sc.repo)
	s.createRepo(fakegithub.RepoOptions{Name: ".github", Files: fakegithub.Files{".github/moltenhub.yml": "checks: {grace: 10ms}\n"}})
	s.maintainer = s.repo.Collaborator("maintainer", fakegithub.Write)
	s.issue = s.repo.OpenIssue(s.maintainer, "Sum subtracts", "2 + 3 gives -1.")
	if !sc.noServer {
		s.start()
	}
	return s
}

func (s *story) end() {
	s.Close()
	for _, problem := range s.GitHub.Problems() {
		s.t.Errorf("GitHub: %s", problem)
	}
	log := s.Log()
	for _, secret := range append(s.GitHub.Tokens(), s.ModelKey, s.GitHub.WebhookSecret) {
		if strings.Contains(log, secret) {
			s.t.Error("the server's log holds a secret")
		}
	}
	if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
		s.t.Error("the server raced or panicked")
	}
	if s.t.Failed() {
		s.t.Logf("the server's log:\n%s", log)
		conversations := s.repo.Issues()
		for _, pull := range s.repo.Pulls() {
			conversations = append(conversations, pull.Issue)
		}
		for _, issue := range conversations {
			for _, comment := range issue.BotComments() {
				s.t.Logf("comment on #%d:\n%s", issue.Number, comment.Body())
			}
		}
	}
}

func (s *story) must(err error) {
	s.t.Helper()
	check.OK(s.t, err)
}

func (s *story) createRepo(opts fakegithub.RepoOptions) *fakegithub.Repo {
	s.t.Helper()
	repo, err := s.GitHub.CreateRepo(opts)
	s.must(err)
	return repo
}

// until waits for something elsewhere.
func (s *story) until(what string, done func() bool) {
	s.t.Helper()
	if err := stage.Until(s.t.Context(), func() (bool, error) { return done(), nil }); err != nil {
		s.t.Fatalf("waiting for %s: %v", what, err)
	}
}

func contains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func lacks(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q:\n%s", what, part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
