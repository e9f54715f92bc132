package setup

import (
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/settings"
)

type language string

const (
	golang language = "Go"
	node   language = "Node.js"
	python language = "Python"
	rust   language = "Rust"
)

// manager is a package manager.
type manager struct {
	language language
	// A directory with both files is one of its projects.
	lock, manifest string
	// inputs are the other files that decide what it downloads.
	inputs  []string
	install func(project) []Step
	test    string
}

// managers lists the more particular ones of a language first, since a project
// that has changed its manager often keeps the old lock file.
func managers() []manager {
	const pytest = "python -m pytest"
	npmrc := []string{".npmrc"}
	return []manager{
		{golang, "go.mod", "go.mod", []string{"go.sum"}, installGo, "go test ./..."},
		{node, "pnpm-lock.yaml", "package.json", npmrc, just("pnpm install --frozen-lockfile"), "pnpm --recursive --include-workspace-root run test"},
		{node, "yarn.lock", "package.json", []string{".npmrc", ".yarnrc.yml"}, installYarn, "yarn run test"},
		{node, "npm-shrinkwrap.json", "package.json", npmrc, installNpm, "npm run test --if-present"},
		{node, "package-lock.json", "package.json", npmrc, installNpm, "npm run test --if-present"},
		{python, "uv.lock", "pyproject.toml", nil, installUv, pytest},
		{python, "poetry.lock", "pyproject.toml", nil, just("poetry install --no-interaction"), pytest},
		{python, "requirements.txt", "requirements.txt", moreRequirements(), installPip, pytest},
		{rust, "Cargo.lock", "Cargo.toml", nil, just("cargo fetch --locked"), "cargo test --locked"},
	}
}

func script(label, run string) Step { return Step{Label: label, Command: settings.Command{Run: run}} }

// just is an installation by one command.
func just(command string) func(project) []Step {
	return func(project) []Step { return []Step{{Label: command}} }
}

// installGo fills the build cache too. With a complete go.sum Go never asks the
// checksum database, which adding a dependency needs, so a tiny public module is
// fetched to make it a package host.
func installGo(p project) []Step {
	const compile = "go list -e -export -deps -test ./..."
	if p.has("vendor/modules.txt") {
		return []Step{{Label: "go list -m", prime: compile}}
	}
	return []Step{{Label: "go mod download", prime: "(cd /tmp && go mod download rsc.io/quote@v1.0.0); " + compile}}
}

// installUv asks the index too, which a frozen installation does not, to make it a package host.
func installUv(project) []Step {
	return []Step{{Label: "uv sync --frozen", prime: "uv lock --dry-run --upgrade --no-build"}}
}

func installYarn(p project) []Step {
	if p.has(".yarnrc.yml") {
		return []Step{{Label: "yarn install --immutable"}}
	}
	return []Step{{Label: "yarn install --frozen-lockfile"}}
}

func moreRequirements() []string { return []string{"requirements-dev.txt", "requirements-test.txt"} }

func installPip(p project) []Step {
	files := slices.DeleteFunc(moreRequirements(), func(name string) bool { return !p.has(name) })
	install := "pip install -r " + strings.Join(append([]string{"requirements.txt"}, files...), " -r ")
	return []Step{script(install, "python3 -m venv .venv && .venv/bin/python -m "+install)}
}
