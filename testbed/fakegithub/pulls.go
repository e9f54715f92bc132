package fakegithub

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/gitrepo"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// Pull is a pull request.
type Pull struct {
	*Issue
	Branch string // its head

	pullID      int64
	fork        *User // owns the head, if that is in a fork
	forkID      int64
	base        string
	head        string
	baseSHA     string // as of the head's last move: GitHub does not keep it current
	stat        gitrepo.Stat
	draft       bool
	trial       trialMerge
	merger      *User
	mergeSHA    string
	mergeMethod string
	reviewers   []*User
	teams       []*User // accounts named "org/slug"
	reviews     []*Review
	threads     []*Thread
}

// trialMerge is the outcome of merging one head into one base.
type trialMerge struct {
	base, head string
	tree       string // "" if they conflict
	asked      bool   // the API has been asked, and tells from now on
}

// PullOptions describe a person's pull request.
type PullOptions struct {
	Title, Body string
	Branch      string // default: a new name
	Base        string // default: the default branch
	Files       Files  // if set, committed to Branch first; a fork needs them
	Draft       bool
	Fork        bool // Branch is in the author's fork, out of the App's reach
}

// OpenPull has someone open a pull request.
func (r *Repo) OpenPull(by *User, opts PullOptions) *Pull {
	defer r.s.write()()
	r.awaitPushes()
	opts.Title = cmp.Or(opts.Title, "Update files")
	opts.Base = cmp.Or(opts.Base, r.DefaultBranch)
	opts.Branch = cmp.Or(opts.Branch, fmt.Sprint("patch-", len(r.issues)+1))
	commit := Commit{Message: opts.Title, Files: opts.Files, Parent: opts.Base}
	head := r.branches[opts.Branch]
	switch {
	case opts.Fork:
		head = r.writeCommit(by, pullRef(len(r.issues)+1), "", commit)
	case opts.Files != nil:
		commit.Parent = cmp.Or(head, opts.Base)
		head = r.push(by, opts.Branch, commit)
	}
	stat, err := r.git.Stat(r.branches[opts.Base], head)
	if r.s.check(err) && stat.Commits == 0 {
		r.s.problemf("open a pull request: no commits between %s and %s", opts.Base, opts.Branch)
	}
	return r.openPull(by, opts, head, stat)
}

func pullRef(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }

func (r *Repo) openPull(by *User, opts PullOptions, head string, stat gitrepo.Stat) *Pull {
	p := &Pull{
		Issue: r.newIssue(by, opts.Title, opts.Body), Branch: opts.Branch, pullID: r.s.nextID(),
		base: opts.Base, baseSHA: r.branches[opts.Base], head: head, stat: stat, draft: opts.Draft,
	}
	if opts.Fork {
		p.fork, p.forkID = by, r.s.nextID()
	}
	p.pull = p
	r.pulls = append(r.pulls, p)
	r.s.check(r.git.PinRef(pullRef(p.Number), head))
	p.emit(by, wire.Event{Action: "opened"})
	p.startCI()
	return p
}

// Pulls returns the pull requests in any state, oldest first.
func (r *Repo) Pulls() []*Pull {
	defer r.s.read()()
	return slices.Clone(r.pulls)
}

// Head returns the SHA of its newest commit.
func (p *Pull) Head() string {
	defer p.s.read()()
	return p.head
}

// Base returns the branch it is to be merged into.
func (p *Pull) Base() string {
	defer p.s.read()()
	return p.base
}

// File returns the content of a file at its head, or "".
func (p *Pull) File(path string) string { return p.repo.File(p.Head(), path) }

// Commits returns the commits that it adds, newest first.
func (p *Pull) Commits() []gitrepo.Commit {
	defer p.s.read()()
	commits, err := p.repo.git.Log(p.baseSHA+".."+p.head, -1)
	p.s.check(err)
	return commits
}

// Push has someone push a commit to its head, in a fork too, and returns the SHA.
func (p *Pull) Push(by *User, c Commit) string {
	defer p.s.write()()
	p.repo.awaitPushes()
	if p.fork == nil {
		return p.repo.push(by, p.Branch, c)
	}
	sha := p.repo.writeCommit(by, pullRef(p.Number), p.head, c)
	p.synchronize(by, sha)
	return sha
}

func (p *Pull) synchronize(by *User, sha string) {
	before := p.head
	p.setHead(sha)
	p.emit(by, wire.Event{Action: "synchronize", Before: before, After: sha})
	p.startCI()
}

