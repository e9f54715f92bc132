package fleet_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// losses stands in for the runner.
type losses struct {
	stopped []task.Selector
	evicted []int64
}

func (l *losses) Stop(_ context.Context, which task.Selector, _ string) ([]*task.Task, error) {
	l.stopped = append(l.stopped, which)
	return nil, nil
}

func (l *losses) Evict(_ context.Context, repo int64, _ string) error {
	l.evicted = append(l.evicted, repo)
	return nil
}

type rig struct {
	*fleet.Keeper
	losses
	t     *testing.T
	gh    *fakegithub.Server
	owner *fakegithub.User
}

func newRig(t *testing.T, db *database.DB) *rig {
	r := &rig{t: t}
	var err error
	r.gh, err = fakegithub.Start(fakegithub.Options{Dir: t.TempDir()})
	r.must(err)
	t.Cleanup(func() {
		r.gh.Close()
		r.equal("GitHub's problems", len(r.gh.Problems()), 0)
	})
	config := githubapp.Config{WebURL: r.gh.WebURL, V3APIURL: r.gh.APIURL}
	config.App.IntegrationID, config.App.PrivateKey = r.gh.AppID, r.gh.PrivateKey
	client, err := github.NewApp(config)
	r.must(err)
	r.Keeper, r.owner = &fleet.Keeper{DB: db, Store: store.New(db), GitHub: client, Runner: &r.losses}, r.gh.User("owner")
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (r *rig) create(name string) *fakegithub.Repo {
	repo, err := r.gh.CreateRepo(fakegithub.RepoOptions{Name: name, Empty: true})
	r.must(err)
	return repo
}

func (r *rig) list() []fleet.Repo {
	repos, err := fleet.New(r.DB).List(r.t.Context())
	r.must(err)
	return repos
}

func (r *rig) lists(want string) {
	r.t.Helper()
	var got []string
	for _, repo := range r.list() {
		if repo.Suspended {
			repo.Name += "(suspended)"
		}
		got = append(got, repo.FullName())
	}
	r.equal("the list", strings.Join(got, " "), want)
}

func TestListStaysTrue(t *testing.T) {
	databases.Each(t, func(t *testing.T, db *database.DB) {
		r, ctx := newRig(t, db), t.Context()
		sync := func() { r.must(r.SyncInstallation(ctx, r.gh.InstallationID)) }
		widgets, tools := r.create("widgets"), r.create("Tools")
		r.must(r.SyncAll(ctx))
		r.lists("acme/Tools acme/widgets")

		old := r.list()[1].Repo
		working := task.New("working", task.Request{Kind: task.Change, Targets: []task.Location{{GitHub: old}}}, time.Now())
		save := func() { r.must(r.Store.Write(ctx, func(tx store.Tx) error { return tx.Save(ctx, working) })) }
		save()
		widgets.Rename(r.owner, "gadgets")
		renamed := old
		renamed.Name = "gadgets"
		r.must(r.SyncRepo(ctx, renamed))
		r.lists("acme/gadgets acme/Tools")
		r.equal("listings", r.gh.Traffic.Count("GET /installation/repositories"), 1)
		stored, err := r.Store.Task(ctx, working.ID)
		r.must(err)
		r.equal("the stored task's repository", stored.Primary().GitHub, renamed)
		save()
		r.equal("the worker's repository", working.Primary().GitHub, renamed)

		namesake := r.create("widgets")
		r.must(r.SyncRepo(ctx, old)) // a late event
		r.lists("acme/gadgets acme/Tools acme/widgets")

		r.gh.Suspend(r.owner)
		sync()
		r.lists("acme/gadgets(suspended) acme/Tools(suspended) acme/widgets(suspended)")
		r.equal("stopped", r.stopped, []task.Selector{{Installation: r.gh.InstallationID}})
		r.gh.Unsuspend(r.owner)
		sync()

		tools.Transfer(r.owner, r.gh.User("buyer"))
		r.gh.Traffic.On("GET /installation/repositories").Fail(1, http.StatusForbidden)
		r.equal("a refused listing fails", r.SyncAll(ctx) != nil, true)
		r.lists("acme/gadgets acme/Tools acme/widgets")
		sync()
		r.lists("acme/gadgets acme/widgets")
		r.equal("evicted", r.evicted, []int64{tools.ID})

		r.gh.Uninstall(r.owner)
		sync()
		r.lists("")
		slices.Sort(r.evicted)
		r.equal("evicted", r.evicted, []int64{widgets.ID, tools.ID, namesake.ID})
	})
}

func TestListThatShiftsLosesNothing(t *testing.T) {
	databases.Each(t, func(t *testing.T, db *database.DB) {
		r, ctx := newRig(t, db), t.Context()
		first := r.create("first")
		r.gh.AddRepos(r.owner, 101)
		r.must(r.SyncAll(ctx))

		secondPage := r.gh.Traffic.On("GET /installation/repositories").Skip(1).PauseBefore()
		var err error
		var syncing conc.WaitGroup
		syncing.Go(func() { err = r.SyncAll(ctx) })
		r.must(r.gh.WaitFor(ctx, secondPage.Reached))
		first.RemoveFromInstallation(r.owner)
		secondPage.Release()
		syncing.Wait()
		r.equal("the sync is to be repeated", failure.Is(err, failure.Transient), true)
		r.must(r.SyncAll(ctx))
		r.equal("evicted", r.evicted, []int64{first.ID})
	})
}
