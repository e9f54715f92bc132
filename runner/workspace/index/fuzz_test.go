package index

import (
	"bytes"
	"crypto/sha1"
	"slices"
	"strings"
	"testing"
)

// Whatever a file holds, amending an entry stays within it and leaves its name alone.
func FuzzWalk(f *testing.F) {
	entry := strings.Repeat("\x01", nameAt) + "a.txt\x00\x00\x00\x00\x00"
	sum := strings.Repeat("\x02", sha1.Size)
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x02" + entry + entry + sum))
	f.Add([]byte("DIRC\x00\x00\x00\x02\xff\xff\xff\xff" + entry[:nameAt+1] + sum))
	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after []string
		amended := slices.Clone(data)
		failed := walk(amended, func(e Entry) {
			before = append(before, e.SHA()+string(e.Path()))
			e.Doubt()
			e.SetOwner(1000)
		})
		failedAgain := walk(amended, func(e Entry) { after = append(after, e.SHA()+string(e.Path())) })
		if !slices.Equal(before, after) || (failed == nil) != (failedAgain == nil) {
			t.Errorf("the entries %q (%v) became %q (%v)", before, failed, after, failedAgain)
		}
		if !bytes.HasSuffix(amended, data[max(0, len(data)-sha1.Size):]) {
			t.Error("an entry reaches into the checksum")
		}
	})
}
