package wan_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wan"
)

// Only lower bounds are checked, which a busy machine cannot break.
func TestALinkCostsRoundTripsAndBandwidth(t *testing.T) {
	const (
		roundTrip = 20 * time.Millisecond
		size      = 1 << 20
		transfer  = 100 * time.Millisecond
	)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, size)) }))
	server.Listener = wan.New(roundTrip, size*8*int(time.Second/transfer)).Listen(server.Listener)
	server.Start()
	defer server.Close()

	for _, roundTrips := range []time.Duration{3, 1} { // a new connection, then the same again
		start := time.Now()
		resp, err := server.Client().Get(server.URL)
		check.OK(t, err)
		n, err := io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
		if took, least := time.Since(start), roundTrips*roundTrip+transfer; n != size || err != nil || took < least {
			t.Errorf("got %d bytes and %v in %s, want %d bytes in at least %s", n, err, took, size, least)
		}
	}
}
