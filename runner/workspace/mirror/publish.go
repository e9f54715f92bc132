package mirror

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
	ErrMoved    = git.ErrMoved
	ErrWorkflow = git.ErrWorkflow
	ErrUnsigned = git.ErrUnsigned
)

// Identity is a commit's author.
type Identity struct{ Name, Email string }

// Commit is what a change lacks to be a commit. The author is also the committer.
type Commit struct {
	Message string
	Author  Identity
	Time    time.Time
	// Mark, if set, is a word that keeps the commit apart from an otherwise
	// equal one. It goes into a header, which git and GitHub keep but do not show.
	Mark string
}

// Commit imports the change and commits it. The same input gives the same
// SHA on any node, so a repeated step pushes the same commit.
func (m *Mirror) Commit(ctx context.Context, c Change, commit Commit) (sha string, err error) {
	err = m.With(ctx, c, nil, func() error {
		sha, err = m.commitTree(ctx, c.Treeish(), c.Parents, commit)
		return err
	})
	return sha, err
}

func (m *Mirror) commitTree(ctx context.Context, tree string, parents []string, commit Commit) (string, error) {
	if commit.Time.Unix() < 0 {
		return "", errors.New("the commit has no time")
	}
	c := m.Git("commit-tree", tree)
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
	sha, err := c.Line(ctx)
	if err != nil || commit.Mark == "" {
		return sha, err
	}
	return m.marked(ctx, sha, commit.Mark)
}

// marked copies a commit with one more header, for which commit-tree has no option.
func (m *Mirror) marked(ctx context.Context, sha, mark string) (string, error) {
	text, err := m.Git("cat-file", "commit", sha).Run(ctx)
	if err != nil {
		return "", err
	}
	c := m.Git("hash-object", "-t", "commit", "-w", "--stdin")
	c.Stdin = strings.NewReader(strings.Replace(string(text), "\n\n", "\nmoltenhub-task "+mark+"\n\n", 1))
	return c.Line(ctx)
}

// Push fast-forwards the remote's branch from expected to sha; with expected
// "", it creates the branch. The remote must have the commit's parents. A branch
// already at sha is a success. A branch anywhere else is ErrMoved.
func (m *Mirror) Push(ctx context.Context, sha, branch, expected string) error {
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
	err := m.Use(ctx, needs, func() error {
		err := m.checkFastForward(ctx, expected, sha)
		if err != nil {
			return err
		}
		if err = m.transport().push(ctx, ref, expected, sha); git.ShowsDamage(err) {
			return err
		}
		refusal = err
		return nil
	})
	if err == nil {
		return refusal
	}
	if lost, _ := m.missing(ctx, []string{sha}); len(lost) > 0 {
		return failure.Wrap(err, failure.Transient, "The server's copy of the repository lost the commit.", "Retry to make it again.")
	}
	return err
}

// checkFastForward is needed because a lease lets git overwrite history.
func (m *Mirror) checkFastForward(ctx context.Context, from, to string) error {
	if from == "" {
		return nil
	}
	_, err := m.Git("merge-base", "--is-ancestor", from, to).Run(ctx)
	if git.Exited(err, 1) {
		return fmt.Errorf("push: %s does not descend from %s", to, from)
	}
	return err
}
