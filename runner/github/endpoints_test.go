package github

import (
	"strings"
	"testing"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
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
		e, err := newEndpoints(githubapp.Config{WebURL: given[0], V3APIURL: given[1], V4APIURL: given[2]})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, given[0], e.rest.String()+" "+e.graphQL.String()+" "+e.noreply(1, "bot"), want)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	var config githubapp.Config
	_, err := NewApp(config)
	wantFailure(t, err, failure.Credentials, "integration_id")

	config.App.IntegrationID, config.App.PrivateKey = 1, "key.pem"
	_, err = NewApp(config)
	wantFailure(t, err, failure.Credentials, "private_key")

	_, err = NewWithToken(config, " \n")
	wantFailure(t, err, failure.Credentials, "empty")

	for _, address := range []string{"git.example.com", "https://user:hunter2@git.example.com"} {
		_, err = NewWithToken(githubapp.Config{V3APIURL: address}, stubToken)
		if wantFailure(t, err, failure.Infrastructure, "v3_api_url"); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error holds the password: %v", err)
		}
	}
}

func TestRemotes(t *testing.T) {
	t.Parallel()
	e, err := newEndpoints(githubapp.Config{})
	if err != nil {
		t.Fatal(err)
	}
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
		if owner, name, ok := e.repository(remote); ok {
			got = owner + "/" + name
		}
		equal(t, remote, got, want)
	}
}
