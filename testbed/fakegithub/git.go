package fakegithub

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/gitrepo"
)

var gitPath = regexp.MustCompile(`^/([^/]+)/([^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)$`)

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request, owner, name, endpoint string) {
	pushing := endpoint == "git-receive-pack" || r.URL.Query().Get("service") == "git-receive-pack"
	_, secret, _ := r.BasicAuth()

	unlock := s.read()
	repo, t := s.findRepo(owner, name), s.liveToken(secret)
	status, message := s.admitGit(repo, t, r.Header.Get("Authorization") != "", pushing)
	unlock()

	switch {
	case status != http.StatusOK:
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		}
		http.Error(w, message, status)
	case endpoint == "git-receive-pack":
		answer := repo.receive(r, t)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	default:
		repo.git.Serve(w, r, endpoint, gitrepo.Policy{})
	}
}

func (s *Server) admitGit(repo *Repo, t *token, hasCredentials, pushing bool) (status int, message string) {
	switch {
	case t == nil && (hasCredentials || pushing || !t.sees(repo)):
		return http.StatusUnauthorized, "Invalid username or token."
	case s.isSuspended(t):
		return http.StatusForbidden, suspended
	case !t.sees(repo):
		return http.StatusNotFound, "Repository not found."
	case !t.may(repo, "contents=read"), pushing && !t.may(repo, "contents=write"):
		return http.StatusForbidden, "Write access to repository not granted."
	}
	return http.StatusOK, ""
}

// pushes are those that git is receiving for a repository, side by side.
type pushes struct {
	running int
	listing sync.Mutex // taken before the server's lock; keeps an older list of branches from undoing a newer
}

// receive takes a push. The API knows of it before the pusher has the answer.
func (r *Repo) receive(req *http.Request, t *token) *httptest.ResponseRecorder {
	unlock := r.s.read()
	policy := gitrepo.Policy{
		Workflows: t.may(r, "workflows=write"), Signed: r.signing.required, Protected: slices.Collect(maps.Keys(r.protections)),
	}
	r.pushes.running++
	unlock()

	answer := httptest.NewRecorder()
	r.git.Serve(answer, req, "git-receive-pack", policy)

	r.pushes.listing.Lock()
	defer r.pushes.listing.Unlock()
	branches, err := r.git.Branches()
	defer r.s.write()()
	if r.s.check(err) {
		r.moveBranches(t.user, branches)
	}
	r.pushes.running--
	return answer
}

// moveBranches takes in the branches as git lists them.
func (r *Repo) moveBranches(by *User, listed map[string]string) {
	for name, sha := range listed {
		if sha == r.branches[name] {
			continue
		}
		r.s.unlocked(func() { _, _ = r.git.Commit(sha) }) // for the events
		if p := find(r.pulls, func(p *Pull) bool { return p.closed == nil && p.Branch == name }); p != nil {
			r.foresee(r.branches[p.base], sha)
		}
		r.moveBranch(by, name, sha)
	}
	for name := range r.branches {
		r.moveBranch(by, name, listed[name])
	}
}

// awaitPushes comes before any other change to a branch, which would otherwise
// build on a head that git has already moved. It lets go of the lock meanwhile.
func (r *Repo) awaitPushes() {
	for r.pushes.running > 0 {
		changed := r.s.changes.next()
		r.s.unlocked(func() { <-changed })
	}
}

// foresee has git work out, without the lock, what a pull request between two
// commits will ask of it under the lock. Any error comes again then.
func (r *Repo) foresee(base, head string) {
	hasCI := len(r.ci.jobs) > 0
	r.s.unlocked(func() {
		if _, err := r.git.Stat(base, head); err == nil && hasCI {
			_, _ = r.git.Merge(base, head)
		}
	})
}

// unlocked lets go of the lock while slow work is done. Any state may have changed after it.
func (s *Server) unlocked(work func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	work()
}
