package app

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestInitFileKeysLoseOnlyToVariables(t *testing.T) {
	session := func(token string) string {
		return fmt.Sprintf(`{"accessToken": %q, "tenantURL": "https://tenant.example"}`, token)
	}
	path := filepath.Join(t.TempDir(), "init.json")
	text := fmt.Sprintf(`{"openai_api_key": "filed-key", "augment_session_auth": %q}`, session("filed-token"))
	check.OK(t, os.WriteFile(path, []byte(text), 0o600))
	for want, variables := range map[string][2]string{"filed": {}, "set": {"set-key", session("set-token")}} {
		t.Setenv("OPENAI_API_KEY", variables[0])
		t.Setenv("AUGMENT_SESSION_AUTH", variables[1])
		cfg := config.Default()
		cfg.OpenAI.APIKey, cfg.Augment.APIKey = "stored-key", session("stored-token")
		if _, err := readInit(&cfg, path); err != nil {
			t.Fatal(err)
		}
		if cfg.OpenAI.APIKey != want+"-key" || cfg.Augment.APIKey != session(want+"-token") {
			t.Errorf("got %s and %s, want the %s ones", cfg.OpenAI.APIKey, cfg.Augment.APIKey, want)
		}
		if !slices.Contains(cfg.Secrets(), want+"-token") {
			t.Errorf("the %s token would not be redacted", want)
		}
	}
}

func TestOnlyServedAccountsAreAdmitted(t *testing.T) {
	t.Parallel()
	gh, err := fakegithub.Start(fakegithub.Options{Dir: t.TempDir()})
	check.OK(t, err)
	defer gh.Close()
	p := &parts{config: config.Default()}
	p.config.Accounts, p.config.GitHub.V3APIURL = []string{"Partner"}, gh.APIURL
	p.config.GitHub.WebURL, p.config.GitHub.V4APIURL = gh.WebURL, gh.GraphQLURL
	p.config.GitHub.App.IntegrationID, p.config.GitHub.App.PrivateKey = gh.AppID, gh.PrivateKey
	if p.GitHub, err = newGitHub(p.config); err != nil {
		t.Fatal(err)
	}
	for owner, served := range map[string]bool{"ACME": true, "partner": true, "outsider": false} {
		err := p.admitAccount(t.Context(), task.Repo{Owner: owner}, nil)
		if served && err != nil || !served && !failure.Is(err, failure.User) {
			t.Errorf("%s: got %v", owner, err)
		}
	}
}
