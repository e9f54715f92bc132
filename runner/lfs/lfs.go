// Package lfs moves Git LFS objects between a repository's server and a cache.
//
// It speaks the batch API with the basic transfer, and needs no git-lfs program.
// The server's address comes from the caller alone. A repository's .lfsconfig is
// never read, so it cannot send a token elsewhere.
package lfs

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
)

// Pointer is what git holds in the place of a large file.
type Pointer struct {
	OID  string `json:"oid"` // the content's SHA-256, in hex
	Size int64  `json:"size"`
}

const version = "version https://git-lfs.github.com/spec/v1"

var pointer = regexp.MustCompile(`^\x{feff}?` + regexp.QuoteMeta(version) + `\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*$`)

// Parse reads a file as a pointer, if it is one.
func Parse(file []byte) (Pointer, bool) {
	match := pointer.FindSubmatch(file)
	if match == nil {
		return Pointer{}, false
	}
	size, _ := strconv.ParseInt(string(match[2]), 10, 64) // 18 digits fit
	return Pointer{OID: string(match[1]), Size: size}, true
}

// To returns the pointer to some content.
func To(content []byte) Pointer {
	return Pointer{OID: fmt.Sprintf("%x", sha256.Sum256(content)), Size: int64(len(content))}
}

// String returns the pointer as git holds it.
func (p Pointer) String() string {
	return fmt.Sprintf("%s\noid sha256:%s\nsize %d\n", version, p.OID, p.Size)
}
