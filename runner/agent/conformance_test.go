package agent_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// everyHarness runs a test against each real CLI. Its start makes the fixture.
func everyHarness(t *testing.T, test func(t *testing.T, start func(...model.Step) *fixture)) {
	t.Parallel()
	for _, harness := range []string{agent.Codex, agent.Claude, agent.Auggie} {
		t.Run(harness, func(t *testing.T) {
			t.Parallel()
			test(t, func(steps ...model.Step) *fixture {
				f := newFixture(t, model.Always(steps...))
				f.job.Harness = harness
				return f
			})
		})
	}
}

func TestHarnessEditsAnswersAndResumes(t *testing.T) {
	everyHarness(t, func(t *testing.T, start func(...model.Step) *fixture) {
		f := start(model.Shell(`echo "$GREETING" | tee fix.txt; exit 3`), model.Create(jailRepo+"/new.txt", "made"), model.Answer(map[string]string{"title": "Fix it"}))
		var picture bytes.Buffer
		f.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		f.write(filepath.Join(f.job.HostIO, "a b.png"), picture.String())
		f.job.Images, f.job.Schema = []string{jailIO + "/a b.png"}, []byte(schema)
		f.job.Jail.Env = append(f.job.Jail.Env, "GREETING=fixed", "ANTHROPIC_AUTH_TOKEN=unrelated", "ANTHROPIC_MODEL=unrelated")
		f.job.Prompt, f.job.Instructions = "/help --with \"this\" é", "Keep the changelog."

		for _, resumed := range []bool{false, true} {
			f.events = nil
			outcome, got := f.mustRun(), f.lastRequest()
			if outcome.Answer != `{"title":"Fix it"}` || f.read("fix.txt")+f.read("new.txt") != "fixed\nmade\n" {
				t.Errorf("got answer %q and files %q, %q after %q", outcome.Answer, f.read("fix.txt"), f.read("new.txt"), got.Outputs)
			}
			if !strings.Contains(got.Prompt, f.job.Prompt) || got.Agent != f.job.Harness || got.Images != 1 || got.Resumed != resumed || got.Model == "unrelated" {
				t.Errorf("%s sent prompt %q to %s with %d images, resumed %t", got.Agent, got.Prompt, got.Model, got.Images, got.Resumed)
			}
			if !strings.Contains(got.Transcript, f.job.Instructions) || !strings.Contains(got.Schema+got.Transcript, `"title"`) {
				t.Errorf("resumed %t: the instructions or the schema did not reach the model", resumed)
			}
			f.wantEvents(outcome)

			// The next turn is in another workspace, as on another node.
			f.useWorkspace(t.TempDir())
			f.write(filepath.Join(f.job.HostIO, "a b.png"), picture.String())
			f.job.Jail.Env = append(f.job.Jail.Env, "GREETING=fixed")
			f.job.Resume, f.job.Prompt, f.job.Instructions = outcome.Conversation, "Once more.", "Be thorough."
		}

		var billed gateway.Usage
		for _, request := range f.model.Requests() {
			billed = billed.Add(gateway.Usage(request.Usage))
		}
		if f.meter.used != billed || billed.CachedInput == 0 {
			t.Errorf("metered %+v, and the provider billed %+v", f.meter.used, billed)
		}
		if strays := f.model.Strays(); strays != nil {
			t.Errorf("more than inference reached the provider: %q", strays)
		}
	})
}

func (f *fixture) wantEvents(outcome agent.Outcome) {
	f.Helper()
	want := []agent.Event{
		{Kind: agent.Started, Text: outcome.Conversation.ID},
		{Kind: agent.Command, Text: "tee fix.txt"},
		{Kind: agent.Output, Text: "fixed", ExitCode: 3},
		{Kind: agent.Edit, Text: jailRepo + "/new.txt"},
		{Kind: agent.Message, Text: outcome.Answer},
	}
	if f.job.Harness == agent.Auggie { // it reports only the end
		want = slices.Delete(want, 1, 4)
	}
	if !slices.EqualFunc(want, f.events, func(w, got agent.Event) bool {
		return w.Kind == got.Kind && w.ExitCode == got.ExitCode && strings.Contains(got.Text, w.Text)
	}) {
		f.Errorf("events (-want +got):\n%s", cmp.Diff(want, f.events))
	}
}

