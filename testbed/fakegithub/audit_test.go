//go:build full

package fakegithub_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/schema"
)

func TestAuditCatchesBadRequests(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.want(422, "POST issues", `{"body":"No title"}`)
	w.want(200, "GET pulls?state=merged", "")
	w.want(200, "GET branches?colour=red", "")
	w.graphQL(`{ node(id: "x") { colour } }`, nil)
	w.graphQL(`query($id: ID!) { node(id: $id) { id } }`, nil)
	w.expected = []string{
		"missing property 'title'", "query parameter state is invalid", `unknown query parameter "colour"`,
		`Cannot query field "colour"`, "must be defined",
	}
	check.Contains(w, strings.Join(w.gh.Problems(), "\n"), w.expected...)
}

func TestAuditCatchesBadAnswersAndWebhooks(t *testing.T) {
	t.Parallel()
	var audit schema.Audit
	req := httptest.NewRequest(http.MethodGet, "/", nil)
	audit.Exchange("GET /repos/{owner}/{repo}/issues/comments/{comment_id}", req, nil, http.StatusOK, []byte(`{"id":null,"user":null}`))
	audit.Exchange("GET /app", req, nil, http.StatusCreated, nil)
	audit.Exchange("GET /invented", req, nil, http.StatusOK, nil)
	audit.Webhook("issue_comment", "created", []byte(`{"action":"created"}`))
	got := strings.Join(audit.Violations(), "\n")
	for _, want := range []string{"'/id': got null", "never answers 201", "not in GitHub's description", "missing properties 'issue'"} {
		if !strings.Contains(got, want) {
			t.Errorf("violations lack %q:\n%s", want, got)
		}
	}
	if strings.Contains(got, "/user'") {
		t.Errorf("a nullable field was refused:\n%s", got)
	}
}
