package fakegithub

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/gitrepo"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// Role is a person's access to a repository.
type Role string

// GitHub's roles, from least to most.
const (
	None     Role = "none"
	Read     Role = "read"
	Triage   Role = "triage"
	Write    Role = "write"
	Maintain Role = "maintain"
	Admin    Role = "admin"
)

// Files maps paths to contents. A file that starts with "#!" is executable, and
// "Subproject commit SHA" is a submodule.
type Files = map[string]string

// RepoOptions describe a new repository.
type RepoOptions struct {
	Name          string
	DefaultBranch string // default "main"
	Public        bool
	Files         Files  // of the first commit; default: a README
	Empty         bool   // no first commit
	From          string // a repository on disk to copy, in place of the three above
	NoDrafts      bool   // the organisation's plan has no draft pull requests
}

// Repo is a repository of the organisation, with the App installed on it.
type Repo struct {
	ID                            int64
	Name, FullName, DefaultBranch string
	CloneURL                      string
	Dir                           string // the bare repository; do not write to it

	s                          *Server
	git                        gitrepo.Repo
	private, removed, noDrafts bool
	roles                      map[*User]Role
	branches                   map[string]string
	pushes                     pushes
	protections                map[string]Protection
	labels                     map[string]int64
	issues                     []*Issue
	pulls                      []*Pull
	comments                   map[int64]*Comment
	suites                     []*suite
	checks                     []*CheckRun
	statuses                   map[string][]wire.Status // by SHA, the latest of each context
	ci                         ci
	signing                    signing
}

// CreateRepo makes a repository.
func (s *Server) CreateRepo(opts RepoOptions) (*Repo, error) {
	defer s.write()()
	if opts.Name == "" || s.findRepo(s.Org.Login, opts.Name) != nil {
		return nil, fmt.Errorf("create repository %q: the name is empty or taken", opts.Name)
	}
	id, fullName := s.nextID(), s.Org.Login+"/"+opts.Name
	r := &Repo{
		ID: id, Name: opts.Name, FullName: fullName, DefaultBranch: cmp.Or(opts.DefaultBranch, "main"),
		CloneURL: s.WebURL + "/" + fullName + ".git", Dir: filepath.Join(s.dir, "repos", fmt.Sprint(id), fullName+".git"),
		s: s, private: !opts.Public, noDrafts: opts.NoDrafts,
		roles: map[*User]Role{}, branches: map[string]string{},
		protections: map[string]Protection{}, labels: map[string]int64{}, comments: map[int64]*Comment{},
		statuses: map[string][]wire.Status{},
	}
	if err := r.fill(opts); err != nil {
		return nil, fmt.Errorf("create repository %s: %w", fullName, err)
	}
	if err := r.git.InstallHook(); err != nil {
		return nil, fmt.Errorf("create repository %s: %w", fullName, err)
	}
	s.repos = append(s.repos, r)
	return r, nil
}

func (r *Repo) fill(opts RepoOptions) (err error) {
	if opts.From != "" {
		if r.git, err = gitrepo.Clone(r.Dir, opts.From); err != nil {
			return err
		}
		if r.DefaultBranch, err = r.git.Head(); err != nil {
			return err
		}
		r.branches, err = r.git.Branches()
		return err
	}
	if r.git, err = gitrepo.Init(r.Dir, r.DefaultBranch); err != nil || opts.Empty {
		return err
	}
	if opts.Files == nil {
		opts.Files = Files{"README.md": "# " + r.Name + "\n"}
	}
	r.branches[r.DefaultBranch], err = r.git.Write("refs/heads/"+r.DefaultBranch,
		gitrepo.Draft{Files: opts.Files, Message: "Initial commit", Name: r.s.Org.Login, Email: r.s.Org.email()})
	return err
}

func (s *Server) findRepo(owner, name string) *Repo {
	return find(s.repos, func(r *Repo) bool { return strings.EqualFold(r.FullName, owner+"/"+name) })
}

// Collaborator sets the role of the person with that login, and returns them.
func (r *Repo) Collaborator(login string, role Role) *User {
	defer r.s.write()()
	user := r.s.account(login, "User")
	r.roles[user] = role
	return user
}

