package github

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

const uploadGUID = "5d41402a-bc4b-4a76-b971-9d911017c592"

func widgetsAt(t *testing.T, web string) *Repo {
	t.Helper()
	client, err := NewWithToken(githubapp.Config{WebURL: web}, "token")
	if err != nil {
		t.Fatal(err)
	}
	return client.Repo(task.Repo{Owner: "acme", Name: "widgets"})
}

func TestUploadKnowsOnlyGitHubsOwnAddresses(t *testing.T) {
	repo := widgetsAt(t, publicWeb)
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
		if id, ok := repo.Upload(strings.Replace(address, "GUID", uploadGUID, 1)); ok != want || ok && id != uploadGUID {
			t.Errorf("Upload(%q) = %q, %t", address, id, ok)
		}
	}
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
	repo := widgetsAt(t, publicWeb)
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
