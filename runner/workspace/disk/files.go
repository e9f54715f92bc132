package disk

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// MakeDirs creates directories, by relative path.
func MakeDirs(parent string, names ...string) error {
	for _, name := range names {
		if err := os.MkdirAll(filepath.Join(parent, name), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// WriteFiles creates files, by relative path, and their directories.
func WriteFiles(dir string, files map[string]string) error {
	for name, content := range files {
		if err := MakeDirs(dir, filepath.Dir(name)); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Exists reports whether anything has the name, be it a broken link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Touch records a use of a file or directory in its time.
func Touch(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }

// List returns what can be read of dir.
func List(dir string) []fs.FileInfo {
	entries, _ := os.ReadDir(dir)
	files := make([]fs.FileInfo, 0, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	return files
}

// Digest turns any text into a file name.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
