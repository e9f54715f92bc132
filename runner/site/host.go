// Package site makes the places where a task's commands run: checkouts that have
// been furnished and set up, and the jails on them.
//
// A [Host] is what a node has for that. A [Builder] is one task's use of it, and
// warns the task of whatever fails without stopping it. Nothing here is stored
// with the task but a workspace's name: any node can build a site again from
// the targets' heads and saved work.
package site

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/furnish"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/secrets"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/runner/transcript"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// Host is a node's means of making sites.
type Host struct {
	Workspaces *workspace.Manager
	Caches     cache.Dir
	Sandbox    *sandbox.Sandbox
	Gateway    *gateway.Gateway
	GitHub     *github.Client // nil when there are no GitHub credentials
	Store      *store.Store
	Secrets    *secrets.Scanner

	Ceilings settings.Ceilings
	Limits   limits.Config
	Tiers    tiers.Config
	Assets   furnish.Config
}

// Builder makes one task's sites.
type Builder struct {
	*Host
	task *task.Task
}

// For returns the builder of a task's sites. It changes the task in memory only.
func (h *Host) For(t *task.Task) Builder { return Builder{h, t} }

// Transcript opens the task's transcript.
func (b Builder) Transcript(ctx context.Context) *transcript.Writer {
	return transcript.Open(ctx, transcript.Options{Store: b.Store, TaskID: b.task.ID, Redact: b.Secrets.Redact, Limit: uint64(b.Limits.LogSize)})
}

// Mirror returns a target's mirror, with its token source.
func (h *Host) Mirror(target *task.Target) *mirror.Mirror {
	if !target.OnGitHub() {
		return h.Workspaces.Mirrors.Of(mirror.Remote{Key: repoKey(target), URL: target.URL})
	}
	return h.MirrorOf(target.GitHub, h.GitHub.Repo(target.GitHub).Token)
}

// repoKey identifies a target's repository to its mirror, cache and package hosts.
func repoKey(target *task.Target) string {
	if target.OnGitHub() {
		return mirrorKey(target.GitHub.ID)
	}
	return target.Name()
}

func mirrorKey(repo int64) string { return "github/" + strconv.FormatInt(repo, 10) }

// ownerOf returns the ID of the task that a workspace's name belongs to.
func ownerOf(name string) string {
	id, _, _ := strings.Cut(name, "-")
	return id
}

// MirrorOf returns the mirror of a repository on GitHub.
func (h *Host) MirrorOf(repo task.Repo, token furnish.Token) *mirror.Mirror {
	return h.Workspaces.Mirrors.Of(mirror.Remote{
		Key: mirrorKey(repo.ID),
		URL: h.GitHub.Repo(repo).CloneURL(),
		Token: func(ctx context.Context, access mirror.Access) (string, error) {
			return token(ctx, access == mirror.Write)
		},
	})
}

// Discard deletes a workspace, if this node has it.
func (h *Host) Discard(name string) {
	if name == "" {
		return
	}
	if w, ok := h.Workspaces.Find(name); ok {
		w.Discard()
	}
}

// DeleteCopies deletes this node's workspaces, mirror and caches of a repository.
func (h *Host) DeleteCopies(ctx context.Context, repo int64) error {
	tasks, err := h.Store.Tasks(ctx, task.Selector{Repo: repo}, store.All)
	if err != nil || len(tasks) == 0 && !h.HasMirror(repo) {
		return err
	}
	// A task that has changed nodes has workspaces that it no longer names.
	owners := map[string]bool{}
	for _, t := range tasks {
		owners[t.ID] = true
	}
	if err := h.Workspaces.Purge(ctx, func(name string) bool { return owners[ownerOf(name)] }); err != nil {
		return err
	}
	if err := h.forgetSetup(ctx, repo); err != nil {
		return err
	}
	return h.Workspaces.RemoveMirror(ctx, mirrorKey(repo))
}

// HasMirror reports whether this node has a mirror of a repository on GitHub.
func (h *Host) HasMirror(repo int64) bool { return h.Workspaces.Mirrors.Has(mirrorKey(repo)) }

// Sweep deletes the workspaces, mirrors and caches that have been kept long enough.
func (h *Host) Sweep(ctx context.Context) error {
	return errors.Join(h.Caches.Sweep(ctx, time.Now()), h.Workspaces.Sweep(ctx, func(name string) bool {
		t, err := h.Store.Task(ctx, ownerOf(name))
		// A running task may have sites that it has not recorded.
		return err == nil && (t.Status == task.Running || t.Workspace == name && !t.Status.Ended())
	}))
}
