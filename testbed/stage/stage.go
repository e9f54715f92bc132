// Package stage runs the built moltenhub binary between the fake GitHub and
// the scripted model. The end-to-end tests, the demo and the benchmarks all
// stand on it.
//
// The binary gets a scrubbed environment, dummy keys and loopback addresses.
// Its agent, sandbox, git and database are the real ones.
package stage

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// Build compiles the product into dir and returns the binary's path.
func Build(ctx context.Context, dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "moltenhub")
	build := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"."})...)
	build.Dir = tools.Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build moltenhub: %w\n%s", err, out)
	}
	return binary, nil
}

// Options describe a stage.
type Options struct {
	Binary string
	Dir    string // holds everything that the stage writes
	Script model.Script
	GitHub fakegithub.Options // Dir is set by the stage
	// Config is the operator's config.yml. The stage supplies the addresses,
	// the credentials and the data directory through the environment.
	Config string
	// DatabaseURL names a PostgreSQL database. The default is SQLite.
	DatabaseURL string
	// Env is laid over the binary's environment.
	Env []string
}

// Stage is the stand-ins and, once started, a server: its first node.
type Stage struct {
	*Node
	GitHub *fakegithub.Server
	Model  *model.Server

	ModelKey, AdminToken, SecretKey string
	DatabaseURL                     string

	opts   Options
	shared []string // the environment of every node
	log    logBuffer

	mu       sync.Mutex
	nodes    []*Node
	balancer *httptest.Server
}

// New starts the stand-ins. The caller must Close the stage.
func New(opts Options) (*Stage, error) {
	agents, err := tools.AgentBin()
	if err != nil {
		return nil, err
	}
	config := filepath.Join(opts.Dir, "config.yml")
	if err := os.WriteFile(config, []byte(opts.Config), 0o600); err != nil {
		return nil, err
	}
	opts.GitHub.Dir = filepath.Join(opts.Dir, "github")
	gh, err := fakegithub.Start(opts.GitHub)
	if err != nil {
		return nil, err
	}
	s := &Stage{opts: opts, GitHub: gh, DatabaseURL: opts.DatabaseURL, ModelKey: "dummy-" + rand.Text(), AdminToken: rand.Text(), SecretKey: rand.Text() + rand.Text()}
	s.Model = model.Start(s.ModelKey, opts.Script)
	s.shared = []string{
		"PATH=" + agents + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + os.Getenv("HOME"), // toolchains may be there
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"TMPDIR=" + opts.Dir,
		"MOLTENHUB_CONFIG=" + config,
		"MOLTENHUB_DATABASE_URL=" + opts.DatabaseURL,
		"MOLTENHUB_PORT=0",
		"MOLTENHUB_MIN_PARALLEL=1000", // the load of other tests must not hold tasks back
		"MOLTENHUB_ADMIN_TOKEN=" + s.AdminToken,
		"OPENAI_API_KEY=" + s.ModelKey,
		"OPENAI_BASE_URL=" + s.Model.URL,
		"ANTHROPIC_API_KEY=" + s.ModelKey,
		"ANTHROPIC_BASE_URL=" + s.Model.Root,
		"AUGMENT_SESSION_AUTH=" + s.Model.AugmentSession(s.ModelKey),
		"MOLTENHUB_CODEX_ISSUER=" + s.Model.Root,
		"MOLTENHUB_CODEX_BASE_URL=" + s.Model.Subscription.URL,
		"GITHUB_WEB_URL=" + gh.WebURL,
		"GITHUB_V3_API_URL=" + gh.APIURL,
		"GITHUB_V4_API_URL=" + gh.GraphQLURL,
		"GITHUB_APP_INTEGRATION_ID=" + strconv.FormatInt(gh.AppID, 10),
		"GITHUB_APP_WEBHOOK_SECRET=" + gh.WebhookSecret,
		"GITHUB_APP_PRIVATE_KEY=" + gh.PrivateKey,
	}
	if opts.DatabaseURL != "" {
		s.shared = append(s.shared, "MOLTENHUB_SECRET_KEY="+s.SecretKey)
	}
	s.Node = s.newNode("data", nil)
	s.nodes = []*Node{s.Node}
	return s, nil
}

func (s *Stage) newNode(name string, env []string) *Node {
	dir := filepath.Join(s.opts.Dir, name)
	return &Node{DataDir: dir, stage: s, env: slices.Concat(s.shared, []string{"MOLTENHUB_DATA_DIR=" + dir}, s.opts.Env, env)}
}

// Log returns all that the servers of this stage have printed.
func (s *Stage) Log() string { return s.log.String() }

// Close ends the servers and the stand-ins, and leaves Options.Dir fit to be deleted.
func (s *Stage) Close() {
	for _, node := range s.Nodes() {
		node.Kill()
	}
	s.Model.Close()
	s.GitHub.Close()
	// As they are, only root can delete Go's module cache and an overlay's work directory.
	// If this fails, so does the deletion, which says where.
	_ = exec.CommandContext(context.Background(), "chmod", "-R", "u+rwX", s.opts.Dir).Run()
	if s.balancer != nil {
		s.balancer.Close()
	}
}

// AddEnv lays variables over the environment of what is started from now on.
func (s *Stage) AddEnv(variables ...string) { s.env = append(s.env, variables...) }
