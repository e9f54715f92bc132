package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const (
	maxFindingPart = 4 << 10
	maxReplacement = 16 << 10
	// maxStrays is the room in a review's body for findings that have no anchor.
	maxStrays = 28 << 10
)

// Review is a review that is about to be posted.
type Review struct {
	task.Passes
	// Fresh are the open findings that no other review shows. Strays are those
	// of them that cannot be inline comments.
	Fresh, Strays []review.Entry
	// Head is the pull request's newest commit.
	Head string
}

// ReviewBody returns the summary of a review, and then the findings that have no
// other place. Each of those is at least named, however many there are.
func ReviewBody(r Review) string {
	summary, named := reviewSummary(r, review.MaxPosted), len(straysText(r.Strays, 0))
	if len(summary)+named+min(maxStrays, len(r.Strays)*maxFindingPart) > maxPost {
		summary = reviewSummary(r, maxListed)
	}
	const dressing = 40 // the label and the fence of one finding
	room := min(maxStrays, maxPost-len(summary)-named-dressing*len(r.Strays))
	return paragraphs(summary, straysText(r.Strays, room))
}

func reviewSummary(r Review, mostFresh int) string {
	p := r.Passes
	isFresh := func(e review.Entry) bool {
		return slices.ContainsFunc(r.Fresh, func(n review.Entry) bool { return n.ID == e.ID })
	}
	var moved, dismissal string
	if r.Head != p.Reviewed {
		moved = fmt.Sprintf("This is a review of %s. The pull request has since moved on to %s, which was not read.", short(p.Reviewed), short(r.Head))
	}
	if len(p.Open) > 0 {
		dismissal = "To dismiss a finding, resolve its thread or comment " + code("/agent review dismiss "+p.Open[0].ID) + "."
	}
	return paragraphs(
		"**Review: "+reviewVerdict(p)+".** "+markdown.Inert(p.Answer.Summary, maxFindingPart),
		moved,
		question(p),
		section("What is good", p.Answer.Good, 3, line),
		section("What must change", r.Fresh, mostFresh, findingLine),
		section("Still open", slices.DeleteFunc(slices.Clone(p.Open), isFresh), maxListed, findingLine),
		section("What was not read", p.Answer.Unread, 2*maxListed, code),
		small(fmt.Sprintf("Pass %d of at most %d", p.Done, p.Limit), fixed(p),
			cmp.Or(p.Stopped, "The findings are repaired and checked before the next pass."), dismissal),
	)
}

func reviewVerdict(p task.Passes) string {
	switch {
	case len(p.Open) > 0:
		return count(len(p.Open), "finding")
	case len(p.Answer.Unread) > 0:
		return "no findings in what was read"
	}
	return "no findings"
}

func fixed(p task.Passes) string {
	if p.Fixed == 0 {
		return ""
	}
	return count(p.Fixed, "finding") + " fixed"
}

func findingLine(e review.Entry) string {
	return join(" ", fmt.Sprintf("%s (%s)", e.ID, e.Severity), where(e.Finding), line(e.Title))
}

func where(f review.Finding) string {
	switch {
	case f.Path == "":
		return ""
	case f.Line == 0:
		return code(f.Path)
	case f.StartLine != 0:
		return code(fmt.Sprintf("%s:%d-%d", f.Path, f.StartLine, f.Line))
	}
	return code(fmt.Sprintf("%s:%d", f.Path, f.Line))
}

// InlineFinding returns the comment on a finding's lines.
func InlineFinding(f review.Finding) string {
	return paragraphs(findingText(f, "", maxFindingPart), replacement("suggestion", f.Replacement, maxReplacement))
}

func straysText(strays []review.Entry, total int) string {
	if len(strays) == 0 {
		return ""
	}
	parts, room := []string{"**Findings that have no place in the diff**"}, min(total/len(strays)/3, maxFindingPart)
	for _, e := range strays {
		parts = append(parts, findingText(e.Finding, where(e.Finding), room), replacement("", e.Replacement, room))
	}
	return paragraphs(parts...)
}

func findingText(f review.Finding, place string, room int) string {
	evidence := markdown.Inert(f.Evidence, room)
	if evidence != "" {
		evidence = paragraphs("*Evidence:*", evidence)
	}
	return paragraphs(
		join(" ", fmt.Sprintf("**%s (%s)**", f.ID, f.Severity), place, line(f.Title)),
		markdown.Inert(f.Problem, room),
		evidence,
	)
}

// replacement fences code. Cut short it would be wrong, so a long one is left out.
func replacement(lang, text string, room int) string {
	if text == "" || len(text) > room {
		return ""
	}
	return markdown.Fence(lang, strings.TrimSuffix(text, "\n"))
}

// question puts a reversal to a person.
func question(p task.Passes) string {
	if p.Reversal == nil {
		return ""
	}
	other := "leave the code as it is now"
	if undoes := p.Reversal.Undoes; undoes.ID != "" {
		other = "keep the repair of " + findingLine(undoes)
	}
	return paragraphs("**Which should it be?** Reply with `/agent` and your choice.", "1. Repair "+findingLine(p.Reversal.Wants)+"\n2. Or "+other)
}
