package github

import (
	"net/url"
	"strings"
	"testing"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The name in a submodule's address becomes part of an API path. No request is made.
func FuzzSubmoduleAddress(f *testing.F) {
	for _, seed := range []string{"../gadgets.git", "./../../a/b", "git@github.com:acme/w.git", "git://github.com/acme/w", "https://u@GitHub.com/acme/%2e%2e"} {
		f.Add(seed)
	}
	client, err := NewWithToken(githubapp.Config{}, "dummy")
	if err != nil {
		f.Fatal(err)
	}
	repo := client.Repo(task.Repo{Owner: "acme", Name: "widgets"})
	f.Fuzz(func(t *testing.T, remote string) {
		fullName, ok := repo.Names(remote)
		owner, name, _ := strings.Cut(fullName, "/")
		for _, segment := range []string{owner, name} {
			if ok && (strings.Trim(segment, ".") == "" || url.PathEscape(segment) != segment) {
				t.Errorf("%q names %q", remote, fullName)
			}
		}
	})
}
