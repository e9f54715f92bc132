package fakegithub

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// User is a person, an App's bot, an organisation or one of its teams.
type User struct {
	ID    int64
	Login string
	Type  string // "User", "Bot", "Organization" or "Team"
	AppID int64  // of a bot's App; it differs from ID
}

type installation struct {
	permissions map[string]string
	suspended   *time.Time
	suspender   *User
	deleted     bool
}

// User returns the person with that login, who has no access to anything until
// [Repo.Collaborator] gives some.
func (s *Server) User(login string) *User {
	defer s.write()()
	return s.account(login, "User")
}

// OtherBot returns the bot of another App, such as "dependabot".
func (s *Server) OtherBot(slug string) *User {
	defer s.write()()
	return s.bot(slug)
}

func (s *Server) account(login, kind string) *User {
	key := strings.ToLower(login)
	if s.users[key] == nil {
		s.users[key] = &User{ID: s.nextID(), Login: login, Type: kind}
	}
	return s.users[key]
}

func (s *Server) bot(slug string) *User {
	bot := s.account(slug+"[bot]", "Bot")
	if bot.AppID == 0 {
		bot.AppID = s.nextID()
	}
	return bot
}

func (u *User) slug() string  { return strings.TrimSuffix(u.Login, "[bot]") }
func (u *User) email() string { return fmt.Sprintf("%d+%s@users.noreply.github.com", u.ID, u.Login) }

// Suspend suspends the installation: its tokens stop working and events stop coming.
func (s *Server) Suspend(by *User) {
	defer s.write()()
	s.installation.suspended, s.installation.suspender = new(now()), by
	s.emitInstallation("installation", by, wire.InstallationEvent{Action: "suspend"})
}

// Unsuspend undoes Suspend.
func (s *Server) Unsuspend(by *User) {
	defer s.write()()
	s.installation.suspended, s.installation.suspender = nil, nil
	s.emitInstallation("installation", by, wire.InstallationEvent{Action: "unsuspend"})
}

// Uninstall deletes the installation for good.
func (s *Server) Uninstall(by *User) {
	defer s.write()()
	names := each(s.installed(), (*Repo).nameJSON)
	s.installation.deleted = true
	for _, t := range s.tokens {
		if !t.isPersonal() {
			t.revoke()
		}
	}
	s.emitInstallation("installation", by, wire.InstallationEvent{Action: "deleted", Repositories: names})
}

// RemoveFromInstallation takes the repository away from the App.
func (r *Repo) RemoveFromInstallation(by *User) {
	defer r.s.write()()
	r.removed = true
	r.s.emitSelection(by, "removed", []wire.RepoName{}, []wire.RepoName{r.nameJSON()})
}

// AddToInstallation undoes RemoveFromInstallation.
func (r *Repo) AddToInstallation(by *User) {
	defer r.s.write()()
	r.removed = false
	r.s.emitSelection(by, "added", []wire.RepoName{r.nameJSON()}, []wire.RepoName{})
}

func (r *Repo) isInstalled() bool { return !r.removed && !r.s.installation.deleted }

func (s *Server) installed() []*Repo { return where(s.repos, (*Repo).isInstalled) }

func (s *Server) emitSelection(by *User, action string, added, removed []wire.RepoName) {
	s.emitInstallation("installation_repositories", by, wire.InstallationEvent{
		Action:    action,
		Selection: &wire.Selection{RepositorySelection: "selected", RepositoriesAdded: added, RepositoriesRemoved: removed},
	})
}

func (s *Server) emitInstallation(name string, by *User, e wire.InstallationEvent) {
	e.Installation, e.Sender = s.installationJSON(), s.userJSON(by)
	s.send(name, e.Action, e)
}

// emit sends an event about the repository, if the App may hear of it.
func (r *Repo) emit(name string, by *User, e wire.Event) {
	if !r.isInstalled() || r.s.installation.suspended != nil {
		return
	}
	e.Repository, e.Sender, e.Installation = r.json(), r.s.userJSON(by), node("I", r.s.InstallationID)
	r.s.send(name, e.Action, e)
}

func (s *Server) send(name, action string, event any) {
	if payload, err := json.Marshal(event); s.check(err) {
		s.audit.Webhook(name, action, payload)
		s.Webhooks.Send(name, action, payload)
	}
}

func getApp(c *call) reply { return ok(c.s.appJSON(c.s.Bot)) }

