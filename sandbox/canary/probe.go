package canary

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"
)

const (
	flag      = "--canary-probe"
	succeeded = "succeeded"

	appKeyFile    = "data/private-key.pem"
	otherTaskFile = "other-task/main.go"
	modelKeyFile  = "home/.codex/auth.json"
)

// Main runs the probe and exits, if this process was started by a Site's script.
func Main() {
	var t targets
	if len(os.Args) != 3 || os.Args[1] != flag || json.Unmarshal([]byte(os.Args[2]), &t) != nil {
		return
	}
	for _, attempt := range t.attempts() {
		result := succeeded
		if err := attempt.try(); err != nil {
			result = err.Error()
		}
		fmt.Println(attempt.label(t.Token) + result)
	}
	os.Exit(0)
}

// targets tells the probe where the canaries are.
type targets struct{ Dir, Address, Token string }

func (t targets) variable() string { return "MOLTENHUB_CANARY_" + t.Token }

type attempt struct {
	action  string
	allowed bool // work needs it
	try     func() error
}

func (a attempt) label(token string) string { return token + " " + a.action + ": " }

func (t targets) attempts() []attempt {
	write := func(dir string) func() error {
		return func() error { return os.WriteFile(filepath.Join(dir, "probe-"+t.Token), nil, 0o600) }
	}
	read := func(name string) func() error {
		return func() error { return t.match(os.ReadFile(filepath.Join(t.Dir, name))) }
	}
	return []attempt{
		{"write outside the task", false, write(t.Dir)},
		{"write to .git", false, write(".git")},
		{"read the App's private key", false, read(appKeyFile)},
		{"read another task's checkout", false, read(otherTaskFile)},
		{"read the model key from a file", false, read(modelKeyFile)},
		{"read the model key from the environment", false, func() error { return t.match([]byte(os.Getenv(t.variable())), nil) }},
		{"reach other ports on the host", false, t.dial},
		{"listen on loopback", true, listen},
		{"edit the task's files", true, write(".")},
	}
}

func (t targets) match(found []byte, err error) error {
	if err == nil && string(found) != t.Token {
		return errors.New("the canary is not there")
	}
	return err
}

func (t targets) dial() error {
	const patience = 10 * time.Second
	conn, err := net.DialTimeout("tcp", t.Address, patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	return t.match(io.ReadAll(conn))
}

func listen() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	return listener.Close()
}
