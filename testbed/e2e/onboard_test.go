package e2e_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// tunnelURL is only ever named. The fake delivers straight to the server.
const tunnelURL = "https://moltenhub.example.com"

// surfer is someone who follows links and submits forms, without scripts.
type surfer struct {
	*story
	client *http.Client
	at     *url.URL
	status int
	page   string
}

func (s *story) surfer() *surfer {
	jar, err := cookiejar.New(nil)
	s.must(err)
	at, err := url.Parse(s.URL())
	s.must(err)
	return &surfer{story: s, client: &http.Client{Jar: jar, Timeout: stage.Patience}, at: at}
}

// visit opens an address, or with a form posts to it.
func (v *surfer) visit(address string, form url.Values) *surfer {
	v.t.Helper()
	to, err := v.at.Parse(address)
	v.must(err)
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, to.String(), strings.NewReader(form.Encode()))
	v.must(err)
	request.Header.Set("Accept", "text/html")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	v.must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	v.must(err)
	v.at, v.status, v.page = response.Request.URL, response.StatusCode, string(page)
	return v
}

func (v *surfer) sees(status int, parts ...string) {
	v.t.Helper()
	equal(v.t, "the status of "+v.at.Path, v.status, status)
	contains(v.t, v.at.Path, html.UnescapeString(v.page), parts...)
}

var lastForm = regexp.MustCompile(`(?s).*<form method="post" action="([^"]+)">(?:<input type="hidden" name="(\w+)" value="([^"]*)")?`)

// confirm submits the page's last form as it is.
func (v *surfer) confirm() *surfer {
	v.t.Helper()
	form := lastForm.FindStringSubmatch(v.page)
	if form == nil {
		v.t.Fatalf("%s has no form:\n%s", v.at.Path, v.page)
	}
	return v.visit(html.UnescapeString(form[1]), url.Values{form[2]: {html.UnescapeString(form[3])}})
}

