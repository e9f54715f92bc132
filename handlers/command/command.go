// Package command is the grammar of /agent comments.
//
// A command starts a line of ordinary text, in any letter case, and takes the
// rest of the comment. One table gives both the verbs that [Parse] knows and
// [HelpText].
package command

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// Prefix starts every command.
const Prefix = "/agent"

// Verb is what a command asks for.
type Verb string

// The verbs. Change is never written: it is any text that starts with no other.
const (
	Change Verb = "change"
	Review Verb = "review"
	Plan   Verb = "plan"
	Ask    Verb = "ask"
	Task   Verb = "task"
	Stop   Verb = "stop"
	Retry  Verb = "retry"
	Status Verb = "status"
	Help   Verb = "help"

	// Release counts only before a commit or nothing, since "release the lock" is an instruction.
	Release Verb = "release"
)

// Command is a parsed command.
type Command struct {
	Verb Verb
	// Text is the rest of the comment, after the verb and the level.
	Text string
	// Level is the review level, if one was named.
	Level settings.Level
}

// form is one way to write a command. A verb without arguments counts only when
// it stands alone, since "stop logging passwords" is an instruction.
type form struct {
	verb      Verb
	arguments string // <required> or [optional]
	effect    string
}

var forms = []form{
	{Change, "<instruction>", "On an issue, open a pull request. On a pull request or a review thread, push to its branch."},
	{Review, "[low|medium|high] [focus]", "Review this pull request."},
	{Review, "dismiss MH1", "Dismiss the finding MH1, and review again."},
	{Plan, "[text]", "Propose a plan, and change nothing."},
	{Ask, "<question>", "Answer in a comment, and change nothing."},
	{Task, "<name> [text]", "Run a library task."},
	{Release, "<commit>", "Let CI run on a commit that is held."},
	{Stop, "", "Stop the work here."},
	{Retry, "", "Try the latest task here again."},
	{Status, "", "Show how the tasks here stand."},
	{Help, "", "Show this list."},
}

var start = regexp.MustCompile(`^(?i:` + Prefix + `)(?:[\s\pZ]|$)`)

var release = regexp.MustCompile("(?i)^release(?:[\\s\\pZ:]+`?([0-9a-f]{7,40})`?)?[.!]*$")

// Mentioned reports whether a comment could hold a command. It costs far less
// than [Parse].
func Mentioned(comment string) bool {
	return strings.Contains(strings.ToLower(comment), Prefix)
}

// Parse returns the first command in a comment's Markdown.
func Parse(comment string) (Command, bool) {
	line, found := markdown.FromLine(comment, start)
	if !found {
		return Command{}, false
	}
	text := strings.TrimSpace(line[len(Prefix):])
	shown := markdown.Visible(text)
	if shown == "" {
		return Command{Verb: Help}, true
	}
	word, rest := CutWord(text)
	for _, f := range forms {
		switch {
		case f.verb == Release:
			if match := release.FindStringSubmatch(shown); match != nil {
				return Command{Verb: Release, Text: match[1]}, true
			}
		case f.arguments == "" && strings.EqualFold(strings.TrimRight(shown, ".!?"), string(f.verb)):
			return Command{Verb: f.verb}, true
		case f.arguments != "" && f.verb != Change && strings.EqualFold(word, string(f.verb)):
			return withLevel(Command{Verb: f.verb, Text: rest}), true
		}
	}
	return Command{Verb: Change, Text: text}, true
}

func withLevel(c Command) Command {
	word, focus := CutWord(c.Text)
	if level, err := settings.ParseLevel(word); c.Verb == Review && err == nil && level.Passes() > 0 {
		c.Level, c.Text = level, focus
	}
	return c
}

// CutWord splits text after its first word, and drops the punctuation that a
// person may have put after that word.
func CutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		end = len(text)
	}
	return strings.TrimRight(text[:end], ":,.!?"), strings.TrimSpace(text[end:])
}

// Lacks returns how the command is written, if a required part is missing.
func (c Command) Lacks() (usage string, lacks bool) {
	for _, f := range forms {
		if f.verb == c.Verb && c.Text == "" && strings.HasPrefix(f.arguments, "<") {
			return f.usage(), true
		}
	}
	return "", false
}

func (f form) usage() string {
	if f.verb == Change {
		return Prefix + " " + f.arguments
	}
	return strings.TrimSpace(fmt.Sprint(Prefix, " ", f.verb, " ", f.arguments))
}

// HelpText returns the reply to a Help command.
func HelpText() string {
	var help strings.Builder
	help.WriteString("| Comment | Effect |\n|---|---|\n")
	for _, f := range forms {
		fmt.Fprintf(&help, "| %s | %s |\n", markdown.Code(strings.ReplaceAll(f.usage(), "|", `\|`)), f.effect)
	}
	help.WriteString("\nA command starts a line of a new comment and takes the rest of it. Only people with write access can give one.")
	return help.String()
}
