package lag_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/github/lag"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

// replica refuses every request until a time.
type replica struct {
	t       *testing.T
	refusal int
	until   time.Time
}

func (r replica) RoundTrip(req *http.Request) (*http.Response, error) {
	check.Equal(r.t, string(check.Must(io.ReadAll(req.Body))(r.t)), "the body")
	if time.Now().Before(r.until) {
		return &http.Response{StatusCode: r.refusal, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestOnlyANewInstallationTokenIsWaitedFor(t *testing.T) {
	const never = time.Hour
	for name, test := range map[string]struct {
		of        func(http.RoundTripper) http.RoundTripper
		token     string
		refusal   int
		lag, took time.Duration
		want      int
	}{
		"git learns of it":        {lag.OfGit, "ghs_new", 404, 14 * time.Second, 15 * time.Second, 200},
		"the API learns of it":    {lag.OfAPI, "ghs_new", 401, time.Second / 2, 750 * time.Millisecond, 200},
		"it is really refused":    {lag.OfGit, "ghs_new", 403, never, 15 * time.Second, 403},
		"the API has no such":     {lag.OfAPI, "ghs_new", 404, never, 0, 404},
		"a person's is never new": {lag.OfGit, "ghp_own", 401, never, 0, 401},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				way := test.of(replica{t, test.refusal, time.Now().Add(test.lag)})
				send := func() time.Duration {
					start := time.Now()
					req := check.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, "https://github.test", strings.NewReader("the body")))(t)
					req.SetBasicAuth("x-access-token", test.token)
					resp, err := way.RoundTrip(req)
					check.OK(t, err)
					defer resp.Body.Close()
					check.Equal(t, resp.StatusCode, test.want)
					return time.Since(start)
				}
				check.Equal(t, send(), test.took)
				check.Equal(t, send(), 0)
			})
		})
	}
}
