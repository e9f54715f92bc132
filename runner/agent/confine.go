package agent

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
)

// The scripts that start a CLI, given Codex as $0. Each ends with
// exitUnconfined, and without a model call, if Codex's sandbox cannot start.
// Their empty lines mark the start and the end of the CLI's life.
const (
	runCLI     = `echo; "$@"; code=$?; echo; `
	trySandbox = `"$0" sandbox -- true </dev/null >&2`

	// Left to itself, Codex would go on and tell the model that each command failed.
	// The trial runs while it starts up, and the gate holds its first call meanwhile.
	startCodex = `{ ` + trySandbox + ` && printf ` + confinedMark + ` >&2 || kill -USR1 $$; } & ` + runCLI + `wait; exit $code`
	// A guest cannot run without the sandbox, so the trial only explains a failure.
	startGuest = runCLI + `[ $code = 0 ] || ` + trySandbox + ` || kill -USR1 $$; exit $code`

	confinedMark   = "@confined@"
	exitUnconfined = 128 + 10 // SIGUSR1, which no CLI ends with
)

// confined returns what must come before a CLI's command, so that Codex reads
// only the home's settings.
func confined(job Job, cli cli, script string) []string {
	// Outside its own sandbox Codex runs git, whose settings can name commands. So it
	// gets no repository, and neither the home nor the variables of the model's commands.
	args := []string{"env"}
	for name := range commandEnv(job) {
		args = append(args, "-u", name)
	}
	return append(args, "HOME="+jailHome, "CODEX_HOME="+jailHome, "GIT_DIR=/dev/null", "sh", "-c", script, cli.codex)
}

// gate keeps the end of a jail's standard error, and can hold back its model
// calls until that has shown confinedMark.
type gate struct {
	tail
	open chan struct{}
	seen bool
}

func newGate() *gate { return &gate{open: make(chan struct{})} }

func (g *gate) Write(p []byte) (int, error) {
	if g.seen {
		return g.tail.Write(p)
	}
	before, after, seen := bytes.Cut(slices.Concat(g.tail, p), []byte(confinedMark))
	if g.tail, g.seen = nil, seen; seen {
		close(g.open)
	}
	_, err := g.tail.Write(slices.Concat(before, after))
	return len(p), err
}

// guard makes requests below path wait for the gate. Others are a service's,
// which starts before the trial.
func (g *gate) guard(path string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.IsAbs() && strings.HasPrefix(r.URL.Path, path) {
			select {
			case <-g.open:
			case <-r.Context().Done():
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
