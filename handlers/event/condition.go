package event

import (
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// condition is the part of a decision that the payload alone cannot settle. It
// returns why the order does not count, or nothing if it does.
type condition func(Surroundings) (objection string, err error)

// Surroundings are the facts, beyond its payload, on which an order depends.
type Surroundings struct {
	App github.Identity
	// Accounts may use the App, as its owner may.
	Accounts []string
	// Review costs a request, so it is read only when needed.
	Review func() (settings.Review, error)
}

// Objection returns why an order does not count, or nothing if that is up to
// its sender's access. A bot has none: only the settings can vouch for it.
func (d Decision) Objection(s Surroundings) (string, error) {
	switch {
	case !strings.EqualFold(d.Repo.Owner, s.App.Owner) && !listed(s.Accounts, d.Repo.Owner):
		return "the account " + d.Repo.Owner + " does not own the App, and the operator has not listed it", nil
	case d.Clicked != nil && d.Clicked.App != s.App.AppID:
		return "the check belongs to another App", nil
	}
	if d.provided != nil {
		if objection, err := d.provided(s); objection != "" || err != nil {
			return objection, err
		}
	}
	return unless(d.Unasked || !d.Sender.IsBot(), botsGiveNoOrders), nil
}

// openedByApp holds on the App's own pull requests.
func openedByApp(author Account) condition {
	return func(s Surroundings) (string, error) {
		return unless(strings.EqualFold(author.Login, s.App.Login), "the pull request is not the App's own"), nil
	}
}

// defaultTeam stands in for the App without any setting.
const defaultTeam = "moltenhub"

// standsInForApp holds when asking this reviewer is a way to ask the App, which
// GitHub does not offer as a reviewer.
func standsInForApp(reviewer task.Reviewer, organisation string) condition {
	return func(s Surroundings) (string, error) {
		if strings.EqualFold(reviewer.Team, defaultTeam) || strings.EqualFold(reviewer.User, s.App.Login) {
			return "", nil
		}
		review, err := s.Review()
		isListed := listed(review.Reviewers, reviewer.User+reviewer.Team) || listed(review.Reviewers, organisation+"/"+reviewer.Team)
		return unless(isListed, "the requested reviewer is not in review.reviewers"), err
	}
}

// reviewedOnOpen holds when the settings ask for a review of a new pull request
// in which these accounts had a hand.
func reviewedOnOpen(accounts ...Account) condition {
	return func(s Surroundings) (string, error) {
		if slices.ContainsFunc(accounts, func(a Account) bool { return strings.EqualFold(a.Login, s.App.Login) }) {
			return "review.level decides on reviews of the App's own pull requests", nil
		}
		review, err := s.Review()
		if err != nil || !review.OnOpen {
			return "review.on_open is not set", err
		}
		unlisted := slices.ContainsFunc(accounts, func(a Account) bool {
			return a.IsBot() && !listed(review.Bots, a.Login) && !listed(review.Bots, strings.TrimSuffix(a.Login, "[bot]"))
		})
		return unless(!unlisted, "the bot is not in review.bots"), nil
	}
}

func unless(holds bool, objection string) string {
	if holds {
		return ""
	}
	return objection
}

// listed compares names as GitHub does, and forgives a leading @.
func listed(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(strings.TrimPrefix(n, "@"), name) })
}
