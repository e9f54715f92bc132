package workspace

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

// jailUser is the user and group that a jail sees as the owner of its files.
const jailUser = 1000

const maxIndex = 1 << 30

// copyIndex copies an index, after edit if that is not nil. Its time comes
// along, since git goes by that to tell which files it must read again.
func copyIndex(to, from string, edit func([]byte) error) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	index, err := readCapped(from, maxIndex)
	if err != nil {
		return err
	}
	if edit != nil {
		if err := edit(index); err != nil {
			return err
		}
	}
	return errors.Join(os.WriteFile(to, index, 0o644), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// ownInJail makes an index written on the host describe the files as a jail
// sees them. Git takes a file with another owner for a changed one and would
// read the whole tree on every call. Its only setting against that also
// overlooks one file being moved over another of the same size.
func ownInJail(index []byte) error {
	return editIndex(index, func(e indexEntry) {
		e.set(uidAt, jailUser)
		e.set(gidAt, jailUser)
	})
}

// An indexEntry is one file's bytes in version 2 of gitformat-index(5).
type indexEntry []byte

// Where an entry's fields begin.
const (
	ctimeAt, mtimeAt, inodeAt, modeAt = 0, 8, 20, 24
	uidAt, gidAt, sizeAt, shaAt       = 28, 32, 36, 40
	nameAt                            = 62
)

func (e indexEntry) get(at int) uint32        { return binary.BigEndian.Uint32(e[at:]) }
func (e indexEntry) set(at int, value uint32) { binary.BigEndian.PutUint32(e[at:], value) }
func (e indexEntry) sha() string              { return hex.EncodeToString(e[shaAt:][:sha1.Size]) }
func (e indexEntry) path() []byte             { return bytes.TrimRight(e[nameAt:], "\x00") }
func (e indexEntry) isFile() bool             { return e.get(modeAt)>>12 == 0o10 }
func (e indexEntry) isGitlink() bool          { return e.get(modeAt)>>12 == 0o16 }

// describe makes git take a file, as it is now, for the entry's content.
func (e indexEntry) describe(info fs.FileInfo) {
	inode, changed := identify(info)
	for at, moment := range map[int]time.Time{ctimeAt: changed, mtimeAt: info.ModTime()} {
		e.set(at, uint32(moment.Unix()))
		e.set(at+4, uint32(moment.Nanosecond()))
	}
	e.set(inodeAt, uint32(inode))
	e.set(sizeAt, uint32(info.Size()))
}

// readIndex visits the entries of an index file.
func readIndex(file string, visit func(indexEntry)) error {
	index, err := readCapped(file, maxIndex)
	if err != nil {
		return err
	}
	return walkIndex(index, visit)
}

// editIndex lets edit change each entry in place.
func editIndex(index []byte, edit func(indexEntry)) error {
	if err := walkIndex(index, edit); err != nil {
		return err
	}
	end := len(index) - sha1.Size
	sum := sha1.Sum(index[:end])
	copy(index[end:], sum[:])
	return nil
}

func walkIndex(index []byte, visit func(indexEntry)) error {
	const header = 12
	unexpected := errors.New("unexpected index format")
	if len(index) < header+sha1.Size || string(index[:8]) != "DIRC\x00\x00\x00\x02" {
		return unexpected
	}
	rest := index[header : len(index)-sha1.Size]
	for range binary.BigEndian.Uint32(index[8:]) {
		name := bytes.IndexByte(rest[min(nameAt, len(rest)):], 0)
		size := (nameAt + name + 8) &^ 7 // padded with one to eight zeros
		if name < 0 || size > len(rest) {
			return unexpected
		}
		visit(rest[:size])
		rest = rest[size:]
	}
	return nil
}
