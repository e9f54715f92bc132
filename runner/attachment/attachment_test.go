package attachment

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

// drawn returns a PNG of a width, padded to at least size bytes.
func drawn(t *testing.T, width, size int) []byte {
	var out bytes.Buffer
	check.OK(t, png.Encode(&out, image.NewGray(image.Rect(0, 0, width, 1))))
	return append(out.Bytes(), make([]byte, max(0, size-out.Len()))...)
}

func TestCheckAndAlbumHoldTheSameLimits(t *testing.T) {
	small, large := drawn(t, 1, 0), drawn(t, 1, MaxSize)
	for name, c := range map[string]struct {
		images [][]byte
		last   error // the reason against the last one
	}{
		"the most":      {slices.Repeat([][]byte{small}, MaxImages), nil},
		"too many":      {slices.Repeat([][]byte{small}, MaxImages+1), errNoRoom},
		"the largest":   {[][]byte{large, large}, nil},
		"too much":      {[][]byte{large, large, small}, errNoRoom},
		"too large":     {[][]byte{drawn(t, 1, MaxSize+1)}, errTooLarge},
		"too wide":      {[][]byte{drawn(t, maxSide+1, 0)}, errTooWide},
		"cut short":     {[][]byte{small[:12]}, errDamaged},
		"named as such": {[][]byte{[]byte("a log")}, errNoImage},
		"empty":         {[][]byte{nil}, errNoImage},
	} {
		var images []task.Image
		stored := 0
		album := Album{Task: &task.Task{}, Keep: func(string, []byte) { stored++ }}
		for i, data := range c.images {
			images = append(images, task.Image{Name: fmt.Sprint(i, ".png"), Data: data})
			album.Add(images[i].Name, images[i].Name, data)
			album.Add(images[i].Name, images[i].Name, data)
		}
		last, reason, kept := len(images)-1, "", len(images)
		if c.last != nil {
			reason, kept = c.last.Error(), last
		}
		if got := album.Task.Attachments; len(got) != len(images) || got[last].Skipped != reason || stored != kept {
			t.Errorf("%s: stored %d of %+v, want %d and the reason %q", name, stored, got, kept, reason)
		}
		err := Check(images)
		if (err == nil) != (c.last == nil) || err != nil && !strings.Contains(err.Error(), images[last].Name+"` cannot be used: "+reason) {
			t.Errorf("%s: Check gave %v, want %q", name, err, reason)
		}
	}
}
