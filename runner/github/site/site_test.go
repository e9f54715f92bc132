package site

import (
	"strings"
	"testing"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestEndpoints(t *testing.T) {
	t.Parallel()
	const enterprise = "https://git.example.com/api/v3/ https://git.example.com/api/graphql 1+bot@users.noreply.git.example.com"
	for given, want := range map[[3]string]string{
		{}:                           "https://api.github.com/ https://api.github.com/graphql 1+bot@users.noreply.github.com",
		{"https://Git.Example.com/"}: enterprise,
		{"https://git.example.com", "https://git.example.com/api/v3/"}:                          enterprise,
		{"https://git.example.com", "https://api.github.com", "https://api.github.com/graphql"}: enterprise,
		{"https://acme.ghe.com"}: "https://api.acme.ghe.com/ https://api.acme.ghe.com/graphql 1+bot@users.noreply.acme.ghe.com",
	} {
		s, err := New(githubapp.Config{WebURL: given[0], V3APIURL: given[1], V4APIURL: given[2]})
		check.OK(t, err)
		if got := s.REST.String() + " " + s.GraphQL.String() + " " + s.Noreply(1, "bot"); got != want {
			t.Errorf("%q gives %s, want %s", given, got, want)
		}
	}
}

func TestRemotes(t *testing.T) {
	t.Parallel()
	s, err := New(githubapp.Config{})
	check.OK(t, err)
	for remote, want := range map[string]string{
		"https://github.com/acme/widgets":             "acme/widgets",
		"https://user@WWW.GitHub.com/acme/w.js.git/":  "acme/w.js",
		"git@github.com:acme/widgets.git":             "acme/widgets",
		"github.com:/acme/.github":                    "acme/.github",
		"ssh://git@github.com:22/acme/widgets.git":    "acme/widgets",
		"https://github.com/acme":                     "",
		"https://github.com/acme/..":                  "",
		"https://github.com/acme/widgets/pull/1":      "",
		"https://github.com.example.com/acme/widgets": "",
		"https://github.com@example.com/acme/widgets": "",
		"git@example.com:acme/widgets.git":            "",
		"/srv/github.com/acme/widgets":                "",
		"file:///acme/widgets":                        "",
	} {
		var got string
		if owner, name, ok := s.Repository(remote); ok {
			got = owner + "/" + name
		}
		if got != want {
			t.Errorf("%s names %q, want %q", remote, got, want)
		}
	}
}

func TestUploadKnowsOnlyGitHubsOwnAddresses(t *testing.T) {
	t.Parallel()
	const guid = "5d41402a-bc4b-4a76-b971-9d911017c592"
	s, err := New(githubapp.Config{})
	check.OK(t, err)
	for address, want := range map[string]bool{
		"https://GitHub.com/user-attachments/assets/GUID":                      true,
		"https://github.com/acme/widgets/assets/12/GUID":                       true,
		"https://user-images.githubusercontent.com/1/23-GUID.png":              true,
		"https://private-user-images.githubusercontent.com/1/2-GUID.gif?jwt=x": true,
		"http://github.com/user-attachments/assets/GUID":                       false,
		"https://github.com:8443/user-attachments/assets/GUID":                 false,
		"https://github.com.example.com/user-attachments/assets/GUID":          false,
		"https://github.com@example.com/user-attachments/assets/GUID":          false,
		"https://github.com/acme/widgets/raw/main/GUID.png":                    false,
		"https://raw.githubusercontent.com/1/2-GUID.png":                       false,
	} {
		if id, ok := s.Upload(strings.Replace(address, "GUID", guid, 1)); ok != want || ok && id != guid {
			t.Errorf("Upload(%q) = %q, %t", address, id, ok)
		}
	}
}
