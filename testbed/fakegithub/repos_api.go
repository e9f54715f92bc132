package fakegithub

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/gitrepo"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// maxInlineContent is the largest file whose content the contents API includes.
const maxInlineContent = 1 << 20

func getPermission(c *call) reply {
	user := c.s.users[strings.ToLower(c.PathValue("username"))]
	if user == nil {
		return refuse(http.StatusNotFound, c.PathValue("username")+" is not a user")
	}
	role := cmp.Or(c.repo.roles[user], None)
	if role == None && !c.repo.private && user.Type == "User" {
		role = Read
	}
	out := wire.Permission{Permission: string(role.legacy()), RoleName: string(role), User: c.s.userJSON(user)}
	out.User.RoleName = out.RoleName
	return ok(out)
}

// legacy folds a role into the four that the "permission" field knows.
func (r Role) legacy() Role {
	return cmp.Or(map[Role]Role{Triage: Read, Maintain: Write}[r], r, None)
}

func (r Role) writes() bool { return r.legacy() == Write || r == Admin }

func (r *Repo) association(u *User) string {
	if r.roles[u].legacy() == None {
		return "NONE"
	}
	return "COLLABORATOR"
}

func getContents(c *call) reply {
	r, name := c.repo, strings.Trim(c.PathValue("path"), "/")
	ref := cmp.Or(c.query("ref"), r.DefaultBranch)
	var object gitrepo.Object
	var err error
	c.s.unlocked(func() { object, err = r.git.Read(ref + ":" + name) })
	if err != nil {
		return notFound()
	}
	describe := func(e gitrepo.Entry) wire.Content {
		self := r.api("/contents/" + e.Path)
		return wire.Content{
			Type: map[string]string{"blob": "file", "tree": "dir", "commit": "submodule"}[e.Type],
			Name: path.Base(e.Path), Path: e.Path, SHA: e.SHA, Size: e.Size, URL: self, Links: wire.ContentLinks{Self: self},
		}
	}
	if object.Type == "tree" {
		entries, err := r.git.List(object.SHA, false)
		c.s.check(err)
		return ok(each(entries, func(e gitrepo.Entry) wire.Content {
			e.Path = path.Join(name, e.Path)
			return describe(e)
		}))
	}
	file := describe(gitrepo.Entry{Type: object.Type, SHA: object.SHA, Path: name, Size: len(object.Content)})
	file.Encoding, file.Content = "none", new("")
	if file.Size <= maxInlineContent {
		file.Encoding, file.Content = "base64", new(base64.StdEncoding.EncodeToString([]byte(object.Content))+"\n")
	}
	return ok(file)
}

func listBranches(c *call) reply {
	return ok(each(page(c, slices.Sorted(maps.Keys(c.repo.branches))), c.repo.branchNameJSON))
}

func getBranch(c *call) reply {
	r, name := c.repo, c.PathValue("branch")
	if r.branches[name] == "" {
		return refuse(http.StatusNotFound, "Branch not found")
	}
	p, protected := r.protections[name]
	classic := protected && !p.Ruleset
	checks := wire.ProtectionChecks{EnforcementLevel: "off", Contexts: []string{}, Checks: []wire.ProtectionCheck{}}
	if classic && len(p.Checks) > 0 {
		checks = wire.ProtectionChecks{EnforcementLevel: "everyone", Contexts: p.Checks}
		for _, context := range p.Checks {
			check := wire.ProtectionCheck{Context: context}
			if p.CheckApp != nil {
				check.AppID = &p.CheckApp.AppID
			}
			checks.Checks = append(checks.Checks, check)
		}
	}
	self := r.api("/branches/" + name)
	return ok(wire.Branch{
		Name: name, Commit: r.commitJSON(r.branches[name]), Protected: protected,
		Protection: wire.Protection{Enabled: classic, RequiredStatusChecks: checks}, ProtectionURL: self + "/protection",
		Links: wire.ContentLinks{Self: self, HTML: wire.Text(r.web("/tree/" + name))},
	})
}

func listRules(c *call) reply {
	p, rules := c.repo.protections[c.PathValue("branch")], c.repo.signatureRules(c.PathValue("branch"))
	if !p.Ruleset {
		return ok(rules)
	}
	add := func(kind string, parameters any) {
		rules = append(rules, wire.Rule{Type: kind, RulesetID: c.repo.ID, RulesetSource: c.repo.FullName, RulesetSourceType: "Repository", Parameters: parameters})
	}
	add("non_fast_forward", nil)
	add("copilot_code_review", nil) // a type that go-github cannot decode
	add("pull_request", wire.ReviewsRule{RequiredApprovingReviewCount: p.Approvals})
	if len(p.Checks) > 0 {
		add("required_status_checks", wire.ChecksRule{RequiredStatusChecks: each(p.Checks, func(context string) wire.RuleCheck {
			return wire.RuleCheck{Context: context, IntegrationID: cmp.Or(p.CheckApp, &User{}).AppID}
		})})
	}
	return ok(page(c, rules))
}

