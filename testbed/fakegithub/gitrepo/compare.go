package gitrepo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// remember keeps the answer to a question about commits, which never change. So
// a caller can ask once without its lock, and again at no cost while holding it.
func remember[T any](r Repo, question string, commits [2]string, ask func() (T, error)) (T, error) {
	key := [...]string{question, commits[0], commits[1]}
	if known, ok := r.known.Load(key); ok {
		return known.(T), nil
	}
	answer, err := ask()
	if err == nil && fullSHA.MatchString(commits[0]) && fullSHA.MatchString(commits[1]) {
		r.known.Store(key, answer)
	}
	return answer, err
}

var fullSHA = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Commit looks up a branch, tag or SHA.
func (r Repo) Commit(ref string) (Commit, error) {
	return remember(r, "commit", [2]string{ref, ref}, func() (Commit, error) {
		commits, err := r.Log(ref, 1)
		if len(commits) == 0 {
			return Commit{}, cmp.Or(err, fs.ErrNotExist)
		}
		return commits[0], err
	})
}

// Diff returns what head changes since its merge base with base.
func (r Repo) Diff(base, head string) (string, error) {
	return r.git("", "diff", "--find-renames", base+"..."+head)
}

// Edits returns the difference between two commits, without context.
func (r Repo) Edits(from, to string) (string, error) {
	return r.git("", "diff", "--no-renames", "--unified=0", from, to)
}

// Stat sums up what a pull request changes.
type Stat struct{ Commits, Files, Added, Deleted int }

// Stat measures head against its merge base with base. It fails if they have none.
func (r Repo) Stat(base, head string) (Stat, error) {
	return remember(r, "stat", [2]string{base, head}, func() (Stat, error) { return r.stat(base, head) })
}

func (r Repo) stat(base, head string) (Stat, error) {
	count, err := r.line("rev-list", "--count", base+".."+head)
	if err != nil {
		return Stat{}, err
	}
	var stat Stat
	stat.Commits, _ = strconv.Atoi(count)
	out, err := r.git("", "diff", "--numstat", base+"..."+head)
	for line := range strings.Lines(out) {
		var added, deleted int
		_, _ = fmt.Sscan(line, &added, &deleted) // "-" for a binary file
		stat.Files, stat.Added, stat.Deleted = stat.Files+1, stat.Added+added, stat.Deleted+deleted
	}
	return stat, err
}

// Merge returns the tree that merging two commits gives, or "" if they conflict.
func (r Repo) Merge(base, head string) (string, error) {
	return remember(r, "merge", [2]string{base, head}, func() (string, error) {
		tree, err := r.line("merge-tree", "--write-tree", base, head)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
			return "", nil
		}
		return tree, err
	})
}
