package review

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// MergeFacts is all that MayMerge looks at. The zero value forbids a merge.
type MergeFacts struct {
	Permitted bool // the operator's ceilings.auto_merge
	Enabled   bool // the repository's review.auto_merge

	Open, Draft, Fork bool
	OwnPull           bool   // the App opened it
	Head              string // as read just now

	Reviewed string // the commit of the App's last completed pass
	// Retargeted says that the base branch has changed since, and with it the diff.
	Retargeted bool
	Clean      bool     // that pass's verdict was clean, and the ledger has nothing open
	Unread     []string // what it did not read

	Green   bool   // Head has checks, and they passed
	Running bool   // they may yet pass
	Votes   []Vote // every review on the pull request
}

// Vote is a review on GitHub.
type Vote struct {
	Author string
	Bot    bool
	// Writer says that the author has write access. Anyone may approve a public
	// pull request, so only a writer's approval counts.
	Writer bool
	State  string // GitHub's word, in any letter case
	Commit string
	At     time.Time
}

const (
	approved         = "APPROVED"
	changesRequested = "CHANGES_REQUESTED"
	dismissed        = "DISMISSED"
)

// Obstacle is what stands against a merge.
type Obstacle struct {
	Reason string // a public sentence
	// Passing says that only checks or an approval are missing, which are worth a wait.
	Passing bool
}

// MayMerge decides whether the App may merge f.Head. Branch protection is
// GitHub's to enforce.
func MayMerge(f MergeFacts) (ok bool, obstacle Obstacle) {
	votes := standing(f.Votes)
	// Anyone's objection counts, unlike anyone's approval: the worst that it
	// can do is leave the merge to a person.
	objection := slices.IndexFunc(votes, func(v Vote) bool { return v.State == changesRequested })
	approves := func(v Vote) bool { return v.State == approved && v.Commit == f.Head && v.Writer && !v.Bot }
	switch {
	case !f.Enabled:
		obstacle.Reason = "This repository has not turned on `review.auto_merge`."
	case !f.Permitted:
		obstacle.Reason = "The server's operator has not permitted auto-merge (`ceilings.auto_merge`)."
	case !f.Open:
		obstacle.Reason = "The pull request is no longer open."
	case f.Draft:
		obstacle.Reason = "The pull request is a draft."
	case f.Fork:
		obstacle.Reason = "The pull request comes from a fork."
	case f.Head == "" || f.Reviewed != f.Head:
		obstacle.Reason = "The latest commit has not been reviewed."
	case f.Retargeted:
		obstacle.Reason = "The base branch has changed since the review."
	case !f.Clean:
		obstacle.Reason = "The review has open findings."
	case len(f.Unread) > 0:
		obstacle.Reason = "The review did not read the whole change."
	case objection >= 0:
		obstacle.Reason = "`" + votes[objection].Author + "` has requested changes."
	case !f.Green:
		obstacle = Obstacle{"The checks on the latest commit have not passed.", f.Running}
	case f.OwnPull && !slices.ContainsFunc(votes, approves):
		obstacle = Obstacle{"The App wrote this pull request, so a person with write access must approve its latest commit.", true}
	}
	return obstacle.Reason == "", obstacle
}

// standing returns each reviewer's latest decision. As on GitHub, a review
// that only comments leaves the decision before it in force.
func standing(votes []Vote) []Vote {
	latest := map[string]Vote{}
	for _, v := range votes {
		v.State, v.Author = strings.ToUpper(v.State), strings.ToLower(v.Author)
		decides := v.State == approved || v.State == changesRequested || v.State == dismissed
		if decides && !v.At.Before(latest[v.Author].At) {
			latest[v.Author] = v
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b Vote) int { return strings.Compare(a.Author, b.Author) })
}
