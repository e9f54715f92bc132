package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/handlers"
	"github.com/moltenhub-app/moltenhub/runner/admission"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/queue"
)

// newsEvery is how soon a node learns of what another has changed.
const newsEvery = time.Second

// join completes a node's settings from the shared database. The first node
// stores an admin token there, which also fixes the secret key for the others.
func join(ctx context.Context, cfg *config.Config) error {
	err := cfg.FillFromDatabase(ctx, func(s *config.Stored) { s.AdminToken = cmp.Or(s.AdminToken, rand.Text()) })
	if err != nil {
		return exitError{err, exitConfig}
	}
	if cfg.AdminToken != "" {
		return nil
	}
	// The file is where the operator looks for it.
	cfg.AdminToken = cfg.Stored.AdminToken
	file := filepath.Join(cfg.DataDir, adminTokenFile)
	if err := errors.Join(os.MkdirAll(cfg.DataDir, 0o700), os.WriteFile(file, []byte(cfg.AdminToken+"\n"), 0o600)); err != nil {
		return exitError{fmt.Errorf("store the admin token: %w", err), exitWorkspace}
	}
	return nil
}

// node is the part of a server that depends on its role and on its peers.
type node struct {
	*parts
	governor *admission.Governor
}

func (p *parts) node() node {
	return node{p, admission.New(p.config.Dispatcher, p.config.Tasks.Parallel)}
}

// lanes returns every lane, with workers in those of the node's role.
func (n node) lanes(hooks *handlers.Handlers) map[queue.Lane]queue.LaneConfig {
	lanes, inbox := n.runner.WorkerLanes(n.governor.Limit), queue.LaneConfig{Workers: inboxWorkers, Work: hooks.Work}
	switch n.config.Server.Role {
	case config.RoleIntake:
		lanes = n.runner.IntakeLanes()
	case config.RoleWorker:
		inbox.Workers = 0
	case config.RoleAll:
	}
	lanes[handlers.Lane] = inbox
	return lanes
}

// hook returns what answers webhooks.
func (n node) hook(hooks *handlers.Handlers) http.Handler {
	if n.config.Server.Role != config.RoleWorker {
		return hooks.Hook(n.queue)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this node is a worker; send webhooks to an intake node", http.StatusServiceUnavailable)
	})
}

// attend follows the machine's load and the other nodes until ctx ends.
func (n node) attend(ctx context.Context) {
	var duties conc.WaitGroup
	defer duties.Wait()
	if n.config.Server.Role != config.RoleIntake {
		duties.Go(func() { n.governor.Run(ctx, admission.NewMachine(os.DirFS("/")).Sample) })
	}
	duties.Go(func() { n.follow(ctx, fleet.New(n.db).Removals(n.runner.DeleteCopies)) })
	n.follow(ctx, n.setup.CatchUp)
}

// repeatInTurn is repeat for a chore that one node does for all.
func (n node) repeatInTurn(ctx context.Context, name string, pause time.Duration, chore func(context.Context) error) {
	repeat(ctx, name, pause, queue.InTurn(n.db, name, pause, chore))
}

// follow calls catchUp until ctx ends. Without other nodes it just waits.
func (p *parts) follow(ctx context.Context, catchUp func(context.Context) error) {
	for failing := false; p.db.Shared() && ctx.Err() == nil; {
		err := catchUp(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("could not catch up with the other nodes")
		}
		failing = err != nil
		select {
		case <-time.After(newsEvery):
		case <-ctx.Done():
		}
	}
	<-ctx.Done()
}
