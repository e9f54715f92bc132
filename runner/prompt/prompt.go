// Package prompt words everything that the agent is told.
//
// A conversation gets standing instructions, then a brief with the context,
// then one prompt for each turn. The wording is in the text directory. What
// other people wrote is reduced to what a reader sees and is always fenced, so
// it cannot pass for an order.
package prompt

import (
	"embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

//go:embed text/*.md
var text embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"code":    markdown.Code,
	"fence":   markdown.Fence,
	"visible": markdown.Visible,
}).ParseFS(text, "text/*.md"))

// render panics on an error, which only a mistake in a template can cause.
func render(name string, data any) string {
	var b strings.Builder
	if err := templates.ExecuteTemplate(&b, name+".md", data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(b.String()) + "\n\n"
}

// Guide is what a repository's maintainers tell every agent.
type Guide struct {
	Path   string // of the checkout
	Commit string // of the default branch
	Text   string // its AGENTS.md; empty for the default one
	Extra  string // from the settings
	// Criteria is its BACKPRESSURE.md: what must hold before work counts as done.
	Criteria string
}

// Instructions returns the standing instructions.
func Instructions(guides []Guide) string { return render("instructions", guides) }

// Style returns what a response mode adds to the standing instructions.
func Style(mode settings.Mode) string {
	if mode == "" || mode == settings.Normal {
		return ""
	}
	return render("mode", mode)
}

// Context is what a conversation needs to know before its first turn.
type Context struct {
	Checkouts []Checkout
	Subjects  []task.Subject
	Comments  []Comment
	Omitted   int // comments
	Earlier   []Earlier
}

// Checkout is a repository as the agent finds it.
type Checkout struct{ Path, Name, Subdir string }

// Comment is something that a person wrote.
type Comment struct {
	Author, Body string
	task.Lines
}

// Earlier is something that the agent said in an earlier task.
type Earlier struct{ Heading, Text string }

// Brief returns the context.
func Brief(c Context) string { return render("brief", c) }

// Order is an order with the review comments that belong to it.
type Order struct {
	task.Order
	Remarks []Comment
}

// Work is a turn that carries out orders.
type Work struct {
	Orders []Order
	// Failures are the checks that fail on the commit in the checkout.
	Failures []checks.Evidence
	// Conflicts are the files that a merge has left unresolved in the checkout.
	Conflicts []string
	// Continues is set when there is earlier work to build on.
	Continues bool
}

// Implement returns the prompt that asks for a change.
func Implement(w Work) string { return render("implement", w) }

// Ask returns the prompt that asks a question.
func Ask(orders []Order) string { return render("ask", orders) }

// Plan returns the prompt that asks for a plan.
func Plan(orders []Order) string { return render("plan", orders) }

// Continue returns a turn's prompt again, for a conversation that was cut off.
// The prompt is repeated because the cut may have come before it was recorded.
func Continue(turn string) string {
	return "You were interrupted. Look at the checkout to see how far you had come, and finish. This was the task:\n\n" + turn
}

// Restate asks for the last message again, in the form that was asked for.
func Restate(fault error) string {
	return fmt.Sprintf("Your last message cannot be used: %v. Do no more work. State your result again as one JSON object that follows the schema.\n", fault)
}

// NoCheckout follows the prompt of an agent in tier 1.
const NoCheckout = `

# There is no checkout

Whatever is said above, you have no files, no git history and no network. Work from the text of this message alone, and say what you could not check.
`
