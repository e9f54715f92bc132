package config_test

import (
	"fmt"
	"testing"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/github/webflow"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestSettingsWinOverStoredValues(t *testing.T) {
	dir := t.TempDir()
	err := config.Store(dir, func(s *config.Stored) {
		s.App = webflow.Credentials{ID: 1, PrivateKey: "pem", WebhookSecret: "secret"}
		s.WebURL, s.PublicURL, s.Keys["OPENAI_API_KEY"] = "https://ghe.test", "https://hub.test", "key"
	})
	check.OK(t, err)
	for want, set := range map[string]func(*config.Config){
		"1,pem,secret,https://ghe.test,https://hub.test,key": func(*config.Config) {},
		"1,rotated,secret,https://ghe.test,https://moved.test,own": func(c *config.Config) {
			c.GitHub.App.PrivateKey, c.Server.PublicURL, c.OpenAI.APIKey = "rotated", "https://moved.test", "own"
		},
		"2,,,https://github.com,,key": func(c *config.Config) { c.GitHub.App.IntegrationID = 2 },
	} {
		c := config.Default()
		c.DataDir = dir
		set(&c)
		err := c.FillFromStored()
		app := c.GitHub.App
		got := fmt.Sprintf("%d,%s,%s,%s,%s,%s", app.IntegrationID, app.PrivateKey, app.WebhookSecret, c.GitHub.WebURL, c.Server.PublicURL, c.OpenAI.APIKey)
		if err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
