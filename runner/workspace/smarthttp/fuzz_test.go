package smarthttp

import (
	"bytes"
	"io"
	"net/http"
	"testing"
)

// answer is a server that always says the same.
type answer []byte

func (a answer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(a))}, nil
}

func FuzzAnswer(f *testing.F) {
	f.Add([]byte("0026\x01000eunpack ok\n000fok refs/a\n00000000"))
	f.Add([]byte("002d\x01000eunpack ok\n0016ng refs/a refused\n00000000"))
	f.Add([]byte("000dpackfile\n0009\x01PACK0008\x03end"))
	f.Add([]byte("000bERR no\n0001"))
	f.Fuzz(func(t *testing.T, data []byte) {
		remote := Remote{URL: "http://localhost", Transport: answer(data)}
		_, listErr := remote.List(t.Context(), "refs/")
		fetchErr := remote.Fetch(t.Context(), nil, nil, io.Discard)
		pushErr := remote.Push(t.Context(), "refs/a", "", "1", nil)
		if !bytes.Contains(data, []byte("0000")) && (listErr == nil || fetchErr == nil || pushErr == nil) {
			t.Errorf("%q was taken for a whole answer", data)
		}
		if pushErr == nil && !bytes.Contains(data, []byte("a")) {
			t.Errorf("%q was taken for the acceptance of a ref that it does not name", data)
		}
	})
}
