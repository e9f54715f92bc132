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

	Reviewed string   // the commit of the App's last completed pass
	Clean    bool     // that pass's verdict was clean, and the ledger has nothing open
	Unread   []string // what it did not read

	Green bool   // Head has checks, and they passed
	Votes []Vote // every review on the pull request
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

// MayMerge decides whether the App may merge f.Head, and if not, says why in a
// public sentence. Branch protection is GitHub's to enforce.
func MayMerge(f MergeFacts) (ok bool, reason string) {
	votes := standing(f.Votes)
	objects := func(v Vote) bool { return v.State == changesRequested }
	approves := func(v Vote) bool { return v.State == approved && v.Commit == f.Head && v.Writer && !v.Bot }
	switch {
	case !f.Enabled:
		return false, "This repository has not turned on `review.auto_merge`."
	case !f.Permitted:
		return false, "The server's operator has not permitted auto-merge (`ceilings.auto_merge`)."
	case !f.Open:
		return false, "The pull request is no longer open."
	case f.Draft:
		return false, "The pull request is a draft."
	case f.Fork:
		return false, "The pull request comes from a fork."
	case f.Head == "" || f.Reviewed != f.Head:
		return false, "The latest commit has not been reviewed."
	case !f.Clean:
		return false, "The review has open findings."
	case len(f.Unread) > 0:
		return false, "The review did not read the whole change."
	case !f.Green:
		return false, "The checks on the latest commit have not passed."
	case slices.ContainsFunc(votes, objects):
		return false, "A reviewer has requested changes."
	case f.OwnPull && !slices.ContainsFunc(votes, approves):
		return false, "The App wrote this pull request, so a person with write access must approve its latest commit."
	}
	return true, ""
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
	return slices.Collect(maps.Values(latest))
}
