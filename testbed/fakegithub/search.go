package fakegithub

import (
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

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
