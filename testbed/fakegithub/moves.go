package fakegithub

import (
	"fmt"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// Rename gives the repository a new name. The old one leads nowhere, as on
// GitHub once the redirect is gone.
func (r *Repo) Rename(by *User, name string) {
	defer r.s.write()()
	changes := map[string]any{"repository": map[string]wire.Change{"name": {From: r.Name}}}
	r.Name, r.FullName = name, r.s.Org.Login+"/"+name
	r.CloneURL = r.s.WebURL + "/" + r.FullName + ".git"
	r.s.send("repository", "renamed", struct {
		wire.Event
		Changes any `json:"changes"`
	}{wire.Event{Action: "renamed", Repository: r.json(), Sender: r.s.userJSON(by), Installation: node("I", r.s.InstallationID)}, changes})
}

// Transfer gives the repository to an account that has not installed the App.
// The old owner's installation hears only that it has lost it.
func (r *Repo) Transfer(by, to *User) {
	r.RemoveFromInstallation(by)
	defer r.s.write()()
	r.FullName = to.Login + "/" + r.Name
}

// AddRepos adds n repositories to the installation, in one event. They are only
// entries in lists: nothing can be read from them.
func (s *Server) AddRepos(by *User, n int) {
	defer s.write()()
	added := make([]wire.RepoName, n)
	for i := range added {
		r := &Repo{ID: s.nextID(), DefaultBranch: "main", s: s, private: true}
		r.Name = fmt.Sprint("service-", r.ID)
		r.FullName = s.Org.Login + "/" + r.Name
		s.repos, added[i] = append(s.repos, r), r.nameJSON()
	}
	s.emitSelection(by, "added", added, []wire.RepoName{})
}
