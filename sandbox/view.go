package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Self is where the server's own binary is in a jail.
const Self = "/run/moltenhub/init"

const (
	jailCodex     = "/run/moltenhub/codex"
	jailCodexPath = jailCodex + "/codex-path" // the programs that come with it
)

func systemDirs() []string {
	return []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}
}

// systemMounts lists the system's programs, and the few files of /etc that they
// need. The rest of /etc stays out: the jail has the server's file permissions.
func systemMounts() []Mount {
	var mounts []Mount
	for _, path := range append(systemDirs(), glob("/etc",
		"alternatives", "ld.so.cache", "ld-musl-*.path", "localtime", "os-release", "protocols", "services",
		"ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "java-*-openjdk",
		"fonts", "chromium.d",
	)...) {
		if exists(path) {
			mounts = append(mounts, Mount{Source: path, Target: path})
		}
	}
	return mounts
}

// view builds the bubblewrap arguments that lay out a jail's files.
type view struct {
	args   []string
	hidden []string
	shown  []string // host paths that appear under their own name
	masked []string // jail paths covered with something empty
}

// layout returns the arguments for the host's part of the jail and for mounts.
func (s *Sandbox) layout(mounts []Mount) ([]string, error) {
	v := view{args: []string{"--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp"}}
	// Kernel settings are guarded by user ID alone, which a root server's jail passes.
	// The price is that Codex's sandbox cannot mount a /proc of its own, and keeps this one.
	if os.Geteuid() == 0 {
		v.args = append(v.args, "--ro-bind", "/proc/sys", "/proc/sys")
	}
	// Resolved for each jail, because a hidden path may have been made since New.
	for _, path := range s.hidden {
		v.hidden = append(v.hidden, resolve(path))
	}

	for _, m := range s.system {
		v.show(m)
	}
	// Settings, projects and at times a home are kept among the system's programs.
	for _, path := range []string{"/usr/etc", "/usr/local/etc", "/usr/src", "/usr/local/src", s.home} {
		if within(path, "/usr") && !slices.Contains(systemDirs(), path) {
			v.mask(path, path)
		}
	}
	for _, m := range s.toolchains.mounts {
		v.show(m)
	}

	for _, m := range slices.Concat(s.own(), mounts) {
		if err := v.mount(m); err != nil {
			return nil, fmt.Errorf("mount %s: %w", m.Target, err)
		}
	}
	return v.args, nil
}

// own returns the programs that every jail gets from the server.
func (s *Sandbox) own() []Mount {
	return []Mount{{Source: string(s.codex), Target: jailCodex}, {Source: s.self, Target: Self}}
}

// show adds a part of the host, unless it is hidden or already there.
func (v *view) show(m Mount) {
	source := resolve(m.Source)
	if withinAny(source, v.hidden) || v.visible(m.Target) {
		return
	}
	// A link stays one where it can: programs find their files through it.
	if source != m.Source && v.visible(source) {
		v.args = append(v.args, "--symlink", source, m.Target)
	} else {
		v.args = append(v.args, "--ro-bind-try", source, m.Target)
		v.maskBelow(source, m.Target)
	}
	v.shown = append(v.shown, m.Target)
}

// visible reports whether the nearest thing above path was shown, not masked.
func (v *view) visible(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if slices.Contains(v.shown, path) {
			return true
		}
		if slices.Contains(v.masked, path) {
			return false
		}
	}
	return false
}

func (v *view) mount(m Mount) error {
	m, err := m.prepare()
	if err != nil {
		return err
	}
	switch m.Mode {
	case ReadOnly:
		v.args = append(v.args, "--ro-bind", m.Source, m.Target)
	case Writable:
		v.args = append(v.args, "--bind", m.Source, m.Target)
	case Overlay:
		v.overlay(m)
	}
	v.maskBelow(m.Source, m.Target)
	return nil
}

func (v *view) overlay(m Mount) {
	for _, layer := range append([]string{m.Source}, m.Layers...) {
		v.args = append(v.args, "--overlay-src", layer)
	}
	if m.Scratch == "" {
		v.args = append(v.args, "--tmp-overlay", m.Target)
	} else {
		v.args = append(v.args, "--overlay", Written(m.Scratch), m.work(), m.Target)
	}
}

// maskBelow covers the hidden paths that mounting source on target would reveal.
func (v *view) maskBelow(source, target string) {
	for _, path := range v.hidden {
		if rel, err := filepath.Rel(source, path); err == nil && filepath.IsLocal(rel) {
			v.mask(path, filepath.Join(target, rel))
		}
	}
}

// mask covers target, which is the host's path as the jail would see it.
func (v *view) mask(path, target string) {
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.Mode()&os.ModeSymlink != 0:
		return
	case info.IsDir():
		v.args = append(v.args, "--tmpfs", target)
	default:
		v.args = append(v.args, "--ro-bind", os.DevNull, target)
	}
	v.masked = append(v.masked, target)
}
