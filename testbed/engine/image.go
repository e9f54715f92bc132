package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// Marker is a file that only the image has.
const Marker = "/etc/test-image"

const programs = "sh bash cat chmod cp cut echo env git grep head id ls mkdir mv rm sed setsid sleep sort tail touch true xargs"

var library = regexp.MustCompile(`(/\S+) \(0x`)

// imageFiles returns a tarball of the programs and the libraries that they load.
// Those of a test binary built with the race detector are among them.
func imageFiles(ctx context.Context) (io.Reader, error) {
	var paths []string
	for program := range strings.FieldsSeq(programs) {
		paths = append(paths, "/bin/"+program)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	loaded, _ := exec.CommandContext(ctx, "ldd", append(paths, self)...).Output() // it fails for a static program, and lists the rest
	for _, match := range library.FindAllSubmatch(loaded, -1) {
		paths = append(paths, string(match[1]))
	}
	slices.Sort(paths)

	var tarball bytes.Buffer
	w := tar.NewWriter(&tarball)
	add := func(path string, content []byte) error {
		if err := w.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err := w.Write(content)
		return err
	}
	for _, path := range slices.Compact(paths) {
		content, err := os.ReadFile(path)
		if err == nil {
			err = add(path, content)
		}
		if err != nil {
			return nil, fmt.Errorf("make the image: %w", err)
		}
	}
	if err := add(Marker, nil); err != nil {
		return nil, err
	}
	return &tarball, w.Close()
}
