package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"github.com/moltenhub-app/moltenhub/sandbox/canary"
)

// initFlag looks like a flag so that a program which forgot Init refuses it.
const initFlag = "--jail-init"

// initPlan is what a jail needs before its command can run.
type initPlan struct {
	Gateway  string // the address to open, if any
	Services []Service
}

// Init must be the first call in main, and in the TestMain of any package that
// starts jails. In a jail it opens the gateway's port, starts the services and
// becomes the command, or it supervises a container, or it runs the canary probe.
// Otherwise it returns at once.
func Init() {
	canary.Main()
	if len(os.Args) == 2 && os.Args[0] == Self && os.Args[1] == superviseFlag {
		code, err := supervise()
		if err != nil {
			fmt.Fprintln(os.Stderr, "container init:", err)
		}
		os.Exit(code)
	}
	if len(os.Args) < 4 || os.Args[0] != Self || os.Args[1] != initFlag {
		return
	}
	if err := runPlan(os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, "jail init:", err)
	}
	os.Exit(1)
}

// runPlan returns only on failure, with nil if the server has been told of it.
func runPlan(encoded string, args []string) error {
	unix.CloseOnExec(controlFD)
	var plan initPlan
	if err := json.Unmarshal([]byte(encoded), &plan); err != nil {
		return fmt.Errorf("read the plan: %w", err)
	}
	if plan.Gateway != "" {
		if err := sendListener(plan.Gateway); err != nil {
			return fmt.Errorf("open the gateway's port: %w", err)
		}
	}
	for _, service := range plan.Services {
		if failed := startService(service); failed != nil {
			return send(report{Service: failed}, nil)
		}
	}
	if err := send(report{Ready: true}, nil); err != nil {
		return err
	}
	// The shell finds the command, so that it is found alike with and without init.
	return unix.Exec("/bin/sh", append([]string{"sh", "-c", `exec "$@"`, "sh"}, args...), os.Environ())
}

func send(r report, rights []byte) error {
	message, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return unix.Sendmsg(controlFD, message, rights, nil, 0)
}

func sendListener(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	raw, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) { sendErr = send(report{}, unix.UnixRights(int(fd))) })
	return errors.Join(err, sendErr)
}

// startService starts a service and waits until it is ready. Its output goes to
// a file, apart from the command's.
func startService(service Service) *ServiceError {
	log, err := os.CreateTemp("/tmp", "service-*.log")
	if err != nil {
		return &ServiceError{Name: service.Name, Reason: "has no place for its output: " + err.Error()}
	}
	defer log.Close()
	if err := awaitService(service, log); err != nil {
		return &ServiceError{Name: service.Name, Reason: err.Error(), Output: tail(log)}
	}
	return nil
}

func awaitService(service Service, log *os.File) error {
	cmd := exec.Command("/bin/sh", "-c", service.Command)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("did not start: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }() // ends when this process becomes the command

	timeout := cmp.Or(service.Timeout, time.Minute)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if exec.CommandContext(ctx, "/bin/sh", "-c", service.Ready).Run() == nil {
			return nil
		}
		select {
		case err := <-exited:
			if err != nil { // a clean exit is a service that detached
				return fmt.Errorf("ended with %w", err)
			}
		case <-ctx.Done():
			return fmt.Errorf("was not ready after %s", timeout)
		case <-time.After(pause):
		}
	}
}

func tail(file *os.File) string {
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	text := make([]byte, min(info.Size(), 4<<10))
	n, _ := file.ReadAt(text, info.Size()-int64(len(text)))
	return string(text[:n])
}
