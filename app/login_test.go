package app

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestTheAdminLogsIn(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	token := s.config.AdminToken

	byLink := s.stranger()
	byLink.get("/?token=wrong").want(http.StatusUnauthorized, "not the admin token")
	byLink.get("/?token=").want(http.StatusUnauthorized)
	byLink.get("/api/tasks?token=" + token).want(http.StatusUnauthorized)
	byLink.get("/healthz?token=" + token).want(http.StatusOK)
	byLink.get("/").want(http.StatusUnauthorized)
	arrival := byLink.get("/usage?days=7&token=" + token)
	arrival.leadsTo("/usage?days=7")
	cookie := arrival.Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure || strings.Contains(cookie.Value, token) {
		t.Errorf("the cookie is %v", cookie)
	}
	byLink.get("/").want(http.StatusOK, "Signed in as the admin")

	byLink.send(http.MethodPost, "/logout", "").leadsTo("/login")
	copied := s.stranger()
	copied.header.Set("Cookie", cookie.Name+"="+cookie.Value)
	copied.get("/").want(http.StatusUnauthorized)

	byForm := s.stranger()
	for next, want := range map[string]string{
		"/tasks/x?a=b": "/tasks/x?a=b", "": "/", "//elsewhere.example": "/", `/\elsewhere.example`: "/",
		"https://elsewhere.example": "/", "/\t/elsewhere.example": "/", "/a/..//elsewhere.example": "/elsewhere.example",
	} {
		byForm.send(http.MethodPost, "/login", url.Values{"token": {token + "\n"}, "next": {next}}.Encode()).leadsTo(want)
	}
	byForm.get("/metrics").want(http.StatusOK)
	s.exec(`UPDATE sessions SET expires_at = 1`)
	byForm.get("/metrics").want(http.StatusUnauthorized)

	byForm.header.Set("X-Forwarded-Proto", "https")
	if cookie := byForm.get("/?token=" + token).Cookies()[0]; !cookie.Secure {
		t.Errorf("behind HTTPS, the cookie is %v", cookie)
	}
}

func TestSignInWithGitHub(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	user := s.install("widgets", nil).Collaborator("reader", fakegithub.Read)
	v := s.stranger()
	v.get("/login").want(http.StatusOK, "Sign in with GitHub")

	v.get(v.atGitHub(nil, "/")).want(http.StatusForbidden, "not approved")

	back := v.atGitHub(user, "/usage")
	s.stranger().get(back).want(http.StatusBadRequest, "another browser")
	v.get(strings.Replace(back, "state=", "state=x", 1)).want(http.StatusBadRequest)
	arrival := v.get(back)
	arrival.leadsTo("/usage")
	v.get(back).want(http.StatusBadRequest)
	v.get("/repositories").want(http.StatusOK, "Signed in as reader", "acme/widgets")

	// A code is of no use without the verifier of the browser that asked for it.
	other := s.stranger()
	theirs, _ := url.Parse(s.stranger().atGitHub(user, "/"))
	mine, _ := url.Parse(other.atGitHub(user, "/"))
	mine.RawQuery = url.Values{"state": mine.Query()["state"], "code": theirs.Query()["code"]}.Encode()
	other.get(mine.String()).want(http.StatusConflict, "bad_verification_code")
	other.get("/").want(http.StatusUnauthorized)

	var digest, rights string
	var sealed []byte
	s.must(s.db.QueryRowContext(t.Context(), `SELECT digest, token, rights FROM sessions`).Scan(&digest, &sealed, &rights))
	for _, secret := range append(s.github.Tokens(), arrival.Cookies()[1].Value) {
		if strings.Contains(fmt.Sprint(digest, string(sealed), rights), secret) {
			t.Errorf("the database holds %.4s… in clear", secret)
		}
	}
}

func TestRightsSpanPages(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	const repos = 101
	for n := range repos {
		s.install(fmt.Sprintf("repo-%03d", n), nil).Collaborator("reader", fakegithub.Read)
	}
	reader := s.person(s.github.User("reader"))
	reader.get("/api/repositories?limit=100").want(http.StatusOK, "repo-000", `"next":"acme/repo-099"`)
	reader.get("/api/repositories?after=acme/repo-099").want(http.StatusOK, "repo-100").lacks("repo-099", "next")
	reader.get("/api/repositories?name=PO-05").want(http.StatusOK, "repo-050", "repo-059").lacks("repo-060")
	reader.get("/api/repositories?name=%25").want(http.StatusOK, `"repositories":[]`)
}
