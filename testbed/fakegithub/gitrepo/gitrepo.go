// Package gitrepo is the fake GitHub's storage: real bare repositories, read
// and written with as few git processes as each job allows.
package gitrepo

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Repo is a bare repository.
type Repo struct {
	Dir   string
	known *sync.Map // see remember
}

// Init makes an empty repository whose HEAD is branch.
func Init(dir, branch string) (Repo, error) {
	return create(dir, "init", "--bare", "--template=", "--initial-branch="+branch, dir)
}

// Clone copies the repository at source, hard-linking its objects where it can.
func Clone(dir, source string) (Repo, error) {
	source, err := filepath.Abs(source)
	if err != nil {
		return Repo{}, err
	}
	return create(dir, "clone", "--bare", "--template=", "--", source, dir)
}

func create(dir string, args ...string) (Repo, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return Repo{}, err
	}
	r := Repo{Dir: dir, known: new(sync.Map)}
	_, err := r.git("", args...)
	return r, err
}

// environment keeps the host's git settings out, and sets GitHub's.
func environment() []string {
	settings := [][2]string{
		{"gc.auto", "0"},
		{"receive.autogc", "false"},
		{"core.fsync", "none"},
		{"core.quotePath", "false"},
		{"http.receivepack", "true"},
		{"receive.fsckObjects", "true"},
		{"receive.hideRefs", "refs/pull"},
		{"uploadpack.allowAnySHA1InWant", "true"},
		{"uploadpack.allowFilter", "true"},
	}
	env := []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_LITERAL_PATHSPECS=1", "GIT_CONFIG_COUNT=" + strconv.Itoa(len(settings)),
	}
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s[1]))
	}
	return env
}

func (r Repo) git(stdin string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.Dir, environment(), strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), err
}

func (r Repo) line(args ...string) (string, error) {
	out, err := r.git("", args...)
	return strings.TrimSpace(out), err
}

// Head returns the default branch.
func (r Repo) Head() (string, error) { return r.line("symbolic-ref", "--short", "HEAD") }

// Branches returns the commit of every branch.
func (r Repo) Branches() (map[string]string, error) {
	out, err := r.git("", "for-each-ref", "--format=%(objectname) %(refname:strip=2)", "refs/heads")
	branches := map[string]string{}
	for line := range strings.Lines(out) {
		sha, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		branches[name] = sha
	}
	return branches, err
}

// Object is a git object with its content.
type Object struct{ SHA, Type, Content string }

// Read returns the object that name stands for, or [fs.ErrNotExist].
func (r Repo) Read(name string) (Object, error) {
	out, err := r.git(name+"\n", "cat-file", "--batch")
	if err != nil {
		return Object{}, err
	}
	header, content, _ := strings.Cut(out, "\n")
	fields := strings.Fields(header)
	if strings.HasSuffix(header, " missing") || len(fields) != 3 {
		return Object{}, fmt.Errorf("read %s: %w", name, fs.ErrNotExist)
	}
	return Object{SHA: fields[0], Type: fields[1], Content: strings.TrimSuffix(content, "\n")}, nil
}

// Entry is a member of a tree.
type Entry struct {
	Type, SHA, Path string
	Size            int
}

// List returns the members of a tree, or with recursive all files below it.
func (r Repo) List(tree string, recursive bool) ([]Entry, error) {
	args := []string{"ls-tree", "-z", "--long"}
	if recursive {
		args = append(args, "-r")
	}
	out, err := r.git("", append(args, "--end-of-options", tree)...)
	var entries []Entry
	for record := range strings.SplitSeq(out, "\x00") {
		if meta, path, ok := strings.Cut(record, "\t"); ok {
			fields := strings.Fields(meta)
			size, _ := strconv.Atoi(fields[3]) // "-" for a tree
			entries = append(entries, Entry{Type: fields[1], SHA: fields[2], Size: size, Path: path})
		}
	}
	return entries, err
}

// Commit describes a commit.
type Commit struct {
	SHA, Tree, Message      string
	AuthorName, AuthorEmail string
	Parents                 []string
	Time                    time.Time
}

// Log returns up to limit commits of a revision or range, newest first. A
// negative limit means all.
func (r Repo) Log(revisions string, limit int) ([]Commit, error) {
	out, err := r.git("", "log", "-z", "--max-count="+strconv.Itoa(limit),
		"--format=%H%n%T%n%P%n%an%n%ae%n%at%n%B", "--end-of-options", revisions, "--")
	var commits []Commit
	for record := range strings.SplitSeq(out, "\x00") {
		if f := strings.SplitN(record, "\n", 7); len(f) == 7 {
			seconds, _ := strconv.ParseInt(f[5], 10, 64)
			commits = append(commits, Commit{
				SHA: f[0], Tree: f[1], Parents: strings.Fields(f[2]), AuthorName: f[3], AuthorEmail: f[4],
				Time: time.Unix(seconds, 0).UTC(), Message: strings.TrimSpace(f[6]),
			})
		}
	}
	return commits, err
}

// Checkout makes dir a working copy of a commit.
func (r Repo) Checkout(dir, sha string) error {
	if _, err := r.git("", "clone", "--shared", "--no-checkout", "--template=", ".", dir); err != nil {
		return err
	}
	_, err := Repo{Dir: dir}.git("", "checkout", "--detach", sha)
	return err
}

// PinRef points a ref that git itself never moves, such as a pull request's, at
// a commit that exists. It starts no process.
func (r Repo) PinRef(ref, sha string) error {
	path := filepath.Join(r.Dir, ref)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(path+".lock", []byte(sha+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".lock", path)
}

// DeleteRef deletes a ref.
func (r Repo) DeleteRef(ref string) error {
	_, err := r.git("", "update-ref", "-d", ref)
	return err
}
