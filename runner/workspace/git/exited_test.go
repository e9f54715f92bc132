package git

import "testing"

func TestOnlyACommandsOwnStatusIsAnAnswer(t *testing.T) {
	for err, want := range map[error]bool{
		Classify(&Error{Verb: "merge-base", ExitCode: 1}):                                           true,
		Classify(&Error{Verb: "merge-base", ExitCode: 1, Stderr: "error: object file 0a is empty"}): false,
		Classify(&Error{Verb: "merge-base", ExitCode: 1, Stderr: "No space left on device"}):        false,
		Refused("fetch", "HTTP 500: Internal Server Error", "token"):                                false,
	} {
		if got := Exited(err, 1); got != want {
			t.Errorf("Exited(%v, 1) = %t", err, got)
		}
	}
}
