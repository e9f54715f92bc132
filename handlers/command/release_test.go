package command_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/handlers/command"
)

func TestReleaseNeedsACommitOrNothing(t *testing.T) {
	t.Parallel()
	for comment, want := range map[string]command.Command{
		"/agent release 0a1b2c3d4e5f":      {Verb: command.Release, Text: "0a1b2c3d4e5f"},
		"/Agent RELEASE `0A1B2C3`.\r\n":    {Verb: command.Release, Text: "0A1B2C3"},
		"/agent release":                   {Verb: command.Release},
		"/agent release the lock on error": {Verb: command.Change, Text: "release the lock on error"},
		"/agent release 2":                 {Verb: command.Change, Text: "release 2"},
	} {
		if got, _ := command.Parse(comment); got != want {
			t.Errorf("%q: got %+v, want %+v", comment, got, want)
		}
	}
}
