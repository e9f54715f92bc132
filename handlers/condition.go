package handlers

import (
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// condition is the part of a decision that the payload alone cannot settle. It
// returns why the order does not count, or nothing if it does.
type condition func(surroundings) (objection string, err error)

// surroundings are the facts that a condition may depend on.
type surroundings struct {
	app github.Identity
	// review costs a request, so it is read only when needed.
	review func() (settings.Review, error)
}

// openedByApp holds on the App's own pull requests.
func openedByApp(author account) condition {
	return func(s surroundings) (string, error) {
		return unless(strings.EqualFold(author.Login, s.app.Login), "the pull request is not the App's own"), nil
	}
}

// defaultTeam stands in for the App without any setting.
const defaultTeam = "moltenhub"

// standsInForApp holds when asking this reviewer is a way to ask the App, which
// GitHub does not offer as a reviewer.
func standsInForApp(reviewer task.Reviewer, organisation string) condition {
	return func(s surroundings) (string, error) {
		if strings.EqualFold(reviewer.Team, defaultTeam) || strings.EqualFold(reviewer.User, s.app.Login) {
			return "", nil
		}
		review, err := s.review()
		isListed := listed(review.Reviewers, reviewer.User+reviewer.Team) || listed(review.Reviewers, organisation+"/"+reviewer.Team)
		return unless(isListed, "the requested reviewer is not in review.reviewers"), err
	}
}

// reviewedOnOpen holds when the settings ask for a review of a new pull request
// in which these accounts had a hand.
func reviewedOnOpen(accounts ...account) condition {
	return func(s surroundings) (string, error) {
		if slices.ContainsFunc(accounts, func(a account) bool { return strings.EqualFold(a.Login, s.app.Login) }) {
			return "review.level decides on reviews of the App's own pull requests", nil
		}
		review, err := s.review()
		if err != nil || !review.OnOpen {
			return "review.on_open is not set", err
		}
		unlisted := slices.ContainsFunc(accounts, func(a account) bool {
			return a.isBot() && !listed(review.Bots, a.Login) && !listed(review.Bots, strings.TrimSuffix(a.Login, "[bot]"))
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
