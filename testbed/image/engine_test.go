//go:build image

package image

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
)

const patience = 5 * time.Minute

// engine runs a command of Docker or Podman and returns all that it printed.
func engine(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	command := append(strings.Fields(cmp.Or(os.Getenv("CONTAINER_ENGINE"), "docker")), args...)
	out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	return string(out), err
}

// run starts the image as Compose would start service, with more options for
// the engine. It returns the container's name and its output.
func run(t *testing.T, service types.ServiceConfig, options []string, command ...string) (name, out string, err error) {
	t.Helper()
	name = "moltenhub-test-" + rand.Text()
	args := []string{"run", "--name", name, "--pull", "never"}
	if service.ReadOnly {
		args = append(args, "--read-only")
	}
	for flag, values := range map[string][]string{
		"--cap-drop": service.CapDrop, "--security-opt": service.SecurityOpt, "--tmpfs": service.Tmpfs,
		"--env": service.Environment.ToMapping().Values(),
	} {
		for _, value := range values {
			// Podman 4 knows only the second spelling.
			args = append(args, flag, strings.Replace(value, "no-new-privileges:true", "no-new-privileges", 1))
		}
	}
	t.Cleanup(func() {
		if out, err := engine("rm", "--force", "--volumes", name); err != nil {
			t.Errorf("remove the container: %v\n%s", err, out)
		}
	})
	out, err = engine(slices.Concat(args, options, []string{service.Image}, command)...)
	return name, out, err
}

// configured returns the options that mount files as the configuration directory.
func configured(t *testing.T, files map[string]string) []string {
	t.Helper()
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return []string{"--volume", dir + ":/workspace/config:ro"}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
