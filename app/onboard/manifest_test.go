package onboard

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestManifestAsksForWhatTheAppNeeds(t *testing.T) {
	top, err := os.ReadFile("../../app.yml")
	if diff := cmp.Diff(string(top), string(appYAML)); err != nil || diff != "" {
		t.Errorf("copy app.yml to app/onboard: %v\n%s", err, diff)
	}
	m, err := plan{}.manifest(config.Default(), "")
	if diff := cmp.Diff(github.Permissions(), m.Permissions) + cmp.Diff(github.Events(), m.Events); err != nil || diff != "" || m.Public {
		t.Errorf("app.yml departs from what the code needs: %v\n%s", err, diff)
	}

	docs, err := os.ReadFile("../../docs/install.md")
	check.OK(t, err)
	m, err = plan{organisation: strings.Repeat("a", 39), workflows: true, members: true}.manifest(config.Default(), "")
	if err != nil || len(m.Name) != longestName || len(m.Permissions) != len(reasons) {
		t.Errorf("with every option, got %+v, %v", m, err)
	}
	for name, level := range m.Permissions {
		if reasons[name] == "" || !strings.Contains(string(docs), "| `"+name+"` | "+level) {
			t.Errorf("the page or docs/install.md gives no reason for %s: %s", name, level)
		}
	}
}

func TestForm(t *testing.T) {
	const public = "https://hub.example.com"
	for form, want := range map[appForm]string{
		{PublicURL: " HTTPS://Hub.Example.com/ "}:                          public + " https://github.com/settings/apps/new",
		{PublicURL: "hub.example.com", Organisation: " @Acme "}:            public + " https://github.com/organizations/Acme/settings/apps/new",
		{PublicURL: "http://10.0.0.5:7777", WebURL: "github.example.com/"}: "http://10.0.0.5:7777 https://github.example.com/settings/apps/new",
		{PublicURL: "http://10.0.0.5"}:                                     "a private address",
		{PublicURL: "http://LocalHost.:7777"}:                              "a loopback address",
		{PublicURL: "hub.localhost"}:                                       "a loopback address",
		{PublicURL: "http://127.8.0.1"}:                                    "a loopback address",
		{PublicURL: "http://[::1]:7777"}:                                   "a loopback address",
		{PublicURL: "http://[::ffff:127.0.0.1]"}:                           "a loopback address",
		{PublicURL: "http://0.0.0.0"}:                                      "a loopback address",
		{PublicURL: "http://127.1"}:                                        "The public URL must be",
		{}:                                                                 "The public URL must be",
		{PublicURL: public + "/hub"}:                                       "The public URL must be",
		{PublicURL: "ftp://hub.example.com"}:                               "The public URL must be",
		{PublicURL: "https://me:secret@hub.example.com"}:                   "The public URL must be",
		{PublicURL: public, WebURL: "https://a.example.com;script-src"}:    "The Enterprise Server must be",
		{PublicURL: public, Organisation: "acme/../other"}:                 "The organisation must be",
	} {
		plan, got := form.plan(config.Default())
		if got == "" {
			got = plan.publicURL + " " + plan.formURL()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", form, got, want)
		}
	}
}
