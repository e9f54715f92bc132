package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox"
)

func TestGoAndNodeWork(t *testing.T) {
	t.Parallel()
	got := shell(t, hostSandbox(t), sandbox.Spec{Dir: "/tmp"}, `
		echo 'package main; func main() { println("go") }' >main.go; go run main.go
		echo '{"scripts": {"test": "node -p process.release.name"}}' >package.json; npm test --silent --no-update-notifier`)
	if got != "go\nnode" {
		t.Errorf("got %q", got)
	}
}

// Each layout has programs that reach their own files as the real ones do.
// Not parallel: a program cannot run while another test's fork holds it open for writing.
func TestToolchainsInAHome(t *testing.T) {
	const sh = "#!/bin/sh\n"
	for name, tt := range map[string]struct {
		path, command string
		files         map[string]string // "-> target" makes a link, and ~ is the home
	}{
		"nvm": {"~/.nvm/v22/bin", "npm", map[string]string{
			".nvm/v22/bin/node": sh, ".nvm/v22/include/node/node.h": "",
			".nvm/v22/bin/npm": "-> ../lib/node_modules/npm/cli", ".nvm/v22/lib/node_modules/npm/cli": sh + "echo works",
			".nvm/v22/etc/npmrc": "secret",
		}},
		"node in .local": {"~/.local/bin", "npm", map[string]string{
			".local/bin/node": sh, ".local/include/node/node.h": "",
			".local/bin/npm": "-> ../lib/node_modules/npm/cli", ".local/lib/node_modules/npm/cli": sh + "cat $(dirname $(readlink -f $0))/text",
			".local/lib/node_modules/npm/text": "works", ".local/bin/deploy": "secret", ".local/share/keyring": "secret",
		}},
		"go through a link": {"~/bin", "go", map[string]string{
			"bin/go": "-> ~/sdk/go/bin/go", "bin/deploy": "secret",
			"sdk/go/bin/go": sh + "cat ~/sdk/go/VERSION", "sdk/go/VERSION": "works", "sdk/go/pkg/tool/compile": "",
		}},
		"rustup": {"~/.cargo/bin", "cargo", map[string]string{
			".cargo/bin/cargo": "-> rustup", ".cargo/bin/rustup": sh + "exec $RUSTUP_HOME/toolchains/stable/$(basename $0)",
			".rustup/toolchains/stable/cargo": sh + "echo works", ".cargo/credentials.toml": "secret",
		}},
		"pyenv": {"~/.pyenv/shims", "python3", map[string]string{
			".pyenv/shims/python3": sh + "exec ~/.pyenv/libexec/pyenv", ".pyenv/libexec/pyenv": sh + "exec ~/.pyenv/versions/$(cat ~/.pyenv/version)/python3",
			".pyenv/version": "3.13", ".pyenv/versions/3.13/python3": sh + "echo works", ".pyenv/.git/config": "secret",
		}},
		"asdf": {"~/.asdf/shims:~/bin", "node", map[string]string{
			".asdf/shims/node": sh + "exec asdf", "bin/asdf": sh + "exec $ASDF_DATA_DIR/installs/$(cat /.tool-versions)/node",
			".tool-versions": "22", ".asdf/installs/22/node": sh + "echo works", "bin/deploy": "secret",
		}},
		"mise": {"~/.local/share/mise/shims", "node", map[string]string{
			".local/share/mise/shims/node": "-> ~/.local/bin/mise", ".local/bin/mise": sh + "exec $MISE_DATA_DIR/installs/node/latest/bin/node",
			".local/share/mise/installs/node/latest/bin/node": sh + "echo works", ".config/mise/config.toml": "secret",
		}},
		"virtual environment": {"~/project/.venv/bin", "python3", map[string]string{
			"project/.venv/bin/python3": "-> ~/python/bin/python3", "project/.venv/bin/activate": "secret", "project/.env": "secret",
			"python/bin/python3": sh + "echo works", "python/lib/python3.13/os.py": "",
		}},
		"pnpm in a project": {"~/tools/node_modules/.bin", "pnpm", map[string]string{
			"tools/node_modules/.bin/pnpm": "-> ../pnpm/bin/pnpm.cjs", "tools/node_modules/pnpm/bin/pnpm.cjs": sh + "cat ~/tools/node_modules/pnpm/text",
			"tools/node_modules/pnpm/text": "works", "tools/node_modules/other/index.js": "secret", "tools/.npmrc": "secret",
		}},
		"poetry from pipx": {"~/.local/bin", "poetry", map[string]string{
			".local/bin/poetry": "-> ~/venvs/poetry/bin/poetry", "venvs/poetry/bin/poetry": sh + "cat ~/venvs/poetry/lib/text",
			"venvs/poetry/pyvenv.cfg": "", "venvs/poetry/lib/text": "works", ".local/bin/deploy": "secret",
		}},
		"other directories": {".::~:~/project:~/project/bin", "echo works", map[string]string{
			"project/bin/node": "secret", "project/lib/settings": "secret",
		}},
		"hidden below a toolchain": {"~/go/bin", "go", map[string]string{
			"go/bin/go": sh + "echo works", "go/pkg/tool/compile": "", "go/pkg/data/key.pem": "secret", "go/bin/config.yml": "secret",
		}},
		"toolchain below hidden": {"~/go/pkg/data/bin", "echo works", map[string]string{
			"go/pkg/data/bin/go": "secret", "go/pkg/data/pkg/tool/compile": "secret",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			expand := strings.NewReplacer("~", home).Replace
			write(t, expand("~/.npmrc"), "secret")
			for name, content := range tt.files {
				file := write(t, filepath.Join(home, name), expand(content))
				if target, ok := strings.CutPrefix(content, "-> "); ok {
					if os.Remove(file) != nil || os.Symlink(expand(target), file) != nil {
						t.Fatalf("cannot link %s", file)
					}
				}
			}
			s := newSandbox(t, sandbox.Options{Path: expand(tt.path), Home: home, Hidden: []string{expand("~/go/pkg/data"), expand("~/go/bin/config.yml")}})
			if got := shell(t, s, sandbox.Spec{}, tt.command+"; grep -rls secret "+home+" || true"); got != "works" {
				t.Errorf("got %q, want the command to work and no secret found", got)
			}
		})
	}
}

func TestHiddenPathsBelowAMount(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := newSandbox(t, sandbox.Options{Hidden: []string{filepath.Join(dir, "data"), "/usr/share"}})
	write(t, filepath.Join(dir, "data", "key.pem"), "")
	write(t, filepath.Join(dir, "data", "task", "main.go"), "")
	write(t, filepath.Join(dir, "readme"), "")
	spec := sandbox.Spec{Mounts: []sandbox.Mount{{Source: dir, Target: "/all"}, {Source: filepath.Join(dir, "data", "task"), Target: "/task"}}}
	if got := shell(t, s, spec, "find /all /task /usr/share -type f | xargs"); got != "/all/readme /task/main.go" {
		t.Errorf("got %q", got)
	}
}
