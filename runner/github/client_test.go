package github

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
)

const mints = "POST /app/installations/*/access_tokens"

// world is a fake GitHub with one repository, and the App's way to it.
type world struct {
	*fakegithub.Server
	widgets    *fakegithub.Repo
	maintainer *fakegithub.User
	config     githubapp.Config
	client     *Client
	repo       *Repo
}

func newWorld(t *testing.T, opts fakegithub.Options) *world {
	t.Helper()
	opts.Dir = t.TempDir()
	w := &world{Server: check.Must(fakegithub.Start(opts))(t)}
	t.Cleanup(func() {
		w.Close()
		for _, problem := range w.Problems() {
			t.Error(problem)
		}
	})
	w.widgets = check.Must(w.CreateRepo(fakegithub.RepoOptions{Name: "widgets", DefaultBranch: "trunk", NoDrafts: true}))(t)
	w.maintainer = w.widgets.Collaborator("maintainer", fakegithub.Write)
	w.config = githubapp.Config{WebURL: w.WebURL, V3APIURL: w.APIURL, V4APIURL: w.GraphQLURL}
	w.config.App.IntegrationID, w.config.App.PrivateKey = w.AppID, w.PrivateKey
	w.client = check.Must(NewApp(w.config))(t)
	found, ok, err := w.client.Locate(t.Context(), w.widgets.CloneURL)
	if !ok || err != nil {
		t.Fatalf("Locate(%s) = %t, %v", w.widgets.CloneURL, ok, err)
	}
	w.repo = w.client.Repo(found)
	return w
}

func (w *world) openPull() *fakegithub.Pull {
	return w.widgets.OpenPull(w.maintainer, fakegithub.PullOptions{Title: "Count", Files: fakegithub.Files{"count.txt": "1\n2\n3\n"}})
}

func TestIdentityAndAddresses(t *testing.T) {
	t.Parallel()
	for _, enterprise := range []bool{false, true} {
		w := newWorld(t, fakegithub.Options{Enterprise: enterprise})
		email := fmt.Sprintf("%d+moltenhub[bot]@users.noreply.%s", w.Bot.ID, check.Must(url.Parse(w.WebURL))(t).Hostname())
		want := Identity{AppID: w.AppID, Login: "moltenhub[bot]", Email: email, Owner: "acme"}
		for range 2 {
			check.Same(t, "identity", check.Must(w.client.Identity(t.Context()))(t), want)
		}
		check.Same(t, "requests for the App", w.Traffic.Count("GET /app"), 1)
		check.Same(t, "clone URL", w.repo.CloneURL(), w.widgets.CloneURL)
		check.Same(t, "default branch", w.repo.repo.DefaultBranch, "trunk")

		_, _, err := w.client.Locate(t.Context(), w.WebURL+"/acme/unknown")
		check.Failure(t, err, failure.Credentials, "not installed on acme/unknown")
	}
}

func TestATokenNamesItsOwner(t *testing.T) {
	t.Parallel()
	for login, userStatus := range map[string]int{"maintainer": http.StatusOK, "github-actions[bot]": http.StatusForbidden} {
		repo := stub(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/user" {
				w.WriteHeader(userStatus)
				fmt.Fprint(w, `{"login":"maintainer","id":4}`)
				return
			}
			fmt.Fprint(w, `{"data":{"viewer":{"login":"github-actions[bot]","id":4}}}`)
		})
		check.Same(t, "email", check.Must(repo.client.Identity(t.Context()))(t).Email, "4+"+login+"@users.noreply.127.0.0.1")
		check.Same(t, "git token", check.Must(repo.Token(t.Context(), true))(t), stubToken)
	}
}

func TestATokenOpensAPullRequest(t *testing.T) {
	t.Parallel()
	repo := stub(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+stubToken:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost:
			fmt.Fprint(w, `{"number":7}`)
		case r.URL.Path == "/user":
			fmt.Fprint(w, `{"login":"maintainer"}`)
		default:
			fmt.Fprint(w, `[]`)
		}
	})
	check.Same(t, "number", check.Must(repo.OpenPull(t.Context(), NewPull{Title: "Fix", Head: "fix", Base: "main"}))(t).Number, 7)
}

func TestCheckNamesWhatTheAppLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{Permissions: map[string]string{"checks": "read", "actions": "none", "statuses": "write"}})
	found := check.Must(w.client.Check(t.Context()))(t)
	check.Same(t, "missing permissions", found.MissingPermissions, []string{"actions: write", "checks: write"})

	w.config.App.IntegrationID++
	_, err := check.Must(NewApp(w.config))(t).Check(t.Context())
	check.Failure(t, err, failure.Credentials, "")

	w.config.V3APIURL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/app" {
			fmt.Fprintf(w, `{"slug":"new","events":["%s"]}`, strings.Join(Events()[1:], `","`))
			return
		}
		fmt.Fprint(w, `[]`)
	})
	found = check.Must(check.Must(NewApp(w.config))(t).Check(t.Context()))(t)
	check.Same(t, "missing events", found.MissingEvents, Events()[:1])
	check.Same(t, "an App that is installed nowhere", found.Identity, Identity{Login: "new[bot]"})
}

