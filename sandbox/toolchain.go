package sandbox

import (
	"path/filepath"
	"slices"
)

// toolchains is the part of the server's PATH that a jail gets.
//
// Being on PATH does not make a directory visible. It has to be recognised by
// its layout, and then only the parts that hold programs are shown, because
// credentials tend to live right beside them.
type toolchains struct {
	path   []string
	mounts []Mount
	env    []string
}

// installation describes a language installed under a prefix of its own.
type installation struct {
	program string   // in bin/
	marker  string   // tells an installation from a directory that has such a program
	parts   []string // what it needs besides bin/
}

func installations() []installation {
	python := []string{"lib/python3*", "lib/*.so*", "lib64", "include/python3*", "ssl/*.pem"}
	return []installation{
		{"go", "pkg/tool", []string{"api", "go.env", "lib", "misc", "pkg", "src", "VERSION"}},
		{"node", "include/node", []string{"include/node", "lib/node_modules", "lib/*.so*"}},
		{"python3", "lib/python3*/os.py", python},
		{"rustc", "lib/rustlib", []string{"lib/rustlib", "lib/*.so*", "libexec"}},
	}
}

func findToolchains(path, home string) toolchains {
	var t toolchains
	for _, dir := range searchPath(path) {
		if filepath.Base(dir) == "shims" {
			t.addVersionManager(dir, home)
			continue
		}
		t.addRustup(dir, home)
		t.addInstallations(dir, home)
		// These are single files, often dropped among a user's own scripts.
		t.addPrograms(dir, "asdf", "bun", "deno", "mise", "uv", "uvx")
		t.addPackageManagers(dir)
		if withinAny(dir, systemDirs()) {
			t.path = appendNew(t.path, dir)
		}
	}
	for _, dir := range []string{"/usr/local/bin", "/usr/bin", "/bin"} {
		t.path = appendNew(t.path, dir)
	}
	return t
}

// addInstallations follows the programs in dir to where they are installed. A
// project's virtual environment thus yields its Python, and not the project.
func (t *toolchains) addInstallations(dir, home string) {
	for _, kind := range installations() {
		program := filepath.Join(dir, kind.program)
		if !isProgram(program) {
			continue
		}
		bin := filepath.Dir(resolve(program))
		prefix := filepath.Dir(bin)
		if prefix == "/usr" || prefix == "/usr/local" || len(glob(prefix, kind.marker)) == 0 {
			continue
		}
		t.show(glob(prefix, kind.parts...)...)
		if prefix == home || prefix == filepath.Join(home, ".local") {
			t.addPrograms(bin, "go", "gofmt", "node", "npm", "npx", "corepack", "python*", "pip*", "cargo*", "rust*")
			continue
		}
		t.show(bin)
		t.path = appendNew(t.path, bin)
	}
}

// addPrograms shows some of the programs in dir, without their neighbours.
func (t *toolchains) addPrograms(dir string, patterns ...string) {
	for _, program := range glob(dir, patterns...) {
		if !isProgram(program) {
			continue
		}
		t.show(resolve(program))
		t.show(program)
		t.path = appendNew(t.path, dir)
	}
}

// addPackageManagers shows those that were installed apart from their language:
// as a Node package, or in a virtual environment of their own.
func (t *toolchains) addPackageManagers(dir string) {
	for _, program := range glob(dir, "pnpm", "yarn", "poetry") {
		root := filepath.Dir(resolve(program))
		if filepath.Base(root) == "bin" {
			root = filepath.Dir(root)
		}
		switch name := filepath.Base(program); {
		case filepath.Base(filepath.Dir(root)) == "node_modules":
			t.show(root)
		case exists(filepath.Join(root, "pyvenv.cfg")) && (filepath.Base(root) == name || filepath.Base(filepath.Dir(root)) == "pypoetry"):
			t.show(glob(root, "pyvenv.cfg", "bin", "lib", "lib64")...)
		}
		t.addPrograms(dir, filepath.Base(program))
	}
}

// addRustup handles Cargo's bin directory, whose programs are all proxies.
func (t *toolchains) addRustup(dir, home string) {
	if !isProgram(filepath.Join(dir, "rustup")) {
		return
	}
	parent := filepath.Dir(filepath.Dir(dir))
	for _, root := range []string{filepath.Join(parent, ".rustup"), filepath.Join(parent, "rustup"), filepath.Join(home, ".rustup")} {
		if !filepath.IsAbs(root) || !exists(filepath.Join(root, "toolchains")) {
			continue
		}
		t.addPrograms(dir, "rust*", "cargo*", "clippy-driver")
		t.show(glob(root, "toolchains", "settings.toml", "update-hashes")...)
		t.env = append(t.env, "RUSTUP_HOME="+root)
		return
	}
}

// addVersionManager handles the shims of pyenv and its relatives, asdf and mise.
func (t *toolchains) addVersionManager(shims, home string) {
	root := filepath.Dir(shims)
	if len(glob(root, "versions", "installs")) == 0 {
		return
	}
	t.show(glob(root, "shims", "bin", "lib", "libexec", "plugins", "*env.d", "version", "versions", "installs")...)
	t.path = appendNew(t.path, shims)
	for _, bin := range glob(root, "bin") {
		t.path = appendNew(t.path, bin)
	}
	if !exists(filepath.Join(root, "installs")) {
		return
	}
	t.env = append(t.env, "ASDF_DATA_DIR="+root, "MISE_DATA_DIR="+root)
	// Both look for this file in every directory up to the root.
	if versions := filepath.Join(home, ".tool-versions"); home != "" && exists(versions) {
		t.mount(versions, "/.tool-versions")
	}
	// A shim of mise is a link to mise. Its global settings may hold secrets and
	// stay outside, so a shim falls through to the newest version installed.
	for _, shim := range glob(shims, "*") {
		if target := resolve(shim); filepath.Base(target) == "mise" {
			t.show(target)
		}
	}
	for _, bin := range glob(root, "installs/*/latest/bin") {
		t.path = appendNew(t.path, bin)
	}
}

// show makes paths visible where they are on the host.
func (t *toolchains) show(paths ...string) {
	for _, path := range paths {
		t.mount(path, path)
	}
}

func (t *toolchains) mount(source, target string) {
	if !slices.ContainsFunc(t.mounts, func(m Mount) bool { return m.Target == target }) {
		t.mounts = append(t.mounts, Mount{Source: source, Target: target})
	}
}
