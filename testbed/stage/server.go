package stage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/moltenhub-app/moltenhub/app/api"
)

// Patience bounds every wait that has no deadline of its own.
const Patience = 2 * time.Minute

// Node is one server: a data directory, and a process while it runs. Its
// methods may be called from any goroutine.
type Node struct {
	DataDir string

	stage   *Stage
	env     []string
	process atomic.Pointer[process]
	log     logBuffer
}

type process struct {
	*os.Process
	url    atomic.Pointer[string] // set once it listens
	frozen atomic.Bool
	exited chan struct{}
	err    error // set once exited is closed
}

var listening = regexp.MustCompile(`"address":"([^"]+)".*"message":"listening"`)

// Command returns a command of the binary, in the node's environment.
func (n *Node) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, n.stage.opts.Binary, args...)
	command.Dir, command.Env = n.stage.opts.Dir, slices.Clone(n.env)
	return command
}

// Start starts the server, or starts it again on the same data, and has
// webhooks sent to it.
func (n *Node) Start(ctx context.Context) error { return n.StartAs(ctx, "serve") }

// StartAs is Start with another command line.
func (n *Node) StartAs(ctx context.Context, args ...string) error {
	command := n.Command(context.WithoutCancel(ctx), args...)
	command.Stdout = io.MultiWriter(&n.stage.log, &n.log)
	command.Stderr = command.Stdout
	from := len(n.Log())
	if err := command.Start(); err != nil {
		return err
	}
	p := &process{Process: command.Process, exited: make(chan struct{})}
	n.process.Store(p)
	go func() {
		p.err = command.Wait()
		close(p.exited)
	}()
	return Until(ctx, func() (bool, error) {
		if !n.Running() {
			return false, fmt.Errorf("the server did not start: %w\n%s", p.err, n.Log()[from:])
		}
		match := listening.FindStringSubmatch(n.Log()[from:])
		if match != nil {
			p.url.Store(new("http://" + match[1]))
			n.stage.routeWebhooks()
		}
		return match != nil, nil
	})
}

// Running reports whether the node has a process, be it frozen.
func (n *Node) Running() bool {
	p := n.process.Load()
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Live reports whether the node listens and is not frozen.
func (n *Node) Live() bool { return n.Running() && n.URL() != "" && !n.process.Load().frozen.Load() }

// URL returns the address of the node's latest process, once that listens.
func (n *Node) URL() string {
	if p := n.process.Load(); p != nil && p.url.Load() != nil {
		return *p.url.Load()
	}
	return ""
}

// PID returns the ID of the node's latest process.
func (n *Node) PID() int { return n.process.Load().Pid }

// Signal signals a node that has been started. From SIGSTOP to SIGCONT it gets
// no new webhooks, if the stage has several nodes.
func (n *Node) Signal(signal syscall.Signal) error {
	p := n.process.Load()
	if signal == syscall.SIGSTOP || signal == syscall.SIGCONT {
		p.frozen.Store(signal == syscall.SIGSTOP)
	}
	return p.Signal(signal)
}

// Kill ends the server as kill -9 does, and waits until it is gone.
func (n *Node) Kill() {
	if p := n.process.Load(); p != nil {
		_ = p.Kill() // it may have exited
		<-p.exited
	}
}

// Terminate sends SIGTERM. The function that it returns waits for the exit.
func (n *Node) Terminate() (wait func() error) {
	p := n.process.Load()
	err := p.Signal(syscall.SIGTERM)
	return func() error {
		select {
		case <-p.exited:
			return errors.Join(err, p.err)
		case <-time.After(Patience):
			return errors.New("the server did not stop")
		}
	}
}

// Log returns all that the node's processes have printed.
func (n *Node) Log() string { return n.log.String() }

// Get reads a route of the API, as the admin.
func (n *Node) Get(ctx context.Context, path string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL()+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+n.stage.AdminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// Tasks returns the server's tasks, newest first.
func (n *Node) Tasks(ctx context.Context) ([]api.Task, error) {
	var list struct{ Tasks []api.Task }
	err := n.Get(ctx, "/api/tasks", &list)
	return list.Tasks, err
}

// Until asks done again and again, for things that announce no change. What
// happens on GitHub is better awaited with its WaitFor.
func Until(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
