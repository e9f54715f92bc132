package task

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// BranchPrefix starts the name of every branch that a task makes.
const BranchPrefix = "moltenhub-"

const maxSlug = 40

var (
	accents  = regexp.MustCompile(`\p{Mn}`)
	nonWords = regexp.MustCompile(`[^a-z0-9]+`)
	// A verb of mending close before a word for CI, or a wish for green.
	repairWish = regexp.MustCompile(`(?i)\b(fix|repair|resolve)\b(\W+\w+){0,3}\W+(builds?|ci|conflicts?|checks?|pipelines?|lint(er)?|tests?)\b|\b(make|get|turn)\b(\W+\w+){0,3}\W+(green|pass(ing)?)\b`)
)

// BranchName returns the task's nth choice of a branch name, counting from 1.
func (t *Task) BranchName(n int) string {
	name, words := BranchPrefix, t.Orders[0].Text
	if issue := t.Primary().Issue; issue != 0 {
		name, words = name+strconv.Itoa(issue)+"-", t.Subject.Title
	}
	name += Slug(words)
	if n > 1 {
		name += "-" + strconv.Itoa(n)
	}
	return name
}

// Slug reduces words to a short name of lower-case letters, digits and hyphens.
func Slug(words string) string {
	plain := accents.ReplaceAllString(norm.NFD.String(strings.ToLower(words)), "")
	s := strings.Trim(nonWords.ReplaceAllString(plain, "-"), "-")
	if s == "" {
		return "task"
	}
	return strings.TrimRight(s[:min(len(s), maxSlug)], "-")
}

// AskedForRepair reports whether anyone asked in so many words for CI or a
// conflict to be mended, which is what allows repairs on a person's own pull request.
func (t *Task) AskedForRepair() bool {
	return slices.ContainsFunc(t.Orders, func(o Order) bool { return repairWish.MatchString(o.Text) })
}

// MayRepair reports whether the task may spend on making target's pull request
// green and mergeable.
func (t *Task) MayRepair(target *Target) bool {
	return target.HasPull() && target.Branch != "" && (target.Pull.Own || t.AskedForRepair())
}
