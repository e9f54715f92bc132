package command_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/handlers/command"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"/agent", "/AGENT review high the tests", "> /agent stop\n\n/agent ask why?", "```\n/agent x\n```", "\ufeff/agent task `a`, b\r\n", "/agent release abc1234"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		got, found := command.Parse(comment)
		if found && (got.Verb == "" || !command.Mentioned(comment)) {
			t.Errorf("Parse(%q) = %+v, which has no verb or would be screened out", comment, got)
		}
		quoted := "> " + strings.NewReplacer("\r\n", "\n> ", "\n", "\n> ", "\r", "\n> ").Replace(comment)
		if got, found := command.Parse(quoted); found {
			t.Errorf("the quotation %q gives the command %+v", quoted, got)
		}
	})
}
