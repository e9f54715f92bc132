// Package furnish completes a fresh checkout with what git alone leaves out:
// the files of its submodules, and the content of its LFS files.
//
// The server fetches both, so no credential enters the jail. What a repository
// says about where they are is untrusted. An address in .gitmodules is only ever
// read as the name of a repository on the server's own GitHub, and is never
// dialled. What cannot be had does not stop the task; it is named, with the reason.
package furnish

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/lfs"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// Config is the assets section of the operator's settings.
type Config struct {
	// PrivateSubmodules lists, for a repository, the private ones that it may use.
	PrivateSubmodules map[Pattern][]Pattern `yaml:"private_submodules"`
	// LFSFileSize bounds one LFS file, and LFSTotalSize all those of a checkout.
	LFSFileSize  limits.Size `yaml:"lfs_file_size"`
	LFSTotalSize limits.Size `yaml:"lfs_total_size"`
}

// Default returns the settings of a server that nobody has configured.
func Default() Config { return Config{LFSFileSize: 500 << 20, LFSTotalSize: 2 << 30} }

// Token returns a password for git.
type Token = func(ctx context.Context, write bool) (string, error)

// Furnisher furnishes checkouts.
type Furnisher struct {
	Config
	GitHub *github.Client
	// Mirror returns the mirror of a repository on GitHub.
	Mirror func(task.Repo, Token) *mirror.Mirror
}

// Checkout is a tree that no jail has seen.
type Checkout struct {
	Tree   *workspace.Tree
	Target *task.Target
	Mirror *mirror.Mirror
	Commit string // or tree
}

// Outcome is what became of a checkout.
type Outcome struct {
	LFS        bool     // the repository itself uses it
	Submodules []string // the directories that were filled
	// NoSubmodule and NoContent are what stays an empty directory or a pointer.
	NoSubmodule, NoContent []Missing
}

// Missing is a path that could not be filled, with a public sentence on why.
type Missing struct{ Path, Reason string }

const offGitHub = "The repository is not on this server's GitHub."

// source is a repository that may be read.
type source struct {
	repo   task.Repo
	token  Token // nil off GitHub
	mirror *mirror.Mirror
}

// job is the furnishing of one checkout.
type job struct {
	Furnisher
	Checkout
	Outcome
	root    source
	room    int64 // left for LFS content
	sources map[string]*source
}

// Furnish completes a checkout.
func (f Furnisher) Furnish(ctx context.Context, c Checkout) (Outcome, error) {
	j := &job{Furnisher: f, Checkout: c, room: int64(f.LFSTotalSize), sources: map[string]*source{}}
	j.root = source{repo: c.Target.GitHub, mirror: c.Mirror}
	if c.Target.OnGitHub() {
		j.root.token = f.GitHub.Repo(c.Target.GitHub).Token
	}
	folder, err := c.Tree.Folder()
	if err != nil {
		return Outcome{}, err
	}
	j.LFS = folder.HasLFS
	if err := j.fillPointers(ctx, j.root, folder); err != nil || !folder.HasSubmodules {
		return j.Outcome, err
	}
	err = j.fillSubmodules(ctx)
	return j.Outcome, err
}

func (j *job) fillPointers(ctx context.Context, from source, folder *workspace.Folder) error {
	if !folder.HasLFS {
		return nil
	}
	texts, err := folder.Pointers(ctx)
	if err != nil {
		return err
	}
	skip := func(file, reason string) { j.NoContent = append(j.NoContent, Missing{folder.Path(file), reason}) }
	var (
		files    []string
		pointers []lfs.Pointer
	)
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		switch p, ok := lfs.Parse(texts[file]); {
		case !ok: // committed as it is
		case from.token == nil:
			skip(file, offGitHub)
		case p.Size > int64(j.LFSFileSize):
			skip(file, fmt.Sprintf("The operator's `assets.lfs_file_size` allows %v.", j.LFSFileSize))
		case p.Size > j.room:
			skip(file, fmt.Sprintf("The operator's `assets.lfs_total_size` allows %v in all.", j.LFSTotalSize))
		default:
			j.room -= p.Size
			files, pointers = append(files, file), append(pointers, p)
		}
	}
	if len(files) == 0 {
		return nil
	}

	cache := lfs.Cache(from.mirror.LFSDir())
	failed := cache.Fetch(ctx, j.GitHub.Repo(from.repo).LFS(from.token), pointers)
	content := map[string]workspace.Large{}
	for i, p := range pointers {
		if failed[p] == nil {
			content[files[i]] = workspace.Large{Source: cache.Path(p), SHA256: p.OID, Size: p.Size}
			continue
		}
		reason, err := excuse(failed[p])
		if err != nil {
			return err
		}
		skip(files[i], reason)
	}
	return folder.Swap(content)
}

// excuse returns the reason for a failure that the task can go on without. One
// that may pass, or is the server's own, stays an error.
func excuse(err error) (reason string, _ error) {
	if failure.Is(err, failure.User) || failure.Is(err, failure.Credentials) {
		return failure.Of(err).Cause, nil
	}
	return "", err
}
