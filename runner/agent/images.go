package agent

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// maxImage is more than any provider takes.
const maxImage = 32 << 20

// images reads the job's images, for a CLI that takes them inline. As with the
// other CLIs, one that an earlier turn has spoilt is left out.
func (job Job) images() (contents [][]byte) {
	for _, name := range job.Images {
		if content := job.read(name); len(content) > 0 && len(content) <= maxImage {
			contents = append(contents, content)
		}
	}
	return contents
}

// read returns a file by its path in the jail. No link leads out of its mount.
func (job Job) read(name string) []byte {
	for _, file := range job.Jail.Files {
		if file.Path == name {
			return file.Content
		}
	}
	for _, mount := range slices.Backward(job.Jail.Mounts) {
		if below, err := filepath.Rel(mount.Target, name); err == nil && filepath.IsLocal(below) {
			return readBelow(mount.Source, below)
		}
	}
	return nil
}

func readBelow(dir, name string) []byte {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, err := io.ReadAll(io.LimitReader(file, maxImage+1))
	if err != nil {
		return nil
	}
	return content
}