func (r *Repo) api(path string) string { return r.s.APIURL + "/repos/" + r.FullName + path }
func (r *Repo) web(path string) string { return r.s.WebURL + "/" + r.FullName + path }

func (r *Repo) nameJSON() wire.RepoName {
	return wire.RepoName{Node: node("R", r.ID), Name: r.Name, FullName: r.FullName, Private: r.private}
}

func (r *Repo) json() wire.Repo { return r.jsonUnder(r.s.Org, r.ID) }

// jsonUnder describes the repository, or with another owner that person's fork of it.
func (r *Repo) jsonUnder(owner *User, id int64) wire.Repo {
	name := r.nameJSON()
	name.Node, name.FullName = node("R", id), owner.Login+"/"+r.Name
	api, web := r.s.APIURL+"/repos/"+name.FullName, r.s.WebURL+"/"+name.FullName
	visibility := "public"
	if r.private {
		visibility = "private"
	}
	return wire.Repo{
		RepoName: name, RepoLinks: wire.NewRepoLinks(api), Times: r.s.sinceStart(), PushedAt: r.s.started,
		Owner: r.s.userJSON(owner), Fork: owner != r.s.Org, Visibility: visibility, DefaultBranch: r.DefaultBranch,
		URL: api, HTMLURL: web, CloneURL: web + ".git", GitURL: web + ".git", SSHURL: web + ".git", SVNURL: web,
		HasIssues: true, Topics: []string{},
	}
}

func (r *Repo) objectJSON(sha string) wire.Object {
	return wire.Object{SHA: sha, URL: r.api("/commits/" + sha), HTMLURL: r.web("/commit/" + sha)}
}

func (r *Repo) branchNameJSON(name string) wire.BranchName {
	_, protected := r.protections[name]
	return wire.BranchName{Name: name, Commit: r.objectJSON(r.branches[name]), Protected: protected}
}

func (r *Repo) headCommitJSON(sha string) wire.HeadCommit {
	commit, _ := r.commit(sha)
	author := wire.Signature{Name: commit.AuthorName, Email: commit.AuthorEmail, Date: commit.Time}
	return wire.HeadCommit{ID: sha, TreeID: commit.Tree, Message: commit.Message, Timestamp: commit.Time, Author: author, Committer: author}
}

func (r *Repo) commitJSON(sha string) wire.Commit {
	commit, _ := r.commit(sha)
	head := r.headCommitJSON(sha)
	return wire.Commit{
		Object: r.objectJSON(sha), NodeID: "C_" + sha, CommentsURL: r.api("/commits/" + sha + "/comments"),
		Parents: each(commit.Parents, r.objectJSON),
		Commit: wire.GitCommit{
			Author: head.Author, Committer: head.Committer, Message: commit.Message, URL: r.api("/git/commits/" + sha),
			Tree: wire.Object{SHA: commit.Tree, URL: r.api("/git/trees/" + commit.Tree)}, Verification: wire.Verification{Reason: "unsigned"},
		},
	}
}

// getRepo adds what a person may do there. An installation's token is shown nothing.
func getRepo(c *call) reply {
	var role Role
	personal := c.token != nil && c.token.isPersonal()
	if personal {
		role = c.repo.roles[c.token.user]
	}
	return ok(struct {
		wire.Repo
		Permissions map[string]bool `json:"permissions"`
	}{c.repo.json(), map[string]bool{"admin": role == Admin, "push": personal && role.writes(), "pull": personal}})
}

// listOwnRepos lists what a person has been given access to, with or without the App.
func listOwnRepos(c *call) reply {
	if !c.token.isPersonal() {
		return refuse(http.StatusForbidden, inaccessible)
	}
	return ok(each(page(c, where(c.s.repos, c.token.covers)), c.withPermissions))
}

type permittedRepo struct {
	wire.Repo
	Permissions map[string]bool `json:"permissions"`
}

func (c *call) withPermissions(r *Repo) permittedRepo {
	role := r.roles[c.token.user]
	return permittedRepo{r.json(), map[string]bool{"pull": true, "push": role.writes(), "admin": role == Admin}}
}