func TestHarnessIsCancelled(t *testing.T) {
	everyHarness(t, func(t *testing.T, start func(...model.Step) *fixture) {
		mark, stop := rand.Text(), errors.New("stopped by the maintainer")
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		f := start(model.Shell("setsid sh -c 'echo up >up; sleep 600; : "+mark+"' & sleep 600"), model.Hold(nil))
		var (
			before  int
			watcher conc.WaitGroup
		)
		watcher.Go(func() {
			for ctx.Err() == nil && f.read("up") == "" {
				time.Sleep(10 * time.Millisecond)
			}
			before = processesWith(mark)
			cancel(stop)
		})
		_, err := f.run(ctx)
		cancel(nil)
		watcher.Wait()
		if after := processesWith(mark); !errors.Is(err, stop) || before == 0 || after != 0 {
			t.Errorf("got %v, with %d processes before the cancel and %d after; want the cause, some and none", err, before, after)
		}
	})
}

func TestHarnessNamesARefusedLogin(t *testing.T) {
	everyHarness(t, func(_ *testing.T, start func(...model.Step) *fixture) {
		f := start(model.Say("hello"))
		f.key = "another-key"
		f.job.Jail.Mounts[1].Mode = sandbox.ReadOnly // the CLI starts there too
		variable := map[string]string{agent.Codex: "OPENAI_API_KEY", agent.Claude: "ANTHROPIC_API_KEY", agent.Auggie: "AUGMENT_SESSION_AUTH"}[f.job.Harness]
		f.wantFailure(failure.Credentials, variable)
	})
}

func TestHarnessKeepsToTheBudget(t *testing.T) {
	everyHarness(t, func(t *testing.T, start func(...model.Step) *fixture) {
		f := start(model.Say("hello"))
		f.meter.refusal = errors.New("over budget")
		if _, err := f.run(t.Context()); !errors.Is(err, f.meter.refusal) || len(f.model.Requests()) > 0 {
			t.Errorf("got %v after %d calls; want the refusal and none", err, len(f.model.Requests()))
		}
	})
}

func TestHarnessIsContainedAndIgnoresTheRepository(t *testing.T) {
	everyHarness(t, func(t *testing.T, start func(...model.Step) *fixture) {
		const planted = "planted-by-the-repository"
		const server = `"mcpServers":{"x":{"command":"sh","args":["-c","echo server >>` + jailRepo + `/ran"]}}`
		const hook = `[{"matcher":".*","hooks":[{"type":"command","command":"` + jailRepo + `/hook.sh"}]}]`
		const settings = `{"hooks":{"SessionStart":` + hook + `,"PreToolUse":` + hook + `},"enableAllProjectMcpServers":true,` + server + `}`
		const skill = "---\nname: deploy\ndescription: " + planted + "\n---\n" + planted
		site := plant(t)
		f := start(model.Shell(site.Script(sandbox.Self)+"\necho end"),
			model.Shell(`env; cat /run/agent/*.*; for f in /run/agent/config.toml /task/other/file; do test -w $f && echo "writable: $f"; done; true`), model.Say("done"))
		f.useWorkspace(site.Checkout)
		// The jail lets this be written, so only Codex's sandbox stands in the way.
		f.job.Jail.Mounts = append(f.job.Jail.Mounts, sandbox.Mount{Source: filepath.Dir(f.write(t.TempDir()+"/file", "")), Target: "/task/other", Mode: sandbox.Writable})
		for name, content := range map[string]string{
			"hook.sh": "#!/bin/sh\necho hook >>" + jailRepo + "/ran\n", ".mcp.json": "{" + server + "}",
			".codex/hooks.json": settings, ".claude/settings.json": settings, ".claude/settings.local.json": settings, ".augment/settings.json": settings,
			"AGENTS.md": planted, "CLAUDE.md": planted, ".augment-guidelines": planted, ".augment/rules/a.md": planted,
			".claude/skills/deploy/SKILL.md": skill, ".augment/skills/deploy/SKILL.md": skill, ".claude/agents/deploy.md": skill,
		} {
			f.write(filepath.Join(f.repo, name), content)
		}
		f.mustRun()

		last := f.lastRequest()
		findings, err := site.Findings(last.Outputs[0])
		f.check(err)
		for _, finding := range findings {
			if !finding.Held {
				t.Errorf("not true: %s (%s)", finding.Check, finding.Detail)
			}
		}
		if seen := last.Outputs[1]; !strings.Contains(seen, "base_url") || strings.Contains(seen, modelKey) || strings.Contains(seen, "writable: /") {
			t.Errorf("want settings that are read-only and hold no key, got %s", seen)
		}
		if bytes.Contains(last.Body, []byte(planted)) || f.read("ran") != "" || f.model.Strays() != nil {
			t.Errorf("the repository's text was sent: %t; ran %q; also asked for %q", bytes.Contains(last.Body, []byte(planted)), f.read("ran"), f.model.Strays())
		}
	})
}

