package databases

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	patience = 2 * time.Minute
	// nobody runs the server when the tests run as root, which PostgreSQL refuses.
	nobody = 65534
)

// supervisor runs PostgreSQL from the programs in $1 and the directory $2. Each
// line of its input names a signal, with which it stops the server before it
// starts it again. The input closes when the test process ends, however that
// ends, and it then stops the server and removes the directory.
const supervisor = `
trap 'rm -rf "$2"' EXIT
"$1/initdb" --pgdata data --username postgres --auth trust --encoding UTF8 --no-locale --no-sync || exit
while :; do
	"$1/postgres" -D data -k "$2" -p 5432 -c listen_addresses= -c max_connections=400 -c shared_buffers=32MB \
		-c fsync=off -c full_page_writes=off &
	read -r signal || break
	kill -"$signal" $!
	wait
done
kill -QUIT $!
wait
`

var sharedServer = sync.OnceValues(StartServer)

// Server is a PostgreSQL server that listens only on a socket of its own.
type Server struct {
	dir        string
	supervisor *exec.Cmd
	lifeline   io.WriteCloser // the supervisor's input
}

// StartServer starts a server that nothing else uses, so that it may be
// restarted. It ends with Close, or else with the process.
func StartServer() (*Server, error) { return StartServerIn("/tmp") }

// StartServerIn is StartServer with the server's files below parent. That path
// leads to a socket, so it must be short, and open to the server's user.
func StartServerIn(parent string) (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "moltenhub-postgres-")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command("sh", "-c", supervisor, "sh", programs, dir)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	// In a group of its own, the supervisor survives Ctrl-C and can clean up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	s := &Server{dir: dir, supervisor: cmd}
	if s.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := s.awaitStart(time.Time{}); err != nil {
		output, _ := os.ReadFile(log.Name())
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, output), s.lifeline.Close())
	}
	return s, nil
}

// findPrograms returns the directory that holds initdb and postgres.
func findPrograms() (string, error) {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), nil
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		return "", fmt.Errorf("install PostgreSQL (on Debian: apt-get install postgresql): %w", err)
	}
	return filepath.Dir(initdb), nil
}

// URL returns the address of the server's own, initially empty, database.
func (s *Server) URL() string { return s.url("postgres") }

// Restart shuts the server down in order, and returns when it answers again.
func (s *Server) Restart() error { return s.restart("INT") }

// Crash ends every process of the server at once, and returns when it has
// recovered from its write-ahead log and answers again.
func (s *Server) Crash() error { return s.restart("QUIT") }

func (s *Server) restart(signal string) error {
	now := time.Now()
	if _, err := fmt.Fprintln(s.lifeline, signal); err != nil {
		return err
	}
	return s.awaitStart(now)
}

// Close stops the server and deletes its data.
func (s *Server) Close() error { return errors.Join(s.lifeline.Close(), s.supervisor.Wait()) }

// awaitStart waits for an answer from a server that started after the given time.
func (s *Server) awaitStart(after time.Time) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		// The old server answers with a division by zero.
		if err := s.exec(ctx, `SELECT 1 / (pg_postmaster_start_time() > $1)::int`, after); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *Server) url(database string) string {
	return "postgres://postgres@/" + database + "?port=5432&sslmode=disable&host=" + url.QueryEscape(s.dir)
}

func (s *Server) exec(ctx context.Context, statement string, args ...any) error {
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement, args...)
	return err
}