// catchUp takes in what happened to the branches while it was closed or had another base.
func (p *Pull) catchUp() {
	if p.fork != nil {
		p.setHead(p.head)
		return
	}
	p.setHead(cmp.Or(p.repo.branches[p.Branch], p.head))
}

func (p *Pull) setHead(sha string) {
	p.follow(p.threads, p.head, sha)
	p.head, p.baseSHA = sha, cmp.Or(p.repo.branches[p.base], p.baseSHA)
	p.s.check(p.repo.git.PinRef(pullRef(p.Number), sha))
	var err error
	p.stat, err = p.repo.git.Stat(p.baseSHA, sha)
	p.s.check(err)
}

// SetDraft has someone turn it into a draft, or mark it ready for review.
func (p *Pull) SetDraft(by *User, draft bool) {
	defer p.s.write()()
	action := "ready_for_review"
	if p.draft = draft; draft {
		action = "converted_to_draft"
	}
	p.emit(by, wire.Event{Action: action})
}

// Retarget has someone change the branch that it is to be merged into.
func (p *Pull) Retarget(by *User, base string) {
	defer p.s.write()()
	was := wire.Change{Ref: &wire.Change{From: p.base}, SHA: &wire.Change{From: p.baseSHA}}
	p.base, p.baseSHA = base, p.repo.branches[base]
	p.emit(by, wire.Event{Action: "edited", Changes: map[string]wire.Change{"base": was}})
}

// Conflicts reports whether it conflicts with its base as that is now.
func (p *Pull) Conflicts() bool {
	defer p.s.read()()
	return p.tryMerge().tree == ""
}

func (p *Pull) tryMerge() *trialMerge {
	base := cmp.Or(p.repo.branches[p.base], p.baseSHA)
	if p.trial.base != base || p.trial.head != p.head {
		tree, err := p.repo.git.Merge(base, p.head)
		p.s.check(err)
		p.trial = trialMerge{base: base, head: p.head, tree: tree}
	}
	return &p.trial
}

// Merged returns who merged it and by which method, or nil and "".
func (p *Pull) Merged() (by *User, method string) {
	defer p.s.read()()
	return p.merger, p.mergeMethod
}

// Merge has someone press the merge button, which GitHub may refuse.
func (p *Pull) Merge(by *User) error {
	defer p.s.write()()
	p.repo.awaitPushes()
	if obstacle := p.obstacle(); obstacle != "" {
		return fmt.Errorf("merge #%d: %s", p.Number, obstacle)
	}
	p.merge(by, "merge", "")
	return nil
}

// obstacle says, in GitHub's words, why it cannot be merged, or returns "".
func (p *Pull) obstacle() string {
	switch {
	case p.closed != nil || p.tryMerge().tree == "":
		return "Pull Request is not mergeable"
	case p.draft:
		return "Pull Request is still a draft"
	}
	rules := p.repo.protections[p.base]
	for _, name := range rules.Checks {
		if !p.repo.passes(p.head, name, rules.CheckApp) {
			return fmt.Sprintf("Required status check %q is expected.", name)
		}
	}
	if approvals, objections := p.verdicts(); rules.Approvals > 0 && (approvals < rules.Approvals || objections > 0) {
		return fmt.Sprintf("At least %d approving review is required by reviewers with write access.", rules.Approvals)
	}
	return ""
}

var closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)`)

// merge merges it. A rebase gives the same tree as on GitHub, but in one commit.
func (p *Pull) merge(by *User, method, message string) {
	r, trial := p.repo, p.tryMerge()
	draft := gitrepo.Draft{
		Parents: []string{trial.base}, Tree: trial.tree, Name: by.Login, Email: by.email(),
		Message: cmp.Or(message, fmt.Sprintf("%s (#%d)", p.title, p.Number)),
	}
	if method == "merge" {
		draft.Parents = append(draft.Parents, p.head)
	}
	sha, err := r.git.Write("refs/heads/"+p.base, draft)
	if !p.s.check(err) {
		return
	}
	p.merger, p.mergeSHA, p.mergeMethod = by, sha, method
	p.setOpen(by, false)
	r.moveBranch(by, p.base, sha)
	if p.base != r.DefaultBranch {
		return
	}
	for _, match := range closingKeyword.FindAllStringSubmatch(p.body, -1) {
		number, _ := strconv.Atoi(match[1])
		if issue := r.issue(number); issue != nil {
			issue.setOpen(by, false)
		}
	}
}
