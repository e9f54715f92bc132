package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

func listPulls(c *call) reply {
	state := cmp.Or(c.query("state"), "open")
	// GitHub ignores a head that lacks its owner.
	owner, branch, byHead := strings.Cut(c.query("head"), ":")
	pulls := where(c.repo.pulls, func(p *Pull) bool {
		return (state == "all" || state == p.state()) && c.wants("base", p.base) &&
			(!byHead || strings.EqualFold(owner, p.headOwner().Login) && branch == p.Branch)
	})
	if c.query("direction") != "asc" {
		slices.Reverse(pulls)
	}
	return ok(each(page(c, pulls), (*Pull).json))
}

type pullInput struct {
	Title, Body, Head, Base string
	Draft                   bool
}

func createPull(c *call, in pullInput) reply {
	r, branch := c.repo, strings.TrimPrefix(in.Head, c.s.Org.Login+":")
	r.foresee(r.branches[in.Base], r.branches[branch])
	head, base := r.branches[branch], r.branches[in.Base]
	if refusal := checkTopic("PullRequest", in.Title, in.Body); refusal != nil {
		return *refusal
	}
	switch {
	case !c.token.may(r, "contents=read"):
		return invalid("PullRequest", "", "not all refs are readable")
	case base == "":
		return invalid("PullRequest", "base", "")
	case head == "":
		return invalid("PullRequest", "head", "")
	case in.Draft && r.noDrafts:
		return invalid("PullRequest", "", "Draft pull requests are not supported in this repository.")
	case slices.ContainsFunc(r.pulls, func(p *Pull) bool {
		return p.closed == nil && p.fork == nil && p.Branch == branch && p.base == in.Base
	}):
		return invalid("PullRequest", "", fmt.Sprintf("A pull request already exists for %s:%s.", c.s.Org.Login, branch))
	}
	stat, err := r.git.Stat(base, head)
	switch {
	case err != nil:
		return invalid("PullRequest", "", fmt.Sprintf("The %s branch has no history in common with %s", branch, in.Base))
	case stat.Commits == 0:
		return invalid("PullRequest", "", fmt.Sprintf("No commits between %s and %s", in.Base, branch))
	}
	opts := PullOptions{Title: in.Title, Body: in.Body, Branch: branch, Base: in.Base, Draft: in.Draft}
	return created(r.openPull(c.token.user, opts, head, stat).detailJSON())
}

// getPull is the only source of "mergeable". As on GitHub, the first request
// after either branch has moved gets null.
func getPull(c *call) reply {
	p := c.pull
	if base, head := p.repo.branches[p.base], p.head; p.closed == nil && base != "" {
		c.s.unlocked(func() { _, _ = p.repo.git.Merge(base, head) }) // for tryMerge, which reports any error
	}
	out := p.detailJSON()
	if p.closed != nil {
		return ok(out)
	}
	trial := p.tryMerge()
	if trial.asked {
		out.Mergeable, out.MergeableState = new(trial.tree != ""), p.mergeableState()
	}
	trial.asked = true
	return ok(out)
}

func (p *Pull) mergeableState() string {
	switch {
	case p.tryMerge().tree == "":
		return "dirty"
	case p.draft:
		return "draft"
	case p.obstacle() != "":
		return "blocked"
	}
	if !p.repo.allPass(p.head) {
		return "unstable"
	}
	return "clean"
}

type pullEdit struct {
	issueInput
	Base string
}

func editPull(c *call, in pullEdit) reply {
	if in.Base != "" && c.repo.branches[in.Base] == "" {
		return invalid("PullRequest", "base", "")
	}
	if refusal := c.applyEdit(in.issueInput); refusal != nil {
		return *refusal
	}
	if in.Base != "" {
		c.pull.base = in.Base
		c.pull.catchUp()
	}
	return ok(c.pull.detailJSON())
}

type mergeInput struct {
	SHA    string `json:"sha"`
	Method string `json:"merge_method"`
	Title  string `json:"commit_title"`
}

