package studio

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const (
	maxOffers = 50
	// relistOwned is how long the list of a token's repositories is kept.
	relistOwned = 5 * time.Minute
)

type offer struct {
	ID            int64  `json:"id"`
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	Private       bool   `json:"private"`
}

// repos lists where the viewer can submit, and what they chose lately.
func (s *Studio) repos(w http.ResponseWriter, r *http.Request) error {
	ctx, viewer := r.Context(), auth.ViewerOf(r.Context())
	found, err := s.search(ctx, strings.TrimSpace(r.URL.Query().Get("name")))
	if err != nil {
		return err
	}
	offers := make([]offer, len(found))
	for i, repo := range found {
		offers[i] = offer{repo.ID, repo.FullName(), repo.DefaultBranch, repo.Private}
	}
	recent, err := s.Store.RecentChoices(ctx, viewer.Login)
	if err != nil {
		return err
	}
	recent = slices.DeleteFunc(recent, func(c store.Choice) bool { return !viewer.CanWrite(c.RepoID) })
	return auth.Respond(w, http.StatusOK, struct {
		OK     bool           `json:"ok"`
		Repos  []offer        `json:"repos"`
		Recent []store.Choice `json:"recent"`
	}{true, offers, append([]store.Choice{}, recent...)})
}

// search returns the first repositories that the viewer can write to and whose
// names contain part.
func (s *Studio) search(ctx context.Context, part string) (found []task.Repo, err error) {
	if s.Fleet == nil {
		found, err = s.owned.list(ctx, s.GitHub)
		part = strings.ToLower(part)
		found = slices.DeleteFunc(found, func(r task.Repo) bool { return !strings.Contains(strings.ToLower(r.FullName()), part) })
		return found[:min(len(found), maxOffers)], err
	}
	viewer := auth.ViewerOf(ctx)
	writable := slices.DeleteFunc(viewer.Repos(), func(id int64) bool { return !viewer.CanWrite(id) })
	installed, err := s.Fleet.Search(ctx, fleet.Search{Repos: writable, Text: part, Limit: maxOffers})
	for _, repo := range installed {
		if !repo.Archived && !repo.Suspended {
			found = append(found, repo.Repo)
		}
	}
	return found, err
}

func (s *Studio) branches(w http.ResponseWriter, r *http.Request) error {
	id, err := strconv.ParseInt(r.PathValue("repo"), 10, 64)
	if err != nil || !auth.ViewerOf(r.Context()).CanRead(id) {
		return auth.ErrNotFound
	}
	repo, err := s.find(r.Context(), id)
	if err != nil {
		return err
	}
	names, err := s.GitHub.Repo(repo).BranchNames(r.Context())
	if err != nil {
		return err
	}
	return auth.Respond(w, http.StatusOK, struct {
		OK       bool     `json:"ok"`
		Branches []string `json:"branches"`
	}{true, append([]string{}, names...)})
}

func (s *Studio) find(ctx context.Context, id int64) (task.Repo, error) {
	if s.Fleet != nil {
		repo, err := s.Fleet.Find(ctx, id)
		if errors.Is(err, fleet.ErrNotFound) {
			err = auth.ErrNotFound
		}
		return repo.Repo, err
	}
	owned, err := s.owned.list(ctx, s.GitHub)
	if err != nil {
		return task.Repo{}, err
	}
	if i := slices.IndexFunc(owned, func(r task.Repo) bool { return r.ID == id }); i >= 0 {
		return owned[i], nil
	}
	return task.Repo{}, auth.ErrNotFound
}

// remember keeps what was chosen for a request's first repository. It keeps the
// file's choices and not the request's, which hold a library task's too.
func (s *Studio) remember(ctx context.Context, file taskfile.File, req task.Request) {
	where := req.Targets[0]
	choice := store.Choice{
		Repository: where.URL, RepoID: where.GitHub.ID,
		Branch: file.BaseBranch, Directory: file.TargetSubdir, Reviewers: file.Reviewers, Agent: file.AgentHarness,
	}
	if where.OnGitHub() {
		choice.Repository = where.GitHub.FullName()
	} else if strings.HasPrefix(strings.ToLower(where.URL), "http") && strings.Contains(where.URL, "@") {
		return // it holds a password or a token
	}
	err := s.Store.Write(ctx, func(tx store.Tx) error { return tx.RememberChoice(ctx, req.Order.Requester, choice, time.Now()) })
	if err != nil { // the task stands all the same
		zerolog.Ctx(ctx).Warn().Err(err).Msg("could not remember a choice")
	}
}

// ownedRepos saves asking GitHub for a token's repositories at each keystroke.
type ownedRepos struct {
	mu     sync.Mutex
	repos  []task.Repo
	listed time.Time
}

func (o *ownedRepos) list(ctx context.Context, client *github.Client) ([]task.Repo, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if client != nil && time.Since(o.listed) > relistOwned {
		repos, err := client.Writable(ctx)
		if err != nil {
			return nil, err
		}
		o.repos, o.listed = repos, time.Now()
	}
	return slices.Clone(o.repos), nil
}
