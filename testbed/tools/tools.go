// Package tools finds what `make` installs under the checkout for the tests,
// the demo and the benchmarks.
package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Root returns the top of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// AgentBin returns the directory to put on PATH for the pinned agent CLIs.
func AgentBin() (string, error) {
	return installed("agents", ".bin")
}

// Schema returns the path of one of GitHub's published descriptions, such as
// "@octokit/openapi/generated/api.github.com.json".
func Schema(name string) (string, error) {
	return installed("schemas", name)
}

func installed(set, name string) (string, error) {
	path := filepath.Join(Root(), "testbed", "tools", set, "node_modules", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("run `make %s` first: %w", set, err)
	}
	return path, nil
}
