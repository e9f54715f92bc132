package speech

import (
	"bytes"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// A transcript is text, and does not depend on how the network cuts the answer.
func FuzzReadTranscript(f *testing.F) {
	f.Add([]byte(`{"type":"transcript","data_length":13}` + "\n" + `{"text":"hi"}`))
	f.Add([]byte(`{"type":"transcript-chunk","data":{"text":"h"},"payload_length":1}` + "\nx" + `{"type":"transcript-stop"}` + "\n"))
	f.Add([]byte(`{"type":"error","data_length":-1}` + "\n"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		text, err := readTranscript(bytes.NewReader(answer))
		if !utf8.ValidString(text) || err != nil && text != "" {
			t.Errorf("%q gives %q and the error %v", answer, text, err)
		}
		if slowly, _ := readTranscript(iotest.OneByteReader(bytes.NewReader(answer))); slowly != text {
			t.Errorf("%q gives %q at once, and %q byte by byte", answer, text, slowly)
		}
	})
}
