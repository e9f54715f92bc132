package lfs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

const (
	parallelDownloads = 8
	idleLife          = 14 * 24 * time.Hour
)

// Cache is a directory of one repository's objects. Processes may share it:
// an object appears only once it has been checked.
type Cache string

// Path returns the file of an object that Fetch has provided.
func (c Cache) Path(p Pointer) string { return filepath.Join(string(c), p.OID) }

// Fetch downloads the objects that the cache lacks. It returns the reason for
// each one that could not be had.
func (c Cache) Fetch(ctx context.Context, server Server, objects []Pointer) (failed map[Pointer]error) {
	var lacking []Pointer
	seen := map[Pointer]bool{}
	for _, p := range objects {
		if !seen[p] && !c.holds(p) {
			lacking = append(lacking, p)
		}
		seen[p] = true
	}
	if len(lacking) > 0 {
		c.prune()
	}
	failed = map[Pointer]error{}
	var refused error // one refusal holds for the later batches too
	for batch := range slices.Chunk(lacking, batchSize) {
		var all offers
		if refused == nil {
			all, refused = server.batch(ctx, "download", batch)
		}
		errs := iter.Mapper[Pointer, error]{MaxGoroutines: parallelDownloads}.Map(batch, func(p *Pointer) error {
			if refused != nil {
				return refused
			}
			return c.download(ctx, server, all, *p)
		})
		for i, err := range errs {
			if err != nil {
				failed[batch[i]] = err
			}
		}
	}
	return failed
}

// holds also marks the object as used.
func (c Cache) holds(p Pointer) bool {
	info, err := os.Stat(c.Path(p))
	return err == nil && info.Size() == p.Size && os.Chtimes(c.Path(p), time.Time{}, time.Now()) == nil
}

// prune deletes idle objects and the remains of killed downloads, as far as it can.
func (c Cache) prune() {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > idleLife {
			_ = os.Remove(filepath.Join(string(c), entry.Name()))
		}
	}
}

func (c Cache) download(ctx context.Context, server Server, all offers, p Pointer) error {
	o, err := all.of(p)
	if err != nil {
		return err
	}
	if o.Actions.Download == nil {
		return refusal(http.StatusNotFound)
	}
	return server.perform(ctx, http.MethodGet, *o.Actions.Download, "", nil, func(body io.Reader) error { return c.store(p, body) })
}

func (c Cache) store(p Pointer, content io.Reader) error {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return fmt.Errorf("store an LFS object: %w", err)
	}
	file, err := os.CreateTemp(string(c), "partial-")
	if err != nil {
		return fmt.Errorf("store an LFS object: %w", err)
	}
	defer os.Remove(file.Name())
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), io.LimitReader(content, p.Size+1))
	err = errors.Join(err, file.Close())
	switch _, local := errors.AsType[*os.PathError](err); {
	case local:
		return fmt.Errorf("store an LFS object: %w", err)
	case err != nil:
		return unreachable(err)
	case size != p.Size || hex.EncodeToString(hash.Sum(nil)) != p.OID:
		return failure.New(failure.User, "The LFS server's content does not match the pointer.", "Commit and push the file again.")
	}
	return os.Rename(file.Name(), c.Path(p))
}