// Commit is what a person pushes.
type Commit struct {
	Message string
	Files   Files
	Delete  []string
	// Parent is a branch or SHA to build on. By default it is the branch's head
	// or, for a new branch, the default branch. Any other makes a force-push.
	Parent string
}

// Push has a person push one commit, past any protection, and returns its SHA.
func (r *Repo) Push(by *User, branch string, c Commit) string {
	defer r.s.write()()
	r.awaitPushes()
	return r.push(by, branch, c)
}

func (r *Repo) push(by *User, branch string, c Commit) string {
	sha := r.writeCommit(by, "refs/heads/"+branch, cmp.Or(r.branches[branch], r.branches[r.DefaultBranch]), c)
	if sha != "" {
		r.moveBranch(by, branch, sha)
	}
	return sha
}

func (r *Repo) writeCommit(by *User, ref, head string, c Commit) string {
	draft := gitrepo.Draft{Files: c.Files, Delete: c.Delete, Message: cmp.Or(c.Message, "Update files"), Name: by.Login, Email: by.email()}
	if parent := cmp.Or(r.branches[c.Parent], c.Parent, head); parent != "" {
		draft.Parents = []string{parent}
	}
	sha, err := r.git.Write(ref, draft)
	r.s.check(err)
	return sha
}

// DeleteBranch has a person delete a branch, which closes its pull requests.
func (r *Repo) DeleteBranch(by *User, branch string) {
	defer r.s.write()()
	r.awaitPushes()
	if r.s.check(r.git.DeleteRef("refs/heads/" + branch)) {
		r.moveBranch(by, branch, "")
	}
}

// moveBranch draws the consequences of a branch that git has moved to sha, or deleted.
func (r *Repo) moveBranch(by *User, branch, sha string) {
	if r.branches[branch] == sha {
		return
	}
	r.branches[branch] = sha
	if sha == "" {
		delete(r.branches, branch)
	}
	if sha != "" {
		r.pushed(by, branch, sha)
	}
	for _, p := range where(r.pulls, func(p *Pull) bool { return p.closed == nil }) {
		isHead := p.fork == nil && p.Branch == branch
		switch {
		case sha == "" && (isHead || p.base == branch):
			p.setOpen(by, false)
		case isHead:
			p.synchronize(by, sha)
		}
	}
}

// Branches returns the names of the branches, sorted.
func (r *Repo) Branches() []string {
	defer r.s.read()()
	return slices.Sorted(maps.Keys(r.branches))
}

// Head returns the commit of a branch, or "" if there is no such branch.
func (r *Repo) Head(branch string) string {
	defer r.s.read()()
	return r.branches[branch]
}

// File returns the content of a file at a branch or SHA, or "" if it is not there.
func (r *Repo) File(ref, path string) string {
	defer r.s.read()()
	file, err := r.git.Read(ref + ":" + path)
	if !errors.Is(err, fs.ErrNotExist) {
		r.s.check(err)
	}
	return file.Content
}

// Paths lists the files at a branch or SHA.
func (r *Repo) Paths(ref string) []string {
	defer r.s.read()()
	entries, err := r.git.List(ref, true)
	r.s.check(err)
	return each(entries, func(e gitrepo.Entry) string { return e.Path })
}

// Log returns the commits of a branch, SHA or range such as "main..fix", newest first.
func (r *Repo) Log(revisions string) []gitrepo.Commit {
	defer r.s.read()()
	commits, err := r.git.Log(revisions, -1)
	r.s.check(err)
	return commits
}

// Protection guards a branch: the App cannot push to it, and a pull request
// merges into it only with the checks and approvals named here.
type Protection struct {
	Ruleset   bool // set by a ruleset rather than by classic protection
	Checks    []string
	CheckApp  *User // the bot whose checks count; nil: anyone's
	Approvals int
}

// Protect sets a branch's protection.
func (r *Repo) Protect(branch string, p Protection) {
	defer r.s.write()()
	r.protections[branch] = p
}

// commit looks up a branch, tag or SHA.
func (r *Repo) commit(ref string) (gitrepo.Commit, bool) {
	commit, err := r.git.Commit(cmp.Or(r.branches[ref], ref))
	return commit, err == nil
}
