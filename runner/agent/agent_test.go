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

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

const schema = `{"type":"object","properties":{"title":{"type":"string"}},"required":["title"],"additionalProperties":false}`

func TestEditsAndAnswers(t *testing.T) {
	t.Parallel()
	bothTools(t, func(t *testing.T, tool func(string) model.Step) {
		f := newFixture(t, model.Always(
			tool("echo fixed | tee fix.txt; exit 3"),
			tool("apply_patch <<'END'\n*** Begin Patch\n*** Add File: new.txt\n+patched\n*** End Patch\nEND"),
			model.Answer(map[string]string{"title": "Fix it"}),
		))
		f.job.Schema = []byte(schema)
		outcome := f.mustRun()

		if got := f.read("fix.txt") + f.read("new.txt"); got != "fixed\npatched\n" {
			t.Errorf("the files hold %q", got)
		}
		want := []agent.Event{
			{Kind: agent.Started, Text: outcome.Conversation.ID},
			{Kind: agent.Command, Text: "/bin/bash -c 'echo fixed | tee fix.txt; exit 3'"},
			{Kind: agent.Output, Text: "fixed\n", ExitCode: 3},
			{Kind: agent.Edit, Text: jailRepo + "/new.txt"},
			{Kind: agent.Message, Text: `{"title":"Fix it"}`},
		}
		if diff := cmp.Diff(want, f.events); diff != "" {
			t.Errorf("events (-want +got):\n%s", diff)
		}
		if outcome.Answer != `{"title":"Fix it"}` || !strings.Contains(f.lastRequest().Schema, `"title"`) {
			t.Errorf("got answer %q for schema %q", outcome.Answer, f.lastRequest().Schema)
		}
	})
}

func TestJobReachesTheModelAndItsCommands(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Shell(`printf %s "$API_TOKEN $HOME" >env.txt; go version >go.txt`), model.Say("done")))
	var picture bytes.Buffer
	f.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	f.write(filepath.Join(f.job.HostIO, "a b.png"), picture.String())
	const awkward = "\"quoted\" \\ é 🙂\n[x]\x7f"
	f.config.Model, f.job.Model = "general", "particular"
	f.job.Prompt, f.job.Instructions = "--help "+awkward, strings.Repeat("Be brief. ", 5000)+awkward
	f.job.Images = []string{jailIO + "/a b.png"}
	f.job.Jail.Env = append(f.job.Jail.Env, "API_TOKEN="+awkward, "CODEX_HOME=/missing", "HTTP_PROXY=http://127.0.0.1:1")

	for _, resumed := range []bool{false, true} {
		f.job.Resume = f.mustRun().Conversation
		got := f.lastRequest()
		if !strings.HasSuffix(got.Prompt, f.job.Prompt) || got.Model != "particular" || got.Images != 1 || got.Resumed != resumed {
			t.Errorf("got prompt %q, model %q, %d images, resumed %t", got.Prompt, got.Model, got.Images, got.Resumed)
		}
		if !strings.Contains(got.Transcript, f.job.Instructions) {
			t.Errorf("resumed %t: the instructions did not reach the model", resumed)
		}
		f.job.Instructions = "Be thorough."
	}
	if f.read("env.txt") != awkward+" "+jailIO || !strings.HasPrefix(f.read("go.txt"), "go version") {
		t.Errorf("the command saw %q and %q", f.read("env.txt"), f.read("go.txt"))
	}
}

func TestOnlyNamedPlacesAreWritable(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		dir      string
		writable []string
		mode     sandbox.MountMode
		want     string
	}{
		"read-only checkout":  {jailRepo, nil, sandbox.ReadOnly, ""},
		"subdirectory":        {jailRepo + "/a", nil, sandbox.Writable, "a"},
		"and another":         {jailRepo + "/a", []string{jailRepo + "/b"}, sandbox.Writable, "ab"},
		"above the checkouts": {"/task", []string{jailRepo}, sandbox.Writable, "abc"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, model.Always(model.Shell("for d in a b c; do printf $d >"+jailRepo+"/$d/file; done; echo tried $d"), model.Say("done")))
			for _, dir := range []string{"a", "b", "c"} {
				f.write(filepath.Join(f.repo, dir, "file"), "")
			}
			f.job.Jail.Dir, f.job.Writable, f.job.Jail.Mounts[1].Mode = tt.dir, tt.writable, tt.mode
			f.mustRun()
			if got := f.read("a/file") + f.read("b/file") + f.read("c/file"); got != tt.want || !strings.Contains(f.lastRequest().Outputs[0], "tried c") {
				t.Errorf("wrote %q, want %q; %q", got, tt.want, f.lastRequest().Outputs)
			}
		})
	}
}

func TestLongOutputIsCut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Shell(`head -c 20000000 /dev/zero | tr '\0' x; echo end`), model.Say("done")))
	outcome := f.mustRun()
	i := slices.IndexFunc(f.events, func(e agent.Event) bool { return e.Kind == agent.Output })
	if i < 0 || len(f.events[i].Text) > 16<<10 || !strings.HasSuffix(f.events[i].Text, "xend\n") || outcome.Answer != "done" {
		t.Errorf("got answer %q and events %.100v", outcome.Answer, f.events)
	}
}

func TestOverlongMessageIsNoAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Say(strings.Repeat("x", 9<<20))))
	if outcome := f.mustRun(); outcome.Answer != "" {
		t.Errorf("got an answer of %d bytes", len(outcome.Answer))
	}
}

func TestCancelLeavesNoProcess(t *testing.T) {
	t.Parallel()
	mark := rand.Text()
	stop := errors.New("stopped by the maintainer")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	f := newFixture(t, model.Always(model.Shell("setsid sh -c 'sleep 600; : "+mark+"' & sleep 600"), model.Hold(nil)))
	var before int
	f.job.OnEvent = func(e agent.Event) {
		if e.Kind == agent.Command {
			before = processesWith(mark)
			cancel(stop)
		}
	}
	outcome, err := f.run(ctx)
	if !errors.Is(err, stop) || len(outcome.Conversation.Data) == 0 {
		t.Errorf("got %v and %d bytes of conversation; want the cause and a conversation", err, len(outcome.Conversation.Data))
	}
	if after := processesWith(mark); before == 0 || after != 0 {
		t.Errorf("%d processes before the cancel and %d after; want some and none", before, after)
	}
}

func processesWith(argument string) (count int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if args, _ := os.ReadFile(file); bytes.Contains(args, []byte(argument)) {
			count++
		}
	}
	return count
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for key, config := range map[string]agent.Config{"agent.harness": {Harness: "other"}, "agent.timeout": {Timeout: -1}} {
		if _, err := agent.New(config, nil); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("got %v, want an error that names %s", err, key)
		}
	}
}

func TestToolsThatNeedAPersonAreNotOffered(t *testing.T) {
	t.Parallel()
	f := newFixture(t, model.Always(model.Say("done")))
	f.mustRun()
	body := string(f.lastRequest().Body)
	for tool, want := range map[string]bool{`"name":"exec"`: true, `"name":"spawn_agent"`: false, `"name":"request_user_input_async"`: false} {
		if strings.Contains(body, tool) != want {
			t.Errorf("%s is offered: %t, want %t", tool, !want, want)
		}
	}
}
