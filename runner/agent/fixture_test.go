package agent_test

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

const (
	modelKey = "sk-scripted-model-key"
	jailRepo = "/task/repo"
	jailIO   = "/task/io"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

// fixture is a task's workspace, with the real CLI, jail and gateway in front of
// a scripted model.
type fixture struct {
	*testing.T
	model  *model.Server
	repo   string
	config agent.Config
	key    string
	path   string // the server's PATH
	meter  meter
	job    agent.Job
	events []agent.Event
}

type meter struct {
	refusal error
	mu      sync.Mutex
	used    gateway.Usage
}

func (m *meter) Admit(context.Context) error { return m.refusal }

func (m *meter) Record(_ context.Context, _ string, u gateway.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used = m.used.Add(u)
}

func newFixture(t *testing.T, script model.Script) *fixture {
	t.Helper()
	f := &fixture{T: t, model: model.Start(modelKey, script), key: modelKey, config: agent.Config{Timeout: 2 * time.Minute}}
	t.Cleanup(f.model.Close)
	bin, err := tools.AgentBin()
	f.check(err)
	f.path = bin + ":" + os.Getenv("PATH")
	f.job.Prompt = "Fix it."
	f.job.OnEvent = func(e agent.Event) { f.events = append(f.events, e) }
	f.useWorkspace(t.TempDir())
	return f
}

// useWorkspace makes repo the checkout, with a new scratch directory.
func (f *fixture) useWorkspace(repo string) {
	f.Helper()
	if out, err := exec.Command("git", "init", "--quiet", repo).CombinedOutput(); err != nil {
		f.Fatalf("git init: %v: %s", err, out)
	}
	f.repo, f.job.HostIO, f.job.JailIO = repo, f.TempDir(), jailIO
	f.job.Jail = sandbox.Spec{
		Dir: jailRepo,
		Env: []string{"HOME=" + jailIO},
		Mounts: []sandbox.Mount{
			{Source: f.job.HostIO, Target: jailIO, Mode: sandbox.Writable},
			{Source: repo, Target: jailRepo, Mode: sandbox.Writable},
			{Source: filepath.Join(repo, ".git"), Target: jailRepo + "/.git"},
		},
	}
}

func (f *fixture) run(ctx context.Context) (agent.Outcome, error) {
	f.Helper()
	box, err := sandbox.New(sandbox.Options{Path: f.path, Home: os.Getenv("HOME")})
	f.check(err)
	a, err := agent.New(f.config, box)
	f.check(err)
	g, err := gateway.New(gateway.Options{
		OpenAI:    gateway.Provider{BaseURL: f.model.URL, APIKey: f.key},
		Anthropic: gateway.Provider{BaseURL: f.model.Root, APIKey: f.key},
		Augment:   gateway.Provider{APIKey: f.model.AugmentSession(cmp.Or(f.key, "none"))},
	})
	f.check(err)
	f.job.Gateway = g.Open(gateway.Grant{Meter: &f.meter})
	defer f.job.Gateway.Close()
	return a.Run(ctx, f.job)
}

func (f *fixture) mustRun() agent.Outcome {
	f.Helper()
	outcome, err := f.run(f.Context())
	f.check(err)
	return outcome
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) lastRequest() model.Request {
	f.Helper()
	requests := f.model.Requests()
	if len(requests) == 0 {
		f.Fatal("the model was not called")
	}
	return requests[len(requests)-1]
}

func (f *fixture) write(path, content string) string {
	f.Helper()
	f.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)))
	return path
}

// read returns a file of the checkout, or "" if there is none.
func (f *fixture) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.repo, name))
	return string(content)
}

// bothTools runs a test for each way in which a model can run a command.
func bothTools(t *testing.T, test func(t *testing.T, tool func(string) model.Step)) {
	for name, tool := range map[string]func(string) model.Step{"shell": model.Shell, "code mode": model.CodeMode} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, tool)
		})
	}
}
