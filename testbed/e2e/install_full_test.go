//go:build full

package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/stage"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// installBothWays copies the checkout at $1, installs the program from the copy
// and from its release archive, and deletes the copy. With -trimpath the two
// builds share their compiled packages.
const installBothWays = `
mkdir checkout archive
git -C "$1" ls-files -z --cached --others --exclude-standard | tar -C "$1" -c --null --ignore-failed-read -T - | tar -x -C checkout
cd checkout
export GIT_CONFIG_GLOBAL=/dev/null
git init -q && git add . && git -c user.name=maintainer -c user.email=maintainer@example.com commit -qm Release

CGO_ENABLED=0 GOBIN=$OLDPWD/bin go install -trimpath .
deploy/release.sh v1.2.3 "linux/$(go env GOARCH)"
(cd dist && sha256sum --check checksums.txt)
tar -xzf dist/moltenhub_1.2.3_linux_*.tar.gz -C ../archive --strip-components 1
cmp testbed/tools/agents/package-lock.json ../archive/agents/package-lock.json
cd .. && rm -rf checkout
`

func TestInstalledProgramRunsATaskWithoutItsCheckout(t *testing.T) {
	s := begin(t, scene{noServer: true})
	dir := t.TempDir()
	install := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", installBothWays, "install", tools.Root())
	install.Dir = dir
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("install: %v\n%s", err, out)
	}
	invoke := func(program string, args ...string) *invocation {
		ctx, cancel := context.WithTimeout(t.Context(), stage.Patience)
		defer cancel()
		in := &invocation{Cmd: s.Command(ctx, args...), t: t}
		in.Path, in.Dir, in.Stdout, in.Stderr = filepath.Join(dir, program), t.TempDir(), &in.stdout, &in.stderr
		s.must(in.Start())
		return in.finish()
	}

	invoke("archive/moltenhub", "--version").expect(0, "v1.2.3\n")
	for _, file := range []string{"README.md", "LICENSE", "config.yml", "docs/install.md", "deploy/moltenhub.service"} {
		_, err := os.Stat(filepath.Join(dir, "archive", file))
		s.must(err)
	}
	for i, program := range []string{"bin/moltenhub", "archive/moltenhub"} {
		// A library task shows that the prompts are in the binary.
		invoke(program, s.runArgs(s.repo.CloneURL, `"libraryTaskName": "readme-upkeep"`)...).expect(0, "status=completed")
		equal(t, "sum.sh from "+program, s.repo.Pulls()[i].File("sum.sh"), fixedSum)
	}
}
