package agent_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func (f *fixture) transcriptFile() string {
	f.Helper()
	files, _ := filepath.Glob(filepath.Join(f.job.HostIO, "agent/*/sessions/*/*/*/*.jsonl"))
	if len(files) != 1 {
		f.Fatalf("got conversation files %q, want one", files)
	}
	return files[0]
}

func TestResumeInFreshWorkspaces(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(turn model.Turn) []model.Step { return []model.Step{model.Say("reply to " + turn.Prompt)} })
	for _, prompt := range []string{"one", "two", "three"} {
		f.useWorkspace(t.TempDir())
		f.job.Prompt = prompt
		outcome := f.mustRun()
		if id := f.job.Resume.ID; outcome.Answer != "reply to "+prompt || id != "" && outcome.Conversation.ID != id {
			t.Fatalf("got %q in conversation %s, after %s", outcome.Answer, outcome.Conversation.ID, id)
		}
		f.job.Resume = outcome.Conversation
	}
	if got := f.lastRequest().Transcript; !strings.Contains(got, "reply to one") || !strings.Contains(got, "reply to two") {
		t.Error("the model was not reminded of the earlier turns")
	}
}

func TestResumeARunKilledMidway(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := newFixture(t, func(turn model.Turn) []model.Step {
		if turn.Resumed {
			return []model.Step{model.Say("finished " + turn.Prompt)}
		}
		return []model.Step{model.Shell("echo half $((6*7))"), model.Shell("sleep 600"), model.Hold(nil)}
	})
	f.job.OnEvent = func(e agent.Event) {
		if e.Kind == agent.Command && strings.Contains(e.Text, "sleep") {
			cancel()
		}
	}
	killed, err := f.run(ctx)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the run cancelled", err)
	}
	whole, err := os.ReadFile(f.transcriptFile())
	f.check(err)
	f.write(f.transcriptFile(), string(whole)+`{"timestamp":"cut short`)

	f.job.Resume = agent.Conversation{ID: killed.Conversation.ID}
	for _, f.job.Prompt = range []string{"the rest", "the review"} {
		f.mustRun()
	}
	if got := f.lastRequest().Transcript; !strings.Contains(got, "half 42") || !strings.Contains(got, "finished the rest") {
		t.Error("the model was not reminded of the work so far")
	}
}

func TestConversationThatCannotBeContinued(t *testing.T) {
	t.Parallel()
	const id = "01a2d6d0-7a69-7a13-842a-11c3388a28ac"
	const planted = "agent/home/sessions/2025/01/01/rollout-2025-01-01T00-00-00-" + id + ".jsonl"
	zipped := func(data []byte) []byte {
		var out bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
		_, _ = zip.Write(data)
		zip.Close()
		return out.Bytes()
	}
	pipe := func(path string) error { return exec.Command("mkfifo", path).Run() }
	outside := t.TempDir()
	link := func(path string) error { return os.Symlink(outside, path) }
	t.Cleanup(func() {
		if entries, _ := os.ReadDir(outside); len(entries) > 0 {
			t.Errorf("%s was written through a link", entries[0].Name())
		}
	})
	for name, tt := range map[string]struct {
		resume agent.Conversation
		path   string
		plant  func(string) error
	}{
		"unknown":           {resume: agent.Conversation{ID: id}},
		"not an ID":         {resume: agent.Conversation{ID: "--last"}},
		"not compressed":    {resume: agent.Conversation{ID: id, Data: []byte("text")}},
		"not a transcript":  {resume: agent.Conversation{ID: id, Data: zipped([]byte("text\n"))}},
		"too large":         {resume: agent.Conversation{ID: id, Data: zipped(make([]byte, 64<<20+1))}},
		"file is a link":    {agent.Conversation{ID: id}, planted, link},
		"file is a pipe":    {agent.Conversation{ID: id}, planted, pipe},
		"home is a pipe":    {agent.Conversation{ID: id}, "agent/home/sessions", pipe},
		"the top is a link": {agent.Conversation{ID: id}, "agent", link},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, model.Always(model.Say("hello")))
			if path := filepath.Join(f.job.HostIO, tt.path); tt.plant != nil {
				f.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), tt.plant(path)))
			}
			f.job.Resume = tt.resume
			if _, err := f.run(t.Context()); !errors.Is(err, agent.ErrNoConversation) || len(f.model.Requests()) > 0 {
				t.Errorf("got %v after %d model calls, want ErrNoConversation after none", err, len(f.model.Requests()))
			}
		})
	}
}