func mergePull(c *call, in mergeInput) reply {
	c.repo.awaitPushes()
	p, method := c.pull, cmp.Or(in.Method, "merge")
	switch obstacle := p.obstacle(); {
	case !slices.Contains([]string{"merge", "squash", "rebase"}, method):
		return invalid("PullRequest", "merge_method", "")
	case in.SHA != "" && in.SHA != p.head:
		return refuse(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case obstacle != "":
		return refuse(http.StatusMethodNotAllowed, obstacle)
	}
	p.merge(c.token.user, method, in.Title)
	return ok(wire.Merge{SHA: p.mergeSHA, Merged: true, Message: "Pull Request successfully merged"})
}

func (p *Pull) pullURL() string  { return p.repo.api(fmt.Sprint("/pulls/", p.Number)) }
func (p *Pull) headOwner() *User { return cmp.Or(p.fork, p.s.Org) }

func (p *Pull) mergedAt() *time.Time {
	if p.merger == nil {
		return nil
	}
	return p.closed
}

func (p *Pull) headRepoJSON() wire.Repo {
	return p.repo.jsonUnder(p.headOwner(), cmp.Or(p.forkID, p.repo.ID))
}

func (p *Pull) json() wire.Pull {
	end := func(repo wire.Repo, ref, sha string) wire.PullEnd {
		return wire.PullEnd{Label: repo.Owner.Login + ":" + ref, Ref: ref, SHA: sha, User: repo.Owner, Repo: repo}
	}
	self := p.pullURL()
	out := wire.Pull{
		Topic: p.topicJSON(), Draft: p.draft, MergedAt: p.mergedAt(), MergeCommitSHA: wire.Text(p.mergeSHA),
		Head: end(p.headRepoJSON(), p.Branch, p.head), Base: end(p.repo.json(), p.base, p.baseSHA),
		RequestedReviewers: each(p.reviewers, p.s.userJSON), RequestedTeams: each(p.teams, p.s.teamJSON),
		DiffURL: p.URL() + ".diff", PatchURL: p.URL() + ".patch", IssueURL: p.issueURL(), CommitsURL: self + "/commits",
		ReviewCommentsURL: self + "/comments", ReviewCommentURL: p.repo.api("/pulls/comments{/number}"),
		StatusesURL: p.repo.api("/statuses/" + p.head),
	}
	out.Node, out.URL = node("PR", p.pullID), self
	out.Links = map[string]wire.Link{
		"self": {Href: self}, "html": {Href: out.HTMLURL}, "issue": {Href: out.IssueURL}, "comments": {Href: out.CommentsURL},
		"review_comments": {Href: out.ReviewCommentsURL}, "review_comment": {Href: out.ReviewCommentURL},
		"commits": {Href: out.CommitsURL}, "statuses": {Href: out.StatusesURL},
	}
	return out
}

func (p *Pull) detailJSON() wire.Pull {
	out := p.json()
	out.PullDetail = &wire.PullDetail{
		Merged: p.merger != nil, MergedBy: p.s.optionalUserJSON(p.merger), MergeableState: "unknown",
		Commits: p.stat.Commits, Additions: p.stat.Added, Deletions: p.stat.Deleted, ChangedFiles: p.stat.Files,
		ReviewComments: len(p.reviewComments()),
	}
	return out
}

func (s *Server) teamJSON(team *User) wire.Team {
	_, slug, _ := strings.Cut(team.Login, "/")
	self := s.APIURL + "/orgs/" + s.Org.Login + "/teams/" + slug
	return wire.Team{
		Node: node("T", team.ID), Name: slug, Slug: slug, Type: "organization", Privacy: "closed", Permission: "pull",
		URL: self, HTMLURL: s.WebURL + "/orgs/" + s.Org.Login + "/teams/" + slug,
		MembersURL: self + "/members{/member}", RepositoriesURL: self + "/repos",
	}
}

// searchIssues knows only the search for pull requests that await the caller.
func searchIssues(c *call) reply {
	terms := strings.Fields(c.query("q"))
	if !slices.Contains(terms, "is:pr") || !slices.Contains(terms, "user-review-requested:@me") || !c.token.isPersonal() {
		return invalid("Search", "q", "The listed users cannot be searched.")
	}
	type item struct {
		wire.Issue
		Score float64 `json:"score"`
	}
	items := []item{}
	for _, repo := range c.s.repos {
		for _, p := range repo.pulls {
			if c.token.may(repo, "pull_requests=read") && slices.Contains(p.reviewers, c.token.user) && (p.closed == nil || !slices.Contains(terms, "is:open")) {
				items = append(items, item{p.Issue.json(), 1})
			}
		}
	}
	return ok(struct {
		Total      int    `json:"total_count"`
		Incomplete bool   `json:"incomplete_results"`
		Type       string `json:"search_type"`
		Items      []item `json:"items"`
	}{Total: len(items), Type: "lexical", Items: page(c, items)})
}
