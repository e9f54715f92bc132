package workspace

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"os"
	"time"
)

// jailUser is the user and group that a jail sees as the owner of its files.
const jailUser = 1000

// copyIndex copies an index, after edit if that is not nil. Its time comes
// along, since git goes by that to tell which files it must read again.
func copyIndex(to, from string, edit func([]byte) error) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	index, err := readCapped(from, 1<<30)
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
//
// The layout is version 2 of gitformat-index(5).
func ownInJail(index []byte) error {
	const header, uidAt, gidAt, nameAt = 12, 28, 32, 62
	unexpected := errors.New("unexpected index format")
	if len(index) < header+sha1.Size || string(index[:8]) != "DIRC\x00\x00\x00\x02" {
		return unexpected
	}
	body, checksum := index[:len(index)-sha1.Size], index[len(index)-sha1.Size:]
	entry := body[header:]
	for range binary.BigEndian.Uint32(index[8:]) {
		name := bytes.IndexByte(entry[min(nameAt, len(entry)):], 0)
		size := (nameAt + name + 8) &^ 7 // padded with one to eight zeros
		if name < 0 || size > len(entry) {
			return unexpected
		}
		binary.BigEndian.PutUint32(entry[uidAt:], jailUser)
		binary.BigEndian.PutUint32(entry[gidAt:], jailUser)
		entry = entry[size:]
	}
	sum := sha1.Sum(body)
	copy(checksum, sum[:])
	return nil
}
