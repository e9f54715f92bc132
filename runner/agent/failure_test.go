package agent_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestFailureKinds(t *testing.T) {
	t.Parallel()
	hello := model.Say("hello")
	for name, tt := range map[string]struct {
		step     model.Step
		arrange  func(*fixture)
		kind     failure.Kind
		says     string
		maxCalls int
	}{
		"wrong key":     {hello, func(f *fixture) { f.key = "sk-another-key" }, failure.Credentials, "OPENAI_API_KEY", 3},
		"no key":        {hello, func(f *fixture) { f.key = "" }, failure.Credentials, "no key", 0},
		"quota":         {model.Fail(429, "insufficient_quota"), nil, failure.Credentials, "quota", 1},
		"rate limit":    {model.Fail(429, "rate_limit_exceeded"), nil, failure.Transient, "rate", 3},
		"server error":  {model.Fail(500, "server_error"), nil, failure.Transient, "complete answer", 3},
		"cut stream":    {model.Cut(), nil, failure.Transient, "complete answer", 3},
		"unknown model": {model.Fail(404, "model_not_found"), nil, failure.Infrastructure, "agent.model", 3},
		"too long":      {model.Fail(400, "context_length_exceeded"), nil, failure.User, "context", 3},
		"loose schema":  {hello, func(f *fixture) { f.job.Schema = []byte(`{"type":"object"}`) }, failure.Infrastructure, "400", 1},
		"broken schema": {hello, func(f *fixture) { f.job.Schema = []byte(`{`) }, failure.Infrastructure, "exit code 1", 0},
		"timeout":       {model.Hold(nil), func(f *fixture) { f.config.Timeout = 300 * time.Millisecond }, failure.Agent, "agent.timeout", 1},
		"no jail":       {hello, func(f *fixture) { f.job.Jail.Dir = "/missing" }, failure.Infrastructure, "sandbox could not start", 0},
		"service": {hello, func(f *fixture) {
			f.job.Jail.Services = []sandbox.Service{{Name: "db", Command: "exit 1", Ready: "false"}}
		}, failure.User, `"db"`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, model.Always(tt.step))
			if tt.arrange != nil {
				tt.arrange(f)
			}
			_, err := f.run(t.Context())
			got, ok := errors.AsType[*failure.Error](err)
			if !ok || got.Kind != tt.kind || !strings.Contains(got.Cause+got.Next, tt.says) {
				t.Errorf("got %#v (%[1]v), want a %s failure that says %q", err, tt.kind, tt.says)
			}
			if calls := len(f.model.Requests()); calls > tt.maxCalls {
				t.Errorf("the model was called %d times, want at most %d", calls, tt.maxCalls)
			}
		})
	}
}

func TestBriefOutageIsRiddenOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Fail(500, "server_error"), model.Cut(), model.Say("hello")))
	if got := f.mustRun().Answer; got != "hello" {
		t.Errorf("got %q, want hello", got)
	}
}

func TestMetersRefusalIsPassedOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Say("hello")))
	f.meter.refusal = errors.New("over budget")
	outcome, err := f.run(t.Context())
	if !errors.Is(err, f.meter.refusal) || err.Error() != "over budget" || len(outcome.Conversation.Data) == 0 {
		t.Errorf("got %v and %d bytes of conversation; want the refusal and a conversation", err, len(outcome.Conversation.Data))
	}
}

func TestNoModelCallWithoutTheInnerSandbox(t *testing.T) {
	everyHarness(t, func(t *testing.T, start func(...model.Step) *fixture) {
		f := start(model.Say("hello"))
		// It is slow to refuse, so that a CLI which did not wait would have made its call.
		refusing := f.write(filepath.Join(f.TempDir(), "bwrap"), "#!/bin/sh\nsleep 1; echo 'bwrap: No permissions to create a new namespace' >&2; exit 1\n")
		f.job.Jail.Mounts = append(f.job.Jail.Mounts, sandbox.Mount{Source: refusing, Target: "/run/moltenhub/codex/codex-resources/bwrap"})
		for _, system := range []string{"/usr/bin/bwrap", "/usr/local/bin/bwrap"} { // Codex prefers these
			if found, _ := filepath.Glob(system); found != nil {
				f.job.Jail.Mounts = append(f.job.Jail.Mounts, sandbox.Mount{Source: refusing, Target: system})
			}
		}
		f.wantFailure(failure.Infrastructure, "sandbox could not start")
		if calls := len(f.model.Requests()); calls > 0 {
			t.Errorf("the model was called %d times", calls)
		}
	})
}
