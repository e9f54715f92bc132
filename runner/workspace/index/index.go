// Package index reads and amends git's index files, version 2 of gitformat-index(5).
//
// Git takes a file for unchanged when its size, times and owner match its entry.
// Amending those saves it from reading a whole tree again, and git has no
// command for that. Only indexes that git wrote on the server's orders are read.
package index

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"time"
)

// Entry is one file's bytes in an index.
type Entry []byte

// Where an entry's fields begin.
const (
	ctimeAt, mtimeAt, inodeAt, modeAt = 0, 8, 20, 24
	uidAt, gidAt, sizeAt, shaAt       = 28, 32, 36, 40
	nameAt                            = 62
)

func (e Entry) get(at int) uint32        { return binary.BigEndian.Uint32(e[at:]) }
func (e Entry) set(at int, value uint32) { binary.BigEndian.PutUint32(e[at:], value) }

func (e Entry) setTime(at int, moment time.Time) {
	e.set(at, uint32(moment.Unix()))
	e.set(at+4, uint32(moment.Nanosecond()))
}

// Path returns the file's path, without copying it.
func (e Entry) Path() []byte { return bytes.TrimRight(e[nameAt:], "\x00") }

// SHA returns the name of the file's object.
func (e Entry) SHA() string { return hex.EncodeToString(e[shaAt:][:sha1.Size]) }

// Size returns the file's size on the disk.
func (e Entry) Size() uint32 { return e.get(sizeAt) }

// IsFile reports whether the entry is a regular file.
func (e Entry) IsFile() bool { return e.get(modeAt)>>12 == 0o10 }

// IsGitlink reports whether the entry is a submodule.
func (e Entry) IsGitlink() bool { return e.get(modeAt)>>12 == 0o16 }

// Changed returns when the file's inode last changed. Git records the
// nanoseconds, but most builds of it compare only the seconds.
func (e Entry) Changed() time.Time { return time.Unix(int64(e.get(ctimeAt)), int64(e.get(ctimeAt+4))) }

// Describes reports whether a file is certainly untouched. On a file system
// that keeps only seconds, none is.
func (e Entry) Describes(info fs.FileInfo) bool {
	_, changed := identify(info)
	return changed.Nanosecond() != 0 && changed.Equal(e.Changed())
}

// Doubt makes git read the file again.
func (e Entry) Doubt() { e.set(mtimeAt, 0) }

// SetOwner records the file's user and group.
func (e Entry) SetOwner(id uint32) {
	e.set(uidAt, id)
	e.set(gidAt, id)
}

// Describe makes git take a file, as it is now, for the entry's content.
func (e Entry) Describe(info fs.FileInfo) {
	inode, changed := identify(info)
	e.setTime(ctimeAt, changed)
	e.setTime(mtimeAt, info.ModTime())
	e.set(inodeAt, uint32(inode))
	e.set(sizeAt, uint32(info.Size()))
}

// Read visits the entries of an index file.
func Read(file string, visit func(Entry)) error {
	data, _, err := load(file)
	if err != nil {
		return err
	}
	return walk(data, visit)
}

// Copy copies an index file, and lets edit change each entry unless it is nil.
// The file's time comes along, since git goes by that to tell which files it must read again.
func Copy(to, from string, edit func(Entry)) error {
	data, written, err := load(from)
	if err != nil {
		return err
	}
	if edit != nil {
		if err := walk(data, edit); err != nil {
			return err
		}
		end := len(data) - sha1.Size
		sum := sha1.Sum(data[:end])
		copy(data[end:], sum[:])
	}
	return errors.Join(os.WriteFile(to, data, 0o644), os.Chtimes(to, time.Time{}, written))
}

var errFormat = errors.New("unexpected index format")

// load follows no link, since the file may come from a jail's directory.
func load(file string) (data []byte, written time.Time, err error) {
	const maxSize = 1 << 30
	info, err := os.Lstat(file)
	if err != nil {
		return nil, time.Time{}, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, time.Time{}, errFormat
	}
	data, err = os.ReadFile(file)
	return data, info.ModTime(), err
}

func walk(data []byte, visit func(Entry)) error {
	const header = 12
	if len(data) < header+sha1.Size || string(data[:8]) != "DIRC\x00\x00\x00\x02" {
		return errFormat
	}
	rest := data[header : len(data)-sha1.Size]
	for range binary.BigEndian.Uint32(data[8:]) {
		name := bytes.IndexByte(rest[min(nameAt, len(rest)):], 0)
		size := (nameAt + name + 8) &^ 7 // padded with one to eight zeros
		if name < 0 || size > len(rest) {
			return errFormat
		}
		visit(rest[:size])
		rest = rest[size:]
	}
	return nil
}
