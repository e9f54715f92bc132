package github

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const uploadGUID = "5d41402a-bc4b-4a76-b971-9d911017c592"

func widgetsAt(t *testing.T, web string) *Repo {
	t.Helper()
	client, err := NewWithToken(githubapp.Config{WebURL: web}, "token")
	check.OK(t, err)
	return client.Repo(task.Repo{Owner: "acme", Name: "widgets"})
}

func TestDownloadUploadFollowsNoRedirectElsewhere(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	web := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer web.Close()
	_, err := widgetsAt(t, web.URL).DownloadUpload(t.Context(), web.URL+"/user-attachments/assets/"+uploadGUID+"?jwt=secret", 1)
	if err == nil || err.Error() != "it leads away from GitHub" {
		t.Errorf("got %v", err)
	}
}

func TestNamesReadsSubmoduleAddresses(t *testing.T) {
	repo := widgetsAt(t, "https://github.com")
	for remote, want := range map[string]string{
		"../lib.git":                        "acme/lib",
		"../../other/lib/":                  "other/lib",
		"git@github.com:other/lib.git":      "other/lib",
		"git://github.com/other/lib.git":    "other/lib",
		"https://GITHUB.com/other/lib":      "other/lib",
		"./lib":                             "",
		"../../../../lib":                   "",
		"/srv/git/lib":                      "",
		"file:///other/lib":                 "",
		"ext::sh -c true":                   "",
		"https://example.com/other/lib.git": "",
	} {
		if got, ok := repo.Names(remote); ok != (want != "") || ok && got != want {
			t.Errorf("Names(%q) = %q, %t; want %q", remote, got, ok, want)
		}
	}
}