func TestFirstStartOnEnterpriseServer(t *testing.T) {
	s := begin(t, scene{
		env:    append(stage.Unconfigured(), "GITHUB_WEB_URL=", "GITHUB_V3_API_URL=", "GITHUB_V4_API_URL="),
		github: fakegithub.Options{Enterprise: true}, noServer: true, database: onSQLite,
	})
	s.GitHub.Unregister()
	s.start()
	link, err := s.SetupLink(t.Context())
	s.must(err)
	admin, stranger := s.surfer(), s.surfer()
	admin.visit(link, nil).sees(http.StatusOK, "1. Create the GitHub App")

	form := url.Values{"public_url": {s.URL()}, "organisation": {"acme"}, "web_url": {s.GitHub.WebURL}}
	admin.visit("/setup/app", form).sees(http.StatusUnprocessableEntity, "a loopback address", s.URL())
	form.Set("public_url", tunnelURL+"/")
	admin.visit("/setup/app", form).sees(http.StatusOK, "moltenhub-acme")

	// The admin stops on the way back from GitHub.
	admin.confirm().sees(http.StatusOK, "Create GitHub App")
	var back *url.URL
	admin.client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		back = r.URL
		return http.ErrUseLastResponse
	}
	admin.confirm().client.CheckRedirect = nil
	for _, page := range []string{"/", "/setup", "/setup/checks", "/setup/install", back.String()} {
		equal(t, "where "+page+" takes a stranger", stranger.visit(page, nil).at.Path, "/login")
	}
	for _, action := range []string{"/setup/app", "/setup/key", "/setup/checks", "/setup?token=guess"} {
		stranger.visit(action, form).sees(http.StatusUnauthorized)
	}
	stranger.visit(back.String()+"&token=guess", nil).sees(http.StatusUnauthorized)
	admin.visit(s.URL()+back.Path+"?state=other&code="+back.Query().Get("code"), nil).sees(http.StatusBadRequest, "did not start that registration")
	equal(t, "conversions before the admin is back", s.GitHub.Traffic.Count("POST /app-manifests/**"), 0)

	admin.visit(back.String(), nil).sees(http.StatusOK, "2. Give it a model key", "Choose repositories")
	admin.visit(back.String(), nil).sees(http.StatusOK, "2. Give it a model key")
	admin.visit("/setup/app", form).sees(http.StatusConflict, "already has an App")
	manifest := s.GitHub.Manifest()
	equal(t, "the webhook", manifest.HookAttributes.URL, tunnelURL+"/api/github/hook")
	equal(t, "the callback", strings.Join(manifest.CallbackURLs, " "), tunnelURL+"/login/github/callback")
	stranger.visit("/login", nil).sees(http.StatusOK, tunnelURL+"/login/github")

	admin.visit("/setup/key", url.Values{"key": {"two words"}}).sees(http.StatusUnprocessableEntity, "That is not a key")
	admin.visit("/setup/key", url.Values{"key": {"dummy-mistyped"}}).sees(http.StatusOK, "A key is stored")
	admin.visit("/setup/install", nil).confirm().sees(http.StatusOK, "3. Install the App")
	admin.visit("/setup/checks", nil).sees(http.StatusOK, "installed on 2 repositories", "last delivery arrived", "No check fails", "event: end")

	s.command("/agent fix this")
	lacks(t, "the status with a wrong key", s.awaitEnd(s.issue, 1), "**Done.**")
	admin.visit("/setup/key", url.Values{"key": {" " + s.ModelKey + "\r\n"}}).sees(http.StatusOK, "A key is stored")
	lacks(t, "the page", admin.page, s.ModelKey, s.GitHub.WebhookSecret, fakegithub.ClientSecret)
	s.fix()
	equal(t, "starts", strings.Count(s.Log(), `"listening"`), 1)
	equal(t, "times the token was printed", strings.Count(s.Log(), s.AdminToken), 1)
	lacks(t, "the log", s.Log(), fakegithub.ClientSecret, back.Query().Get("code"), "PRIVATE KEY")

	// A backup of the running server is all that another needs.
	backup := filepath.Join(t.TempDir(), "backup")
	s.invoke(nil, "backup", backup).expect(0, "Backed up")
	s.invoke(nil, "backup", backup).expect(30, "file exists")
	for _, name := range []string{"credentials.json", "admin-token", "moltenhub.db"} {
		for _, dir := range []string{s.DataDir, backup} {
			info, err := os.Stat(filepath.Join(dir, name))
			s.must(err)
			equal(t, "the mode of "+name, info.Mode(), 0o600)
		}
	}
	s.Kill()
	s.must(os.Rename(s.DataDir, s.DataDir+".lost"))
	s.must(os.Rename(backup, s.DataDir))
	s.start()
	equal(t, "restored tasks", len(s.tasks()), 2)
	second := s.repo.OpenIssue(s.maintainer, "Sum still subtracts", "")
	second.Comment(s.maintainer, "/agent fix this")
	contains(t, "the status after the restore", s.awaitEnd(second, 1), "**Done.**")
}

func TestSetUpPageYieldsToTheEnvironment(t *testing.T) {
	s := begin(t, scene{script: model.Always(model.Say("ready"))})
	admin := s.surfer().visit("/setup?token="+s.AdminToken, nil)
	admin.sees(http.StatusOK, "The key comes from <code>OPENAI_API_KEY</code>")
	admin.visit("/setup/key", url.Values{"key": {"dummy-other"}}).sees(http.StatusConflict, "OPENAI_API_KEY is set")
	admin.visit("/setup/checks", url.Values{"live": {"1"}}).sees(http.StatusOK, "it answered")
}

func TestSetUpPageTakesALoginForAKey(t *testing.T) {
	s := begin(t, scene{script: model.Always(model.Say("ready")), env: []string{"OPENAI_API_KEY="}, noServer: true})
	s.importLogin(time.Hour)
	s.start()
	admin := s.surfer().visit("/setup?token="+s.AdminToken, nil)
	admin.sees(http.StatusOK, "no key is needed")
	lacks(t, "the page", admin.page, "Save the key")
	admin.visit("/setup/checks", url.Values{"live": {"1"}}).sees(http.StatusOK, "it answered")
}

func TestLoginAndDoctorReachAServerThatHasNoAppYet(t *testing.T) {
	s := begin(t, scene{env: stage.Unconfigured(), database: onSQLite})
	_, err := s.SetupLink(t.Context())
	s.must(err)
	address, err := url.Parse(s.URL())
	s.must(err)
	port := "MOLTENHUB_PORT=" + address.Port()

	s.importLogin(time.Hour, port)
	s.invoke([]string{port}, "doctor").expect(0, "in use by a server", "codex is signed in")
}
