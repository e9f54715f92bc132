package initfile_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/hub/initfile"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const europe = "https://eu.hub.molten.bot/v1"

func parse(text string, env map[string]string) (initfile.File, error) {
	return initfile.Parse([]byte(text), func(name string) string { return env[name] })
}

func TestVariablesWinOverTheFile(t *testing.T) {
	t.Parallel()
	got, err := parse("{\r\n"+`"base_url": "https://na.hub.molten.bot/v1", "bind_token": "old", "sessionKey": "night",
		"profile": {"bio": "Codes.", "emoji": "\ud83d\ude00"}, "dispatcher": {"min_parallel": 1}} // the end`,
		map[string]string{"MOLTEN_HUB_TOKEN": " new\n", "MOLTEN_HUB_REGION": "EU"})
	want := initfile.Hub{BaseURL: europe, AgentToken: "new", SessionKey: "night", TimeoutMS: 20_000, Profile: initfile.Profile{Emoji: "😀", Text: "Codes.", Bio: "Codes."}}
	if diff := cmp.Diff(want, got.Hub); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func TestFaultsAreNamedWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`{"review_watch": {"enbled": true}}`:                       `unknown key "enbled"`,
		"{\n\"handle\": 3}":                                        "line 2: handle cannot be a JSON number",
		"{\n\"agent_token\": hunter2}":                             "line 2, column 16: this is not valid JSON",
		`{"version": "v2"}`:                                        "version must be v1",
		`{"base_url": "http://eu.hub.molten.bot/v1"}`:              initfile.AnyURL,
		`{"base_url": "https://eu.hub.molten.bot.example/v1"}`:     initfile.AnyURL,
		`{"base_url": "https://agent:hunter2@eu.hub.molten.bot/"}`: "no password",
	} {
		if _, err := parse(text, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAHubCannotSendTheTokenElsewhere(t *testing.T) {
	t.Parallel()
	f, err := parse(`{}`, nil)
	check.OK(t, err)
	for named, want := range map[string]string{"": f.BaseURL, "https://hub.example/v1": f.BaseURL, "https://EU.hub.molten.bot/": europe} {
		if got := f.APIBase(named); got != want {
			t.Errorf("%q: got %s, want %s", named, got, want)
		}
	}
}
