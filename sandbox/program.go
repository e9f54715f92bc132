package sandbox

import (
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

const jailProgram = "/run/moltenhub/cli"

// Program is an agent's CLI, ready to be shown in a jail.
type Program struct {
	Path  string // in the jail
	Mount Mount
}

// Program finds a CLI by its path, or by its name on the server's PATH. A jail
// gets the one file that does the work and none of its neighbours, except that
// Codex comes with its package. The error wraps [exec.ErrNotFound].
func (s *Sandbox) Program(command string) (Program, error) {
	file, ok := lookPath(command, s.path)
	if !ok {
		return Program{}, fmt.Errorf("find %s: %w", command, exec.ErrNotFound)
	}
	if p, ok := codexBehind(file); ok {
		return Program{jailProgram + "/bin/codex", Mount{Source: string(p), Target: jailProgram}}, nil
	}
	file = claudeBehind(resolve(file))
	target := path.Join(jailProgram, filepath.Base(file)) // Node tells a module by its extension
	return Program{target, Mount{Source: file, Target: target}}, nil
}

func lookPath(command, path string) (file string, ok bool) {
	if strings.ContainsRune(command, filepath.Separator) {
		return command, isProgram(command)
	}
	for _, dir := range searchPath(path) {
		if file := filepath.Join(dir, command); isProgram(file) {
			return file, true
		}
	}
	return "", false
}

// claudeBehind follows the entry of Claude's npm package to the platform's
// binary, and leaves any other file as it is. The entry is a stub unless npm was
// allowed to run the package's install script.
func claudeBehind(file string) string {
	root := filepath.Dir(filepath.Dir(file))
	if filepath.Base(root) != "claude-code" {
		return file
	}
	binary := "claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "*/claude"
	for _, dir := range []string{filepath.Join(root, "node_modules", "@anthropic-ai"), filepath.Dir(root)} {
		if found := glob(dir, binary); len(found) > 0 {
			return found[0]
		}
	}
	return file
}