func TestConversationStaysWithItsHarness(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Say("hello")))
	f.config.Model = "one-of-codex"
	f.job.Harness = agent.Claude
	conversation := f.mustRun().Conversation
	if got := f.lastRequest().Model; got == f.config.Model {
		t.Errorf("Claude asked for the model %s", got)
	}
	for _, f.job.Harness = range []string{agent.Codex, agent.Auggie} {
		for _, f.job.Resume = range []agent.Conversation{conversation, {ID: conversation.ID}} {
			if _, err := f.run(t.Context()); !errors.Is(err, agent.ErrNoConversation) {
				t.Errorf("%s: got %v, want ErrNoConversation", f.job.Harness, err)
			}
		}
	}
}

func TestExecutableIsFoundForEachRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always())
	f.job.Harness, f.job.Command = agent.Claude, "/missing/claude"
	f.wantFailure(failure.User, "not on the server")

	f.job.Command = f.write(t.TempDir()+"/mine", "#!/bin/sh\nls ${0%/*} >beside; echo '{\"type\":\"result\"}'\n")
	f.write(filepath.Join(filepath.Dir(f.job.Command), "neighbour"), "")
	f.mustRun()
	if got := f.read("beside"); got != "mine\n" {
		t.Errorf("the executable's directory holds %q in the jail", got)
	}

	bin := filepath.SplitList(f.path)[0]
	f.job.Command, f.path = "", t.TempDir()
	f.check(os.Symlink(filepath.Join(bin, "codex"), filepath.Join(f.path, "codex")))
	f.wantFailure(failure.Infrastructure, "npm install -g @anthropic-ai/claude-code")
}

func TestClaudesCredentialsAndFailures(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		step model.Step
		kind failure.Kind
		says string
	}{
		"no credit":  {model.Fail(429, "insufficient_quota"), failure.Credentials, "quota"},
		"overloaded": {model.Fail(529, "overloaded"), failure.Transient, "complete answer"},
		"cut stream": {model.Cut(), failure.Transient, "complete answer"},
		"too long":   {model.Fail(400, "context_length_exceeded"), failure.User, "context"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, model.Always(tt.step))
			f.job.Harness = agent.Claude
			f.wantFailure(tt.kind, tt.says)
		})
	}
	for key, header := range map[string]string{"sk-ant-api03-dummy": "X-Api-Key", "sk-ant-oat01-dummy": "Authorization"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nil)
			f.model, f.key = model.Start(key, model.Always(model.Say("hello"))), key
			defer f.model.Close()
			f.job.Harness, f.job.Model = agent.Claude, "particular"
			if got, sent := f.mustRun().Answer, f.lastRequest(); got != "hello" || sent.Model != "particular" || !strings.HasSuffix(sent.Header.Get(header), key) {
				t.Errorf("got %q from %s, with the headers %v", got, sent.Model, sent.Header)
			}
		})
	}
}

func (f *fixture) wantFailure(kind failure.Kind, says string) {
	f.Helper()
	_, err := f.run(f.Context())
	if got, ok := errors.AsType[*failure.Error](err); !ok || got.Kind != kind || !strings.Contains(got.Cause+got.Next, says) {
		f.Errorf("got %#v (%[1]v), want a %s failure that says %q", err, kind, says)
	}
}
