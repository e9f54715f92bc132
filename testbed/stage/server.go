package stage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/moltenhub-app/moltenhub/app/api"
)

// Patience bounds every wait that has no deadline of its own.
const Patience = 2 * time.Minute

type process struct {
	*os.Process
	url    string
	exited chan struct{}
	err    error // set once exited is closed
}

var listening = regexp.MustCompile(`"address":"([^"]+)".*"message":"listening"`)

// Start starts the server, or starts it again on the same data, and points
// the webhooks at it.
func (s *Stage) Start(ctx context.Context) error {
	command := s.Command(context.WithoutCancel(ctx), "serve")
	command.Stdout, command.Stderr = &s.log, &s.log
	from := len(s.Log())
	if err := command.Start(); err != nil {
		return err
	}
	p := &process{Process: command.Process, exited: make(chan struct{})}
	s.server = p
	go func() {
		p.err = command.Wait()
		close(p.exited)
	}()
	return Until(ctx, func() (bool, error) {
		select {
		case <-p.exited:
			return false, fmt.Errorf("the server did not start: %w\n%s", p.err, s.Log()[from:])
		default:
		}
		match := listening.FindStringSubmatch(s.Log()[from:])
		if match != nil {
			p.url = "http://" + match[1]
			s.GitHub.SetWebhookURL(p.url + "/api/github/hook")
		}
		return match != nil, nil
	})
}

// URL returns the running server's address.
func (s *Stage) URL() string { return s.server.url }

// PID returns the running server's process ID.
func (s *Stage) PID() int { return s.server.Pid }

// Kill ends the server as kill -9 does, and waits until it is gone.
func (s *Stage) Kill() {
	if s.server != nil {
		_ = s.server.Kill() // it may have exited
		<-s.server.exited
	}
}

// Terminate sends SIGTERM. The function that it returns waits for the exit.
func (s *Stage) Terminate() (wait func() error) {
	p := s.server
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

// Log returns all that the servers of this stage have printed.
func (s *Stage) Log() string { return s.log.String() }

// Get reads a route of the API, as the admin.
func (s *Stage) Get(ctx context.Context, path string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL()+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.AdminToken)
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
func (s *Stage) Tasks(ctx context.Context) ([]api.Task, error) {
	var list struct{ Tasks []api.Task }
	err := s.Get(ctx, "/api/tasks", &list)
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
