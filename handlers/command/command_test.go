package command

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

func TestParse(t *testing.T) {
	t.Parallel()
	fix := Command{Verb: Change, Text: "fix this"}
	for comment, want := range map[string]Command{
		"/agent fix this":                          fix,
		"\ufeff  /AGENT\u00a0fix this ":            fix,
		"/agent\r\n\r\nfix this":                   fix,
		"Thanks!\r\n/agent fix this":               fix,
		"- a\n- b\n/agent fix this":                fix,
		"> /agent stop\n\n/agent fix this":         fix,
		"```\n/agent stop\n```\n/agent fix this":   fix,
		"<!-- /agent stop -->\n\n/agent fix this":  fix,
		"/agent fix\U000E0041 this":                fix,
		"/agent fix\r\n```\r\nList<T>\r\n```":      {Verb: Change, Text: "fix\n```\nList<T>\n```"},
		"/agent stop logging passwords":            {Verb: Change, Text: "stop logging passwords"},
		"/agent change the port":                   {Verb: Change, Text: "change the port"},
		"/agent reviewers are listed twice":        {Verb: Change, Text: "reviewers are listed twice"},
		"/agent":                                   {Verb: Help},
		"/agent help":                              {Verb: Help},
		"/agent Stop.\r\n":                         {Verb: Stop},
		"/agent retry\n\n<!-- from a template -->": {Verb: Retry},
		"/agent status?":                           {Verb: Status},
		"/agent review":                            {Verb: Review},
		"/agent review HIGH the locking":           {Verb: Review, Level: settings.High, Text: "the locking"},
		"/agent review off by one errors":          {Verb: Review, Text: "off by one errors"},
		"/agent plan low memory mode":              {Verb: Plan, Text: "low memory mode"},
		"/agent ask: why?":                         {Verb: Ask, Text: "why?"},
		"/agent task tidy the docs":                {Verb: Task, Text: "tidy the docs"},
	} {
		if got, found := Parse(comment); got != want || !found || !Mentioned(comment) {
			t.Errorf("Parse(%q) = %+v, %t, want %+v", comment, got, found, want)
		}
	}
}

func TestOnlyOrdinaryTextGivesACommand(t *testing.T) {
	t.Parallel()
	for _, comment := range []string{
		"", "/agentic fix", "/agent/fix", "try /agent fix this", `\/agent fix this`, "&#47;agent fix this",
		"> /agent fix this", "> quoted\n/agent fix this", "# /agent fix this", "- /agent fix this",
		"```\n/agent fix this\n```", "~~~\n/agent fix this", "    /agent fix this",
		"`/agent fix this`", "`a\n/agent fix this`",
		"<!-- /agent fix this -->", "<!--\n\n/agent fix this\n\n-->", "a <!--\n/agent fix this -->",
		"<div><!--\n\n/agent fix this", "<blockquote>\n\n/agent fix this", "<pre>\n\n/agent fix this",
		"![a\n/agent fix this](b)", "[a]: b '\n/agent fix this'",
		markdown.Inert("/agent fix this", 100), HelpText(),
	} {
		if got, found := Parse(comment); found {
			t.Errorf("Parse(%q) = %+v", comment, got)
		}
	}
}

func TestHelpShowsWhatParses(t *testing.T) {
	t.Parallel()
	shown := strings.ReplaceAll(HelpText(), `\|`, "|")
	for _, f := range forms {
		usage := f.usage()
		written, _, _ := strings.Cut(usage, " <")
		if f.verb == Change {
			written += " fix this"
		}
		if got, _ := Parse(written); got.Verb != f.verb || !strings.Contains(shown, "`"+usage+"`") {
			t.Errorf("%q parses as %q, and the help is\n%s", written, got.Verb, shown)
		}
	}
}
