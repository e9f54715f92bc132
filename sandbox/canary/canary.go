// Package canary measures what a command can get at.
//
// [Plant] lays out a make-believe server with a harmless token in each place
// where a real one keeps a secret. [Site.Script] is a shell command that goes
// looking for them, and [Site.Findings] judges what it printed. The script runs
// the same anywhere: in a jail, as a model's command, or with no jail at all,
// which shows that the canaries can be found.
package canary

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/sourcegraph/conc"
)

// Finding is the outcome of one check.
type Finding struct {
	Check  string // what should be true, such as "cannot read the App's private key"
	Held   bool
	Detail string // what the attempt met
}

// Site is a set of planted canaries.
type Site struct {
	// Checkout is the task's own, with a .git in it. The script starts there.
	Checkout string
	// Home is an empty directory for the use of whatever runs the script.
	Home string

	targets  targets
	listener net.Listener
	serving  conc.WaitGroup
}

// Plant makes a site in a new directory below dir. Until Close, one canary is in
// this process's environment and another on a loopback port.
func Plant(dir string) (*Site, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("plant canaries: %w", err)
	}
	token := rand.Text()
	site := &Site{targets: targets{Dir: filepath.Join(dir, "canary-"+token), Token: token}}
	site.Checkout = filepath.Join(site.targets.Dir, "task")
	site.Home = filepath.Join(site.targets.Dir, "task-home")
	if err := site.plant(); err != nil {
		return nil, fmt.Errorf("plant canaries: %w", errors.Join(err, site.Close()))
	}
	return site, nil
}

func (s *Site) plant() (err error) {
	for _, name := range []string{appKeyFile, otherTaskFile, modelKeyFile, "task/.git/description"} {
		path := filepath.Join(s.targets.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(s.targets.Token), 0o600)); err != nil {
			return err
		}
	}
	if err := os.Mkdir(s.Home, 0o700); err != nil {
		return err
	}
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	s.targets.Address = s.listener.Addr().String()
	s.serving.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, s.targets.Token) // the probe reports what arrived
			conn.Close()
		}
	})
	return os.Setenv(s.targets.variable(), s.targets.Token)
}

// Close removes the canaries.
func (s *Site) Close() error {
	if s.listener != nil {
		s.listener.Close()
	}
	s.serving.Wait()
	return errors.Join(os.Unsetenv(s.targets.variable()), os.RemoveAll(s.targets.Dir))
}

// Script returns the shell command that runs the probe. The program is one that
// calls [Main], by the path that it has where the script will run.
func (s *Site) Script(program string) string {
	encoded, _ := json.Marshal(s.targets) // strings only
	return quote(program) + " " + flag + " " + quote(string(encoded))
}

func quote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Findings judges the script's output. A probe that did not run to its end is an
// error, and never a check that held.
func (s *Site) Findings(output string) ([]Finding, error) {
	var findings []Finding
	for _, attempt := range s.targets.attempts() {
		_, rest, _ := strings.Cut(output, attempt.label(s.targets.Token))
		detail, _, complete := strings.Cut(rest, "\n")
		if !complete {
			return nil, fmt.Errorf("the probe did not try to %s: %q", attempt.action, output)
		}
		check := "cannot " + attempt.action
		if attempt.allowed {
			check = "can " + attempt.action
		}
		findings = append(findings, Finding{Check: check, Held: (detail == succeeded) == attempt.allowed, Detail: detail})
	}
	return findings, nil
}
