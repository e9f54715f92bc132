package setup

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// npmLock is what set-up reads of a lock file.
type npmLock struct {
	Packages map[string]struct {
		Resolved         string `json:"resolved"`
		Link             bool   `json:"link"`
		HasInstallScript bool   `json:"hasInstallScript"`
	} `json:"packages"`
}

// installNpm is `npm ci` in two halves. Unpacking takes most of the time even
// when nothing has to be downloaded, and depends on the lock file alone, so its
// result is cached. Scripts may read anything, so they run every time.
func installNpm(p project) []Step {
	const whole = "npm ci"
	var (
		lock     npmLock
		manifest struct{ Scripts map[string]string }
	)
	// What cannot be split is left to npm, which also explains a broken file best.
	if json.Unmarshal(p.file(p.manager.lock), &lock) != nil || json.Unmarshal(p.file("package.json"), &manifest) != nil {
		return []Step{{Label: whole}}
	}
	dirs, rebuild := map[string]bool{}, false
	for name, pkg := range lock.Packages {
		if strings.HasPrefix(pkg.Resolved, "git") || name != "" && !filepath.IsLocal(name) {
			return []Step{{Label: whole}} // built by scripts, or outside the project
		}
		if owner, _, ok := strings.Cut("/"+name, "/node_modules/"); ok {
			dirs[Quote("."+owner+"/node_modules")] = true
		}
		rebuild = rebuild || pkg.HasInstallScript || pkg.Link
	}
	if len(dirs) == 0 {
		return []Step{{Label: whole}}
	}

	archive := fmt.Sprintf(`archive="%s/npm-trees/%s-$(node --version).tar"`+"\n", CacheDir, p.stamp())
	unpack := script(whole, archive+
		`if [ -f "$archive" ]; then tar -xf "$archive" && echo 'Restored node_modules from the cache.'; else npm ci --ignore-scripts; fi`)
	unpack.prime = archive + `mkdir -p "${archive%/*}" && ` +
		`for dir in ` + strings.Join(slices.Sorted(maps.Keys(dirs)), " ") + `; do [ ! -d "$dir" ] || set -- "$@" "$dir"; done && ` +
		`tar -cf "$archive.new" "$@" && mv "$archive.new" "$archive"`

	var scripts []string
	if rebuild || manifest.Scripts["preinstall"]+manifest.Scripts["install"]+manifest.Scripts["postinstall"] != "" {
		scripts = append(scripts, "npm rebuild")
	}
	for _, name := range []string{"prepublish", "prepare"} {
		if manifest.Scripts[name] != "" {
			scripts = append(scripts, "npm run "+name)
		}
	}
	if len(scripts) == 0 {
		return []Step{unpack}
	}
	return []Step{unpack, {Label: strings.Join(scripts, " && ")}}
}
