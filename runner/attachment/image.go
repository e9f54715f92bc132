// Package attachment decides which of the things attached to a request reach
// the agent as images.
//
// A name or a server's word on a type counts for nothing: the bytes decide.
// What is left out is kept on the task with the reason, so that the agent and
// the people who asked both learn of it.
package attachment

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The limits on a task's images.
const (
	MaxImages = 10
	MaxSize   = 10 << 20 // GitHub's own limit
	MaxTotal  = 20 << 20

	maxSide = 8000 // pixels; providers refuse more
)

// The reasons for leaving an image out. They are public.
var (
	errNoImage  = errors.New("it is not a PNG, JPEG, GIF or WebP image")
	errDamaged  = errors.New("the image is damaged")
	errTooLarge = fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	errTooWide  = fmt.Errorf("it is more than %d pixels wide or high", maxSide)
	errNoRoom   = fmt.Errorf("a task takes at most %d images, of %d MiB in all", MaxImages, MaxTotal>>20)
)

// Extension returns the file extension that suits an image, or "" for anything else.
func Extension(data []byte) string {
	return map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}[http.DetectContentType(data)]
}

// Check refuses images that a front door should not accept, with a failure
// that names the first.
func Check(images []task.Image) error {
	total := 0
	for i, supplied := range images {
		_, err := inspect(supplied.Data)
		if total += len(supplied.Data); err == nil && (i == MaxImages || total > MaxTotal) {
			err = errNoRoom
		}
		if err != nil {
			return failure.New(failure.User, fmt.Sprintf("The image %s cannot be used: %v.", markdown.Code(markdown.Cut(supplied.Name, maxName)), err),
				"Replace it or leave it out.")
		}
	}
	return nil
}

const maxName = 150

// inspect returns the extension of an image whose header is in order.
func inspect(data []byte) (extension string, err error) {
	extension = Extension(data)
	header := map[string]func(io.Reader) (image.Config, error){".png": png.DecodeConfig, ".jpg": jpeg.DecodeConfig, ".gif": gif.DecodeConfig}[extension]
	switch {
	case len(data) > MaxSize:
		return "", errTooLarge
	case extension == "":
		return "", errNoImage
	case header == nil:
		return extension, nil
	}
	config, err := header(bytes.NewReader(data))
	if err != nil {
		return "", errDamaged
	}
	if max(config.Width, config.Height) > maxSide {
		return "", errTooWide
	}
	return extension, nil
}

// forModel returns an image in a form that every provider takes. Some refuse
// an animation, so a GIF becomes a PNG of its first frame.
func forModel(data []byte) (_ []byte, extension string, err error) {
	if extension, err = inspect(data); extension != ".gif" {
		return data, extension, err
	}
	var still bytes.Buffer
	frame, err := gif.Decode(bytes.NewReader(data))
	if err != nil || png.Encode(&still, frame) != nil {
		return nil, "", errDamaged
	}
	return still.Bytes(), ".png", nil
}
