package sandbox

import (
	"fmt"
	"path/filepath"
	"runtime"
)

// codexPackage is the directory of a native Codex build: bin/codex and the
// helpers that it expects around it.
type codexPackage string

func (p codexPackage) bubblewrap() string {
	return filepath.Join(string(p), "codex-resources", "bwrap")
}

// findCodex follows the first codex on path to its native package.
func findCodex(path string) (codexPackage, error) {
	command, ok := lookPath("codex", path)
	if !ok {
		return "", &UnavailableError{Reason: "codex is not on PATH", Remedy: remedyInstall}
	}
	if p, ok := codexBehind(command); ok {
		return p, nil
	}
	return "", &UnavailableError{
		Reason: fmt.Sprintf("%s does not lead to a Codex package with its bundled bubblewrap", command),
		Remedy: remedyInstall,
	}
}

// codexBehind follows a command to its native package, if it is Codex.
func codexBehind(command string) (codexPackage, bool) {
	for _, candidate := range codexCandidates(resolve(command)) {
		if p := codexPackage(resolve(candidate)); isProgram(p.bubblewrap()) && isProgram(filepath.Join(candidate, "bin", "codex")) {
			return p, true
		}
	}
	return "", false
}

// codexCandidates lists where the package may be when command is the native
// binary, or npm's launcher with the platform's package below or beside it.
func codexCandidates(command string) []string {
	platform, triple := "codex-linux-x64", "x86_64-unknown-linux-musl"
	if runtime.GOARCH == "arm64" {
		platform, triple = "codex-linux-arm64", "aarch64-unknown-linux-musl"
	}
	root := filepath.Dir(filepath.Dir(command))
	return []string{
		root,
		filepath.Join(root, "node_modules", "@openai", platform, "vendor", triple),
		filepath.Join(root, "..", platform, "vendor", triple),
		filepath.Join(root, "vendor", triple),
	}
}
