package lfs_test

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/lfs"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(lfs.To([]byte("content")).String()))
	f.Fuzz(func(t *testing.T, file []byte) {
		pointer, ok := lfs.Parse(file)
		if !ok {
			return
		}
		// The OID becomes a file's name.
		sum, err := hex.DecodeString(pointer.OID)
		if again, _ := lfs.Parse([]byte(pointer.String())); err != nil || len(sum) != sha256.Size || pointer.Size < 0 || again != pointer {
			t.Errorf("%q is read as %+v, and then as %+v", file, pointer, again)
		}
	})
}
