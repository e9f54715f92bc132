package prompt

import "github.com/moltenhub-app/moltenhub/runner/review"

// Pass is one pass of a review.
type Pass struct {
	Number          int
	Angle           string
	Focus           string
	Head, MergeBase string
	Checks          string
	// Description is the pull request's, where the brief is about its issue.
	Description string
	// Since is the commit that was last reviewed, if it is an earlier one, and
	// Changed are the pull request's files that differ from it.
	Since   string
	Changed []string
	Open    []review.Entry
	Settled []review.Entry
	// Diff is as much of the change as fits; Omitted names the other files.
	Diff    string
	Omitted []string
}

// Review returns the prompt of a review pass.
func Review(p Pass) string { return render("review", p) }

// FixFindings returns the prompt that asks for a review's findings to be mended.
func FixFindings(findings []review.Entry) string { return render("findings", findings) }
