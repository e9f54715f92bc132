package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"unicode/utf8"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// ErrTreeRefused means that the App may not write some file of a commit.
var ErrTreeRefused = errors.New("the tree was refused")

// Text goes inside the request for a tree, because a request for each file
// would soon meet the rate limit. Large requests time out, so a tree grows in steps.
const (
	maxTreeEntries = 200
	maxTreeBytes   = 256 << 10
)

const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

// NewCommit is a commit for GitHub to make.
type NewCommit struct {
	Message string
	Parents []string
	// Files, laid over BaseTree, must give Tree.
	BaseTree, Tree string
	Files          []File
	// Read returns the content of a file by its SHA.
	Read func(ctx context.Context, sha string) ([]byte, error)
}

// File is a file to write or, without a SHA, to delete.
type File struct {
	Path, Mode, SHA string
	// Known is set when the repository has the content already.
	Known bool
}

// SignedCommit has GitHub make and sign a commit, and checks that it did both
// faithfully. No branch is moved, so a repeat leaves no trace.
func (r *Repo) SignedCommit(ctx context.Context, c NewCommit) (sha string, err error) {
	tree, err := r.buildTree(ctx, c)
	if err != nil {
		return "", err
	}
	// GitHub signs only when the request names no author and no committer.
	request := struct {
		Message string   `json:"message"`
		Tree    string   `json:"tree"`
		Parents []string `json:"parents"`
	}{c.Message, tree, c.Parents}
	var made gh.Commit
	err = r.session.Do(ctx, "create a signed commit", func(api *gh.Client) error {
		_, err := rest.Send(ctx, api, http.MethodPost, r.path("git/commits"), request, &made)
		return err
	})
	const next = "The work is kept. Lift the rule that requires signed commits, then use `/agent retry`."
	switch {
	case err != nil:
		return "", err
	case made.GetTree().GetSHA() != c.Tree:
		return "", failure.New(failure.User, fmt.Sprintf(
			"The branch rules require signed commits, but the commit that GitHub made has the tree %.7s instead of %.7s, so it was not pushed.",
			made.GetTree().GetSHA(), c.Tree), next)
	case !made.GetVerification().GetVerified():
		return "", failure.New(failure.User,
			"The branch rules require signed commits, but GitHub did not sign the commit, so it was not pushed. It signs only for an App, and only where the server is set up to.", next)
	}
	return made.GetSHA(), nil
}

func (r *Repo) buildTree(ctx context.Context, c NewCommit) (tree string, err error) {
	// A file may take the place of a directory, so deletions go first.
	deleted := func(f File) bool { return f.SHA == "" }
	files := slices.Concat(
		slices.DeleteFunc(slices.Clone(c.Files), func(f File) bool { return !deleted(f) }),
		slices.DeleteFunc(slices.Clone(c.Files), deleted))

	tree = c.BaseTree
	var (
		batch []*gh.TreeEntry
		size  int
	)
	for i, file := range files {
		entry, err := r.treeEntry(ctx, file, c.Read)
		if err != nil {
			return "", err
		}
		batch, size = append(batch, entry), size+len(entry.GetContent())
		if i < len(files)-1 && len(batch) < maxTreeEntries && size < maxTreeBytes {
			continue
		}
		if tree, err = r.createTree(ctx, tree, batch); err != nil {
			return "", err
		}
		batch, size = nil, 0
	}
	return tree, nil
}

func (r *Repo) createTree(ctx context.Context, base string, entries []*gh.TreeEntry) (string, error) {
	const action = "create the tree of a signed commit"
	return rest.Call(ctx, r.session, action, func(api *gh.Client) (string, error) {
		tree, _, err := api.Git.CreateTree(ctx, r.repo.Owner, r.repo.Name, base, entries)
		if rest.Says(err, "not accessible by") {
			return "", rest.Classify(action, fmt.Errorf("%w: %w", ErrTreeRefused, err))
		}
		return tree.GetSHA(), err
	})
}

// treeEntry describes a file, and uploads content that cannot go inside the entry.
func (r *Repo) treeEntry(ctx context.Context, file File, read func(context.Context, string) ([]byte, error)) (*gh.TreeEntry, error) {
	entry := &gh.TreeEntry{Path: &file.Path, Mode: &file.Mode, Type: new("blob")}
	if file.Mode == submoduleMode {
		entry.Type, file.Known = new("commit"), true
	}
	if file.SHA == "" {
		return entry, nil
	}
	if entry.SHA = &file.SHA; file.Known {
		return entry, nil
	}
	content, err := read(ctx, file.SHA)
	if err != nil {
		return nil, err
	}
	if file.Mode != linkMode && len(content) > 0 && len(content) < maxTreeBytes && utf8.Valid(content) && !bytes.Contains(content, []byte{0}) {
		entry.SHA, entry.Content = nil, new(string(content))
		return entry, nil
	}
	blob := struct {
		Content  []byte `json:"content"`
		Encoding string `json:"encoding"`
	}{append([]byte{}, content...), "base64"}
	return entry, r.session.Do(ctx, "upload a file of a signed commit", func(api *gh.Client) error {
		_, err := rest.Send(ctx, api, http.MethodPost, r.path("git/blobs"), blob, nil)
		return err
	})
}
