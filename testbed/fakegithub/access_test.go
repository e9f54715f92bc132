package fakegithub_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/google/go-github/v66/github"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func (w *world) withJWT(issuer int64, lifetime time.Duration) *world {
	key := check.Sure(jwt.ParseRSAPrivateKeyFromPEM([]byte(w.gh.PrivateKey)))
	return w.as(check.Sure(jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: fmt.Sprint(issuer), IssuedAt: jwt.NewNumericDate(time.Now().Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime)),
	}).SignedString(key)))
}

func (w *world) app() *world { return w.withJWT(w.gh.AppID, 9*time.Minute) }

func (w *world) tokenRoute() string {
	return fmt.Sprintf("POST /app/installations/%d/access_tokens", w.gh.InstallationID)
}

func (w *world) narrowed(body string) *world {
	w.Helper()
	return w.as(*decode[github.InstallationToken](w.app().want(201, w.tokenRoute(), body)).Token)
}

func TestAppJWT(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.app().want(200, "GET /app", "", `"slug":"moltenhub"`)
	w.app().want(200, "GET /app/installations", "", `"login":"acme"`)
	w.app().want(200, "GET installation", "", fmt.Sprint(w.gh.InstallationID))
	w.app().want(401, "GET /users/moltenhub[bot]", "")
	w.want(200, "GET /users/moltenhub[bot]", "", fmt.Sprint(w.gh.Bot.ID))
	w.want(401, "GET /app", "")
	w.withJWT(w.gh.AppID+1, time.Minute).want(401, "GET /app", "", "iss")
	w.withJWT(w.gh.AppID, time.Hour).want(401, "GET /app", "", "too far")
	w.withJWT(w.gh.AppID, -time.Second).want(401, "GET /app", "", "expired")
	w.as(w.app().token+"AAAA").want(401, "GET /app", "")
}

func TestTokensExpire(t *testing.T) {
	w := start(t, fakegithub.Options{})
	short, long := w.narrowed(""), w.narrowed("")
	check.Same(w, "old format", len(short.token), 40)
	check.Same(w, "new format", len(long.token) > 500 && strings.Count(long.token, ".") == 2, true)

	short.want(204, "DELETE /installation/token", "")
	short.want(401, "GET /repos/acme/widgets", "")
	long.want(200, "GET /repos/ACME/Widgets", "", `"default_branch":"trunk"`)
	w.gh.AdvanceClock(time.Hour)
	long.want(401, "GET /repos/acme/widgets", "", "Bad credentials")
	long.gitRefused("", "Authentication failed", "ls-remote", w.repo.CloneURL)
	w.narrowed("").mustGit("", "ls-remote", w.repo.CloneURL)
}

func TestTokensAreNarrowed(t *testing.T) {
	w := start(t, fakegithub.Options{})
	other := check.Sure(w.gh.CreateRepo(fakegithub.RepoOptions{Name: "other", From: w.repo.Dir}))
	public := check.Sure(w.gh.CreateRepo(fakegithub.RepoOptions{Name: "public", Public: true}))
	check.Same(w, "copied head", other.Head(other.DefaultBranch), w.repo.Head("trunk"))

	reader := w.narrowed(`{"repositories":["widgets"],"permissions":{"contents":"read"}}`)
	reader.want(200, "GET /installation/repositories", "", `"total_count":1`)
	reader.want(404, "GET /repos/acme/other", "")
	reader.want(200, "GET /repos/acme/public/contents/README.md", "")
	refusal := reader.want(403, "POST issues", `{"title":"t"}`, "not accessible by integration")
	check.Same(w, "accepted permissions", refusal.header.Get("X-Accepted-GitHub-Permissions"), "issues=write")
	reader.gitRefused("", "not found", "ls-remote", other.CloneURL)
	reader.gitRefused(reader.clone("a", "a"), "403", "push", "origin", "HEAD:refs/heads/fix")

	w.as("").mustGit("", "ls-remote", public.CloneURL)
	w.as("").gitRefused("", "could not read Username", "ls-remote", other.CloneURL)
	w.app().want(422, w.tokenRoute(), `{"permissions":{"workflows":"write"}}`)
	w.app().want(422, w.tokenRoute(), `{"repository_ids":[1]}`)
}

func TestPersonalToken(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.want(403, "GET /user", "")
	w.graphQL(`{ viewer { login id: databaseId } }`, nil, fmt.Sprintf(`{"id":%d,"login":"moltenhub[bot]"}`, w.gh.Bot.ID))
	person := w.as(w.gh.PersonalToken(w.maintainer))
	person.want(200, "GET /user", "", `"login":"maintainer"`)
	person.mustGit(person.clone("a", "a"), "push", "origin", "HEAD:refs/heads/fix")
	person.want(201, "POST pulls", `{"title":"t","head":"fix","base":"trunk"}`)
	check.Same(w, "author", w.repo.Pulls()[0].Author, w.maintainer)
	person.want(403, "POST check-runs", `{"name":"n","head_sha":"a"}`)
	w.as(w.gh.PersonalToken(w.repo.Collaborator("reader", fakegithub.Read))).want(403, "PUT pulls/1/merge", "")
	w.as(w.gh.PersonalToken(w.gh.User("stranger"))).want(404, "GET pulls", "")
}

