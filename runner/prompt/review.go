package prompt

import (
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Pass is one pass of a review.
type Pass struct {
	Number          int
	Angle           string
	Focus           string
	Head, MergeBase string
	Checks          string
	// Description and Discussion are the pull request's, where the brief is about its issue.
	Description string
	Discussion  []Comment
	// Orders are what the App was told to do, if the pull request is its own work.
	Orders []task.Order
	// Since is the commit that was last reviewed, if it is an earlier one, and
	// Changed are the files whose part in the change differs from then.
	Since   string
	Changed []string
	Open    []review.Entry
	Settled []review.Entry
	// Diff is as much of the change as fits; Omitted names the other files,
	// except those that an earlier pass has read.
	Diff    string
	Omitted []string
}

// Review returns the prompt of a review pass.
func Review(p Pass) string { return render("review", p) }
