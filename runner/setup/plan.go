// Package setup gets a checkout ready to be built and tested.
//
// A [Plan] holds the repository's own set-up commands or, if it gives none,
// those that its lock files call for. It is made from git's objects, so the
// host reads nothing in a checkout. [Plan.Run] carries it out through a [Shell],
// which decides what each jail may reach, and turns what goes wrong into
// [Fault]s: a task goes on after a failed set-up, and its agent is told.
package setup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// maxProjects bounds the projects that are set up unasked.
const maxProjects = 20

// Repository is where a commit's files are read. A workspace's mirror is one.
type Repository interface {
	Blobs(ctx context.Context, commit string, keep func(path string) bool) (map[string]string, error)
	ReadFile(ctx context.Context, commit, path string) ([]byte, error)
}

// Request says what to plan for.
type Request struct {
	Repository Repository
	Commit     string // or a tree
	Settings   settings.Settings
	// Scope returns the paths that the task is about; none means all. It is
	// called only if the answer matters.
	Scope func() ([]string, error)
	// Timeout bounds each detected command.
	Timeout time.Duration
}

// Plan is the set-up of one checkout.
type Plan struct {
	Steps []Step
	// Tests are the usual test commands of the projects that were found.
	Tests []settings.Command
	// Venvs are the directories whose .venv the steps make.
	Venvs []string
	// Generated are patterns for the files that are never to be committed.
	Generated []string
	// Env are variables that only some projects' jails should have.
	Env []string

	needs   []need
	omitted int // projects past maxProjects
}

// Step is one command of a plan.
type Step struct {
	settings.Command
	// Label is the command as people know it.
	Label string
	// Configured is set on the repository's own commands.
	Configured bool
	// Stamp changes whenever the step may download something else.
	Stamp string
	// group is shared by steps that depend on those before them.
	group string
	// prime is a command that follows the step only when the shared cache is being filled.
	prime string
}

// Make returns the plan for a commit.
func Make(ctx context.Context, req Request) (Plan, error) {
	blobs, err := req.Repository.Blobs(ctx, req.Commit, relevant)
	if err != nil {
		return Plan{}, err
	}
	src := &source{blobs: blobs, env: req.Settings.Env, read: func(name string) ([]byte, error) {
		return req.Repository.ReadFile(ctx, req.Commit, name)
	}}
	projects, configured := detect(src), req.Settings.Setup
	plan := Plan{Generated: generated(src, projects)}
	if slices.ContainsFunc(projects, project.nested) || slices.ContainsFunc(configured, limited) {
		scope, err := req.Scope()
		if err != nil {
			return Plan{}, err
		}
		projects, configured = narrow(projects, configured, req.Settings.Verify, scope)
	}

	detected := req.Settings.Setup == nil
	if detected {
		plan.omitted = max(len(projects)-maxProjects, 0)
	}
	for _, p := range projects[:min(len(projects), maxProjects)] {
		plan.Tests = append(plan.Tests, settings.Command{Run: p.manager.test, Dir: p.dir, Timeout: req.Timeout})
		plan.needs = append(plan.needs, p.needs()...)
		if p.has("pnpm-lock.yaml") {
			plan.Env = pnpmEnv()
		}
		if p.manager.language == python {
			plan.Venvs = append(plan.Venvs, p.dir)
		}
		if detected {
			plan.Steps = append(plan.Steps, p.steps(req.Timeout)...)
		}
	}
	for _, command := range configured {
		// Any file may decide what such a command downloads.
		stamp := src.stamp(req.Commit, command.Dir, command.Run)
		plan.Steps = append(plan.Steps, Step{Command: command, Label: command.Run, Configured: true, Stamp: stamp, group: command.Dir})
	}
	return plan, src.err
}

// Stamps returns the stamp of each step.
func (p Plan) Stamps() (stamps []string) {
	for _, step := range p.Steps {
		stamps = append(stamps, step.Stamp)
	}
	return stamps
}

func limited(c settings.Command) bool { return len(c.Paths) > 0 }

// narrow keeps the set-up that work on the paths in scope needs, which includes
// that of the verify commands that such work sets off.
func narrow(projects []project, configured, verify []settings.Command, scope []string) ([]project, []settings.Command) {
	if len(scope) == 0 {
		return projects, configured
	}
	configured = slices.DeleteFunc(slices.Clone(configured), func(c settings.Command) bool { return !c.Touches(scope) })
	needed := slices.Clone(scope)
	for _, c := range verify {
		if !c.Touches(scope) {
			continue
		}
		if c.Dir == "" { // it may go anywhere
			return projects, configured
		}
		needed = append(needed, c.Dir)
	}
	return slices.DeleteFunc(projects, func(p project) bool {
		return p.nested() && !slices.ContainsFunc(needed, func(name string) bool { return within(name, p.dir) || within(p.dir, name) })
	}), configured
}

// source is the files of a commit that bear on set-up.
type source struct {
	blobs map[string]string // hashes, by path
	env   map[string]string
	read  func(path string) ([]byte, error)
	err   error // the first read that failed
}

// stamp digests parts together with the variables that commands run with.
func (s *source) stamp(parts ...string) string {
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		parts = append(parts, name, s.env[name])
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:12])
}

// parent returns the directory of a path, "" for the root.
func parent(name string) string {
	dir, _ := path.Split(name)
	return dir[:max(len(dir)-1, 0)]
}

func within(name, dir string) bool {
	return name == dir || len(name) > len(dir) && name[len(dir)] == '/' && name[:len(dir)] == dir
}
