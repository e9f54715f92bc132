package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

// Paths in the jail. They are the same for every task, so a conversation can
// resume in another workspace.
const (
	JailRoot = "/task"
	JailIO   = JailRoot + "/" + ioDir // holds home/ and tmp/

	jailMirrors = "/mirrors"
)

const (
	ioDir    = ".moltenhub-agent-io"
	stateDir = ".moltenhub-state"
	givenDir = ".moltenhub-attachments"
)

// Workspace is one task's directory: its checkouts and its scratch space.
type Workspace struct {
	manager *Manager
	base    *disk.Disk
	dir     string
}

// Create makes an empty workspace, discarding any earlier one of the task.
func (m *Manager) Create(ctx context.Context, taskID string) (*Workspace, error) {
	if err := checkName(taskID); err != nil {
		return nil, fmt.Errorf("create workspace: %w", err)
	}
	for _, b := range m.bases {
		if err := b.Discard(ctx, filepath.Join(tasksIn(b), taskID)); err != nil {
			return nil, fmt.Errorf("create workspace: %w", err)
		}
	}
	b, err := firstWithRoom(m.bases, (*disk.Disk).Free)
	if err != nil {
		return nil, err
	}
	w := &Workspace{manager: m, base: b, dir: filepath.Join(tasksIn(b), taskID)}
	staging := b.TempName()
	if err := errors.Join(disk.MakeDirs(staging, ioDir+"/home", ioDir+"/tmp", stateDir), os.Rename(staging, w.dir)); err != nil {
		return nil, fmt.Errorf("create workspace: %w", err)
	}
	return w, nil
}

// Find returns the task's workspace if this or an earlier process left one.
func (m *Manager) Find(taskID string) (*Workspace, bool) {
	if checkName(taskID) != nil {
		return nil, false
	}
	for _, b := range m.bases {
		dir := filepath.Join(tasksIn(b), taskID)
		if disk.Exists(filepath.Join(dir, stateDir)) && disk.Touch(dir) == nil {
			return &Workspace{manager: m, base: b, dir: dir}, true
		}
	}
	return nil, false
}

// Dir returns the workspace's directory on the host.
func (w *Workspace) Dir() string { return w.dir }

// HostIO returns the host's path of JailIO. Jails write there, so the host
// must follow no link in it.
func (w *Workspace) HostIO() string { return filepath.Join(w.dir, ioDir) }

// Give shows a file to later jails, and returns its path there. No jail can
// write its directory, so none can leave a link for the host to follow.
func (w *Workspace) Give(name string, data []byte) (string, error) {
	err := checkName(name)
	if err == nil {
		err = disk.WriteFiles(filepath.Join(w.dir, givenDir), map[string]string{name: string(data)})
	}
	if err != nil {
		return "", fmt.Errorf("give a file to the jail: %w", err)
	}
	return path.Join(JailRoot, givenDir, name), nil
}

// Discard deletes the workspace in the background.
func (w *Workspace) Discard() {
	_ = w.base.Discard(context.Background(), w.dir) // a sweep will try again, and report it
}

// Jail describes a jail that holds the checkouts made so far and the scratch
// space. It starts in the checkout if there is just one, else in JailRoot.
func (w *Workspace) Jail() sandbox.Spec {
	_ = disk.Touch(w.dir) // Keep counts from the last use
	spec := sandbox.Spec{
		Dir:    JailRoot,
		Mounts: []sandbox.Mount{{Source: w.HostIO(), Target: JailIO, Mode: sandbox.Writable}},
		Env: []string{
			"HOME=" + JailIO + "/home",
			"TMPDIR=" + JailIO + "/tmp",
			"MOLTENHUB_AGENT_IO_DIR=" + JailIO,
			"GIT_OPTIONAL_LOCKS=0",
			"GIT_TERMINAL_PROMPT=0",
		},
	}
	if given := filepath.Join(w.dir, givenDir); disk.Exists(given) {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: given, Target: path.Join(JailRoot, givenDir)})
	}
	trees := disk.List(filepath.Join(w.dir, stateDir))
	for _, tree := range trees {
		spec.Mounts = append(spec.Mounts, w.mounts(tree.Name(), sandbox.Writable)...)
	}
	if len(trees) == 1 {
		spec.Dir = path.Join(JailRoot, trees[0].Name())
	}
	return spec
}

// mounts places one checkout in a jail. The workspace's own directory is
// never mounted, so no jail can swap what these paths lead to.
func (w *Workspace) mounts(name string, mode sandbox.MountMode) []sandbox.Mount {
	state := filepath.Join(w.dir, stateDir, name)
	objects, _ := os.Readlink(filepath.Join(state, objectsLink))
	mounts := []sandbox.Mount{
		{Source: filepath.Join(w.dir, name), Target: path.Join(JailRoot, name), Mode: mode},
		{Source: filepath.Join(state, gitDir), Target: path.Join(JailRoot, name, ".git")},
	}
	if disk.Exists(objects) { // a removed mirror costs the jail its history, no more
		mounts = append(mounts, sandbox.Mount{Source: objects, Target: path.Join(jailMirrors, name)})
	}
	return mounts
}

// checkName accepts a single path element that is not one of ours or git's.
func checkName(name string) error {
	if !filepath.IsLocal(name) || strings.ContainsAny(name, "/\\\x00\r\n") ||
		name == "." || name == ".git" || name == ioDir || name == stateDir || name == givenDir {
		return fmt.Errorf("%q cannot name a directory", name)
	}
	return nil
}

// ReadIO returns a plain file that a jail left directly in JailIO. It follows no link.
func (w *Workspace) ReadIO(name string, limit int64) ([]byte, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	return readCapped(filepath.Join(w.HostIO(), name), limit)
}
