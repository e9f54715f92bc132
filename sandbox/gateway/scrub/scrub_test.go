package scrub_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/scrub"
)

func TestReaderHidesASecretHoweverItIsSplit(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[ab]{1,6}`).Draw(t, "secret")
		pieces := rapid.SliceOf(rapid.StringMatching(`[abc]{0,9}`)).Draw(t, "pieces")
		var readers []io.Reader
		for _, piece := range pieces {
			readers = append(readers, strings.NewReader(piece))
		}
		want := strings.ReplaceAll(strings.Join(pieces, ""), secret, strings.Repeat("*", len(secret)))
		if err := iotest.TestReader(scrub.Of(secret).Reader(io.MultiReader(readers...)), []byte(want)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestEscapedSpellingsAreHidden(t *testing.T) {
	t.Parallel()
	if got := scrub.Of("a/b+c").String(`a/b+c a%2Fb%2Bc a\/b+c`); got != "***** ********* ******" {
		t.Errorf("got %q", got)
	}
}
