package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Reasons for a refused push, found with errors.Is in its failure.
var (
	ErrMoved     = git.ErrMoved
	ErrWorkflow  = git.ErrWorkflow
	ErrUnsigned  = git.ErrUnsigned
	ErrProtected = git.ErrProtected
)

// Identity is a commit's author.
type Identity struct{ Name, Email string }

// Commit is what a change lacks to be a commit. The author is also the committer.
type Commit struct {
	Message string
	Author  Identity
	Time    time.Time
}

// Commit imports the change and commits it. The same input gives the same
// SHA on any node, so a repeated step pushes the same commit.
func (r *Mirror) Commit(ctx context.Context, c Change, commit Commit) (sha string, err error) {
	err = r.with(ctx, c, nil, func() error {
		sha, err = r.commitTree(ctx, c.treeish(), c.Parents, commit)
		return err
	})
	return sha, err
}

func (r *Mirror) commitTree(ctx context.Context, tree string, parents []string, commit Commit) (string, error) {
	if commit.Time.Unix() < 0 {
		return "", errors.New("the commit has no time")
	}
	c := r.git("commit-tree", tree)
	for _, parent := range parents {
		c.Args = append(c.Args, "-p", parent)
	}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		c.Env = append(c.Env,
			role+"_NAME="+commit.Author.Name,
			role+"_EMAIL="+commit.Author.Email,
			fmt.Sprintf("%s_DATE=@%d +0000", role, commit.Time.Unix()))
	}
	c.Stdin = strings.NewReader(strings.TrimSpace(strings.ReplaceAll(commit.Message, "\x00", "")) + "\n")
	return c.Line(ctx)
}

// Push fast-forwards the remote's branch from expected to sha; with expected
// "", it creates the branch. A branch already at sha is a success. A branch
// anywhere else is ErrMoved.
func (r *Mirror) Push(ctx context.Context, sha, branch, expected string) error {
	ref := "refs/heads/" + branch
	if !git.IsRef(ref) {
		return badBranch(ref)
	}
	if !git.IsSHA(sha) || strings.Trim(sha, "0") == "" { // all zeros would delete the branch
		return fmt.Errorf("push: %q is not a commit", sha)
	}
	var needs []string
	if expected != "" {
		needs = []string{expected}
	}
	// Local trouble has remedies; a refusal must not be sent twice.
	var refusal error
	err := r.use(ctx, needs, func() error {
		err := r.checkFastForward(ctx, expected, sha)
		if err != nil {
			return err
		}
		push := r.git("push", "--porcelain", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no",
			"--force-with-lease="+ref+":"+expected)
		push.Config = []string{fmt.Sprintf("push.negotiate=%t", expected == "" && r.stale())}
		if _, err = r.call(ctx, Write, push, sha+":"+ref); git.ShowsDamage(err) {
			return err
		}
		refusal = err
		return nil
	})
	if err == nil {
		return refusal
	}
	if lost, _ := r.missing(ctx, []string{sha}); len(lost) > 0 {
		return failure.Wrap(err, failure.Transient, "The server's copy of the repository lost the commit.", "Retry to make it again.")
	}
	return err
}

// checkFastForward is needed because a lease lets git overwrite history.
func (r *Mirror) checkFastForward(ctx context.Context, from, to string) error {
	if from == "" {
		return nil
	}
	_, err := r.git("merge-base", "--is-ancestor", from, to).Run(ctx)
	if git.Exited(err, 1) {
		return fmt.Errorf("push: %s does not descend from %s", to, from)
	}
	return err
}

// stale reports whether the remote's branches may well have moved since the
// last fetch. If they all have, git recognises none of them and sends the
// whole history, unless it spends a few round trips on negotiating.
func (r *Mirror) stale() bool {
	last := r.lastFetch.Load()
	return last == nil || time.Since(*last) > 10*time.Second
}