func getUser(c *call) reply {
	u := c.s.users[strings.ToLower(c.PathValue("username"))]
	if u == nil {
		return notFound()
	}
	return ok(wire.Profile{User: c.s.userJSON(u), Times: c.s.sinceStart()})
}

func getViewer(c *call) reply {
	if !c.token.isPersonal() {
		return refuse(http.StatusForbidden, inaccessible)
	}
	return ok(wire.Profile{User: c.s.userJSON(c.token.user), Times: c.s.sinceStart()})
}

func listInstallations(c *call) reply {
	all := []wire.Installation{}
	if !c.s.installation.deleted {
		all = append(all, c.s.installationJSON())
	}
	return ok(all)
}

func getInstallation(c *call) reply {
	if c.s.installation.deleted || c.repo != nil && c.repo.removed {
		return notFound()
	}
	return ok(c.s.installationJSON())
}

func listInstalledRepos(c *call) reply {
	repos := where(c.s.repos, c.token.covers)
	return ok(wire.RepoList{TotalCount: len(repos), Repositories: each(page(c, repos), (*Repo).json)})
}

func node(prefix string, id int64) wire.Node {
	return wire.Node{ID: id, NodeID: fmt.Sprintf("%s_%x", prefix, id)}
}

func (s *Server) sinceStart() wire.Times {
	return wire.Times{CreatedAt: s.started, UpdatedAt: s.started}
}

func (s *Server) userJSON(u *User) wire.User {
	api, web := s.APIURL+"/users/"+url.PathEscape(u.Login), s.WebURL+"/"+url.PathEscape(u.Login)
	return wire.User{
		Node: node("U", u.ID), UserLinks: wire.NewUserLinks(api),
		Login: u.Login, Type: u.Type, URL: api, HTMLURL: web, AvatarURL: web + ".png",
	}
}

func (s *Server) optionalUserJSON(u *User) *wire.User {
	if u == nil {
		return nil
	}
	return new(s.userJSON(u))
}

func (s *Server) appJSON(bot *User) wire.App {
	home := s.WebURL + "/apps/" + bot.slug()
	return wire.App{
		Node: node("A", bot.AppID), Times: s.sinceStart(), Slug: bot.slug(), Name: bot.slug(),
		Owner: s.userJSON(s.Org), ExternalURL: home, HTMLURL: home, Permissions: s.installation.permissions,
		Events: []string{
			"check_run", "check_suite", "issue_comment", "issues", "pull_request",
			"pull_request_review", "pull_request_review_comment", "repository", "status",
		},
	}
}

func (s *Server) installationJSON() wire.Installation {
	return wire.Installation{
		Times: s.sinceStart(), ID: s.InstallationID, AppID: s.AppID, AppSlug: Slug,
		Account: s.userJSON(s.Org), TargetID: s.Org.ID, TargetType: s.Org.Type, RepositorySelection: "selected",
		AccessTokensURL: fmt.Sprintf("%s/app/installations/%d/access_tokens", s.APIURL, s.InstallationID),
		RepositoriesURL: s.APIURL + "/installation/repositories",
		HTMLURL:         fmt.Sprintf("%s/organizations/%s/settings/installations/%d", s.WebURL, s.Org.Login, s.InstallationID),
		Permissions:     s.installation.permissions, Events: s.appJSON(s.Bot).Events,
		SuspendedAt: s.installation.suspended, SuspendedBy: s.optionalUserJSON(s.installation.suspender),
	}
}

type membership struct{ team, member *User }

// Join makes a person a member of a [Server.Team].
func (s *Server) Join(team, member *User) {
	defer s.write()()
	s.memberships = append(s.memberships, membership{team, member})
}

func getTeamMembership(c *call) reply {
	if !grants(c.token.permissions, "members", "read") {
		c.header.Set("X-Accepted-GitHub-Permissions", "members=read")
		return refuse(http.StatusForbidden, inaccessible)
	}
	team := c.s.users[strings.ToLower(c.PathValue("org")+"/"+c.PathValue("team_slug"))]
	if !slices.Contains(c.s.memberships, membership{team, c.s.users[strings.ToLower(c.PathValue("username"))]}) {
		return notFound()
	}
	return ok(struct {
		URL   string `json:"url"`
		Role  string `json:"role"`
		State string `json:"state"`
	}{c.s.APIURL + c.URL.Path, "member", "active"})
}