func TestGitTokens(t *testing.T) {
	t.Parallel()
	for workflows, want := range map[string]string{"none": `{"contents":"write"}`, "write": `{"contents":"write","workflows":"write"}`} {
		w := newWorld(t, fakegithub.Options{Permissions: map[string]string{"workflows": workflows}})
		mint := func(write bool) (token, request string) {
			token = check.Must(w.repo.Token(t.Context(), write))(t)
			requests := w.Traffic.Requests(mints)
			return token, strings.TrimSpace(requests[len(requests)-1].Body)
		}
		narrowed := fmt.Sprintf(`{"repository_ids":[%d],"permissions":`, w.widgets.ID)

		read, request := mint(false)
		check.Same(t, "request for a read token", request, narrowed+`{"contents":"read"}}`)
		again, _ := mint(false)
		check.Same(t, "second read token", again, read)

		write, request := mint(true)
		check.Same(t, "request for a write token", request, narrowed+want+"}")
		if again, _ := mint(true); again == write {
			t.Error("a write token was used twice")
		}
	}
}

func TestAnExpiredTokenIsRenewedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	issue := w.widgets.OpenIssue(w.maintainer, "Title", "Body")
	read := check.Must(w.repo.Token(t.Context(), false))(t)

	w.AdvanceClock(61 * time.Minute)
	check.Same(t, "issue", check.Must(w.repo.Issue(t.Context(), issue.Number))(t), Issue{"Title", "Body", "maintainer"})
	if check.Must(w.repo.Token(t.Context(), false))(t) == read {
		t.Error("the expired read token was kept")
	}

	before := w.Traffic.Count(mints)
	w.Traffic.On("GET /repos/**").Fail(traffic.Always, http.StatusUnauthorized)
	_, err := w.repo.Issue(t.Context(), issue.Number)
	check.Failure(t, err, failure.Credentials, "refused the credentials")
	check.Same(t, "renewals", w.Traffic.Count(mints)-before, 1)
}

func TestALostInstallationIsNotAMissingResource(t *testing.T) {
	t.Parallel()
	for how, lose := range map[string]func(*fakegithub.Server, *fakegithub.User){
		"suspended": (*fakegithub.Server).Suspend,
		"removed":   (*fakegithub.Server).Uninstall,
	} {
		w := newWorld(t, fakegithub.Options{})
		lose(w.Server, w.maintainer)
		_, permissionErr := w.repo.CanWrite(t.Context(), "maintainer")
		_, _, settingsErr := w.repo.SettingsFiles(t.Context())
		_, branchErr := w.repo.Branch(t.Context(), "trunk")
		_, tokenErr := w.repo.Token(t.Context(), true)
		for _, err := range []error{permissionErr, settingsErr, branchErr, tokenErr} {
			if check.Failure(t, err, failure.Credentials, how); !errors.Is(err, rest.ErrUninstalled) || errors.Is(err, rest.ErrNotFound) {
				t.Errorf("got %v, want only ErrUninstalled", err)
			}
		}
	}
}

func TestCanWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	for role, want := range map[fakegithub.Role]bool{fakegithub.Triage: false, fakegithub.Maintain: true, fakegithub.Admin: true} {
		login := w.widgets.Collaborator(string(role), role).Login
		check.Same(t, login, check.Must(w.repo.CanWrite(t.Context(), login))(t), want)
	}
	for _, login := range []string{"nobody", w.OtherBot("dependabot").Login} {
		check.Same(t, login, check.Must(w.repo.CanWrite(t.Context(), login))(t), false)
	}
}

func TestSettingsFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	read := func() []settings.File {
		org, repo, err := w.repo.SettingsFiles(t.Context())
		check.OK(t, err)
		return []settings.File{org, repo}
	}
	w.widgets.Push(w.maintainer, "other", fakegithub.Commit{Files: fakegithub.Files{settings.Path: "verify: []"}})
	check.Same(t, "files", read(), []settings.File{{Name: "acme/.github/" + settings.Path}, {Name: settings.Path}})

	check.Must(w.CreateRepo(fakegithub.RepoOptions{Name: ".github", Files: fakegithub.Files{"moltenhub.yml": "setup: []"}}))(t)
	w.widgets.Push(w.maintainer, "trunk", fakegithub.Commit{Files: fakegithub.Files{settings.Path: "remote: acme/other"}})
	check.Same(t, "files", read(), []settings.File{
		{Name: "acme/.github/moltenhub.yml", Data: []byte("setup: []")},
		{Name: settings.Path, Data: []byte("remote: acme/other")},
	})
}

func TestAHugeSettingsFileIsRefused(t *testing.T) {
	t.Parallel()
	repo := stub(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"type":"file","encoding":"none","content":""}`)
	})
	_, _, err := repo.SettingsFiles(t.Context())
	check.Failure(t, err, failure.User, "larger than 1 MB")
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	var config githubapp.Config
	_, err := NewApp(config)
	check.Failure(t, err, failure.Credentials, "integration_id")

	config.App.IntegrationID, config.App.PrivateKey = 1, "key.pem"
	_, err = NewApp(config)
	check.Failure(t, err, failure.Credentials, "private_key")

	_, err = NewWithToken(config, " \n")
	check.Failure(t, err, failure.Credentials, "empty")

	for _, address := range []string{"git.example.com", "https://user:hunter2@git.example.com"} {
		_, err = NewWithToken(githubapp.Config{V3APIURL: address}, stubToken)
		if check.Failure(t, err, failure.Infrastructure, "v3_api_url"); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error holds the password: %v", err)
		}
	}
}
