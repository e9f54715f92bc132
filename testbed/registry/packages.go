package registry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// AddGo publishes a Go module, and returns its lines of a go.sum.
func (s *Server) AddGo(module string, files Files) (sums string) {
	const version = "v" + Version
	goMod := "module " + module + "\n\ngo 1.21\n"
	content := Files{module + "@" + version + "/go.mod": goMod}
	for name, text := range files {
		content[module+"@"+version+"/"+name] = text
	}
	prefix := "/go/" + module + "/@v/"
	s.put(prefix+"list", []byte(version+"\n"))
	s.put(prefix+version+".info", fmt.Appendf(nil, `{"Version": %q}`, version))
	s.put(prefix+version+".mod", []byte(goMod))
	s.put(prefix+version+".zip", zipOf(content))
	return fmt.Sprintf("%[1]s %[2]s %[3]s\n%[1]s %[2]s/go.mod %[4]s\n", module, version, goHash(content), goHash(Files{"go.mod": goMod}))
}

func goHash(files Files) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%x  %s\n", sha256.Sum256([]byte(files[name])), name)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(sum.Sum(nil))
}

// NpmPackage is what a lock file says of a published package.
type NpmPackage struct{ Name, Tarball, Integrity string }

// AddNpm publishes an npm package. It gets a package.json unless it has one.
func (s *Server) AddNpm(name string, files Files) NpmPackage {
	content := Files{"package.json": fmt.Sprintf(`{"name": %q, "version": %q}`, name, Version)}
	maps.Copy(content, files)
	tarball := tarballOf(content)
	sum := sha512.Sum512(tarball)
	file := name + "/-/" + path.Base(name) + "-" + Version + ".tgz"
	p := NpmPackage{name, Npm + file, "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	s.put("/npm/"+file, tarball)
	s.put("/npm/"+name, fmt.Appendf(nil,
		`{"name": %[1]q, "dist-tags": {"latest": %[2]q}, "versions": {%[2]q: {"name": %[1]q, "version": %[2]q, "dist": {"tarball": %[3]q, "integrity": %[4]q}}}}`,
		name, Version, p.Tarball, p.Integrity))
	return p
}

// NpmProject returns the files of a project that has scripts, given as JSON,
// and depends on the packages.
func NpmProject(scripts string, packages ...NpmPackage) Files {
	var wanted, locked []string
	for _, p := range packages {
		wanted = append(wanted, fmt.Sprintf("%q: %q", p.Name, Version))
		locked = append(locked, fmt.Sprintf(`"node_modules/%s": {"version": %q, "resolved": %q, "integrity": %q}`, p.Name, Version, p.Tarball, p.Integrity))
	}
	root := `"name": "project", "dependencies": {` + strings.Join(wanted, ", ") + "}"
	return Files{
		".npmrc":            "registry=" + Npm + "\n",
		"package.json":      "{" + root + `, "scripts": ` + scripts + "}\n",
		"package-lock.json": `{"name": "project", "lockfileVersion": 3, "packages": {"": {` + root + "},\n" + strings.Join(locked, ",\n") + "}}\n",
	}
}

// AddWheel publishes a Python package.
func (s *Server) AddWheel(name string, files Files) {
	info := name + "-" + Version + ".dist-info/"
	content := Files{
		info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + Version + "\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":   "",
	}
	maps.Copy(content, files)
	content[info+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(content)), ",,\n") + ",,\n"
	wheel, file := zipOf(content), name+"-"+Version+"-py3-none-any.whl"
	s.put("/files/"+file, wheel)
	s.put("/simple/"+name+"/", fmt.Appendf(nil, `<!DOCTYPE html><a href="/files/%[1]s#sha256=%[2]x">%[1]s</a>`, file, sha256.Sum256(wheel)))
}

func zipOf(files Files) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := archive.Create(name)
		must(err)
		_, err = w.Write([]byte(files[name]))
		must(err)
	}
	must(archive.Close())
	return out.Bytes()
}

func tarballOf(files Files) []byte {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		must(err)
	}
	must(archive.Close())
	must(compressed.Close())
	return out.Bytes()
}

// must is for writes to memory, which fail only if a test names a file badly.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
