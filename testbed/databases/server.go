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

// supervisor runs PostgreSQL from the programs in $1 and the directory $2. Its
// input closes when the test process ends, however that ends, and it then stops
// the server and removes the directory.
const supervisor = `
trap 'rm -rf "$2"' EXIT
if "$1/initdb" --pgdata data --username postgres --auth trust --encoding UTF8 --no-locale --no-sync; then
	"$1/postgres" -D data -k "$2" -p 5432 -c listen_addresses= -c max_connections=400 -c shared_buffers=32MB \
		-c fsync=off -c full_page_writes=off -c synchronous_commit=off &
fi
read -r _
kill -QUIT $!
wait
`

var sharedServer = sync.OnceValues(startServer)

// server is a PostgreSQL server that listens only on a socket in dir.
type server struct {
	dir      string
	lifeline io.Closer // the supervisor's input
}

func startServer() (*server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	// Not TMPDIR: a socket's path must be short, and open to the server's user.
	dir, err := os.MkdirTemp("/tmp", "moltenhub-postgres-")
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
	s := &server{dir: dir}
	if s.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := s.awaitReady(); err != nil {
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

func (s *server) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		if err := s.exec(ctx, `SELECT 1`); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *server) url(database string) string {
	return "postgres://postgres@/" + database + "?port=5432&sslmode=disable&host=" + url.QueryEscape(s.dir)
}

func (s *server) exec(ctx context.Context, statement string, args ...any) error {
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement, args...)
	return err
}