func TestInstallationEnds(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.gh.Suspend(w.maintainer)
	w.want(403, "GET pulls", "", "suspended")
	w.app().want(403, w.tokenRoute(), "")
	w.gitRefused("", "403", "ls-remote", w.repo.CloneURL)
	w.repo.OpenIssue(w.maintainer, "Unheard", "")
	w.gh.Unsuspend(w.maintainer)
	w.want(200, "GET pulls", "")

	w.repo.RemoveFromInstallation(w.maintainer)
	w.want(404, "GET pulls", "")
	w.app().want(404, "GET installation", "")
	w.repo.AddToInstallation(w.maintainer)

	w.gh.Uninstall(w.maintainer)
	w.want(401, "GET pulls", "")
	w.app().want(404, w.tokenRoute(), "")
	check.Same(w, "events", w.events(), []string{
		"installation.suspend", "installation.unsuspend",
		"installation_repositories.removed", "installation_repositories.added", "installation.deleted",
	})
}

func TestPermissionsOfPeople(t *testing.T) {
	w := start(t, fakegithub.Options{})
	check.Sure(w.gh.CreateRepo(fakegithub.RepoOptions{Name: "public", Public: true}))
	w.repo.Collaborator("triager", fakegithub.Triage)
	w.gh.OtherBot("dependabot")
	w.want(200, "GET collaborators/Maintainer/permission", "", `"permission":"write","role_name":"maintain"`)
	w.want(200, "GET collaborators/triager/permission", "", `"permission":"read"`)
	w.want(200, "GET /repos/acme/public/collaborators/maintainer/permission", "", `"permission":"read"`)
	w.want(200, "GET /repos/acme/public/collaborators/dependabot[bot]/permission", "", `"permission":"none"`)
	w.want(404, "GET collaborators/nobody/permission", "")
}

func TestPushes(t *testing.T) {
	w := start(t, fakegithub.Options{})
	// Past 1 MiB git sends a push in chunks.
	big := make([]byte, 1<<20+1<<16)
	rand.Read(big)
	dir := w.clone("big", string(big))
	w.mustGit(dir, "push", "origin", "HEAD:refs/heads/fix/it")
	check.Same(w, "head", w.repo.Head("fix/it"), w.mustGit(dir, "rev-parse", "HEAD"))
	check.Same(w, "paths", w.repo.Paths("fix/it"), []string{"big", "dir/é \"x\".txt", "n.txt"})
	w.want(200, "GET contents/big?ref=fix/it", "", `"encoding":"none"`)
	w.want(200, "GET contents/dir", "", `"path":"dir/é \"x\".txt"`)
	w.want(404, "GET contents/big", "")
	w.want(200, "GET branches", "", `"name":"fix/it"`)
	w.want(200, "GET branches/fix%2Fit", "", `"protected":false`)

	w.repo.Protect("trunk", fakegithub.Protection{})
	w.gitRefused(dir, "GH006", "push", "origin", "HEAD:trunk")
	w.gitRefused(dir, "hidden ref", "push", "origin", "HEAD:refs/pull/1/head")
	w.gitRefused(w.clone(".github/workflows/ci.yml", "on: push"), "refusing to allow a GitHub App", "push", "origin", "HEAD:refs/heads/ci")
	w.mustGit(dir, "push", "origin", ":fix/it")
	check.Same(w, "branches", w.repo.Branches(), []string{"trunk"})
}

func TestWorkflowsPermission(t *testing.T) {
	w := start(t, fakegithub.Options{Permissions: map[string]string{"workflows": "write", "actions": "none"}})
	w.mustGit(w.clone(".github/workflows/ci.yml", "on: push"), "push", "origin", "HEAD:refs/heads/ci")
	check.Same(w, "file", w.repo.File("ci", ".github/workflows/ci.yml"), "on: push")
	w.want(403, "GET actions/runs", "")
}

func TestEnterpriseServesOnlyPrefixedPaths(t *testing.T) {
	w := start(t, fakegithub.Options{Enterprise: true})
	w.want(200, "GET "+w.gh.WebURL+"/api/v3/repos/acme/widgets", "", w.gh.WebURL+"/api/v3/repos/acme/widgets/pulls")
	w.want(200, "POST "+w.gh.WebURL+"/api/graphql", `{"query":"{node(id:\"x\"){id}}"}`, "NOT_FOUND")
	w.mustGit("", "ls-remote", w.repo.CloneURL)
	check.Same(w, "problems", len(w.gh.Problems()), 0)

	w.expected = []string{"unknown route"}
	w.want(404, "GET "+w.gh.WebURL+"/repos/acme/widgets", "")
	w.want(404, "POST "+w.gh.WebURL+"/api/v3/graphql", "{}")
	w.want(404, "GET /emojis", "")
	check.Same(w, "problems", len(w.gh.Problems()), 3)
}

func TestPushesSideBySideAreAllTakenIn(t *testing.T) {
	w := start(t, fakegithub.Options{})
	dir := w.clone("a", "a")
	want := []string{"a", "b", "c", "d", "e", "f"}
	var pushers conc.WaitGroup
	for _, branch := range want {
		pushers.Go(func() {
			if out, err := w.git(dir, "push", "origin", "HEAD:refs/heads/"+branch); err != nil || w.repo.Head(branch) == "" {
				t.Errorf("after its push, the API does not know %s: %v\n%s", branch, err, out)
			}
		})
	}
	moved := w.repo.Push(w.maintainer, "trunk", fakegithub.Commit{Files: fakegithub.Files{"b": "b"}})
	pushers.Wait()
	check.Same(w, "branches", w.repo.Branches(), append(want, "trunk"))
	check.Same(w, "trunk", w.repo.Head("trunk"), moved)
}
