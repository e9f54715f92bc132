package task

import (
	"cmp"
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
	repairWish = regexp.MustCompile(`(?i)\b(fix|repair|resolve)\b(\W+\w+){0,3}\W+(builds?|ci|checks?|pipelines?|lint(er)?|tests?)\b|\b(make|get|turn)\b(\W+\w+){0,3}\W+(green|pass(ing)?)\b`)
	// The same for a conflict.
	resolveWish = regexp.MustCompile(`(?i)\b(fix|repair|resolve|solve)\b(\W+\w+){0,3}\W+conflicts?\b`)
)

// BranchName returns the task's nth choice of a branch name, counting from 1.
func (t *Task) BranchName(n int) string {
	name, words := BranchPrefix, cmp.Or(t.Choices.Library, t.Orders[0].Text)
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

// AskedForRepair reports whether anyone asked in so many words for CI to be mended.
func (t *Task) AskedForRepair() bool { return says(t.Orders, repairWish) }

// AskedToResolve reports whether an order that the agent has yet to hear asks
// for conflicts to be resolved.
func (t *Task) AskedToResolve() bool { return says(t.Unheard(), resolveWish) }

func says(orders []Order, wish *regexp.Regexp) bool {
	return slices.ContainsFunc(orders, func(o Order) bool { return wish.MatchString(o.Text) })
}

// AnswersForChecks reports whether failed checks on target's pull request are
// the task's business. On a person's own, they are only on request.
func (t *Task) AnswersForChecks(target *Target) bool { return target.Pull.Own || t.AskedForRepair() }

// MayRepair reports whether the task may push to target's pull request to make
// it mergeable. CI does not start on a conflict, so a wish for green covers that.
func (t *Task) MayRepair(target *Target) bool {
	return target.HasPull() && target.Branch != "" && (t.AnswersForChecks(target) || says(t.Orders, resolveWish))
}
