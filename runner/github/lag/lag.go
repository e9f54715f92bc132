// Package lag waits for a new installation token to reach all of GitHub's servers.
//
// For some seconds after it is minted, a token may be refused as if it did not
// exist. Minting another starts that wait anew, so the request is repeated as it is.
package lag

import (
	"net/http"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru"

	"github.com/moltenhub-app/moltenhub/runner/clock"
)

const (
	installationToken = "ghs_"
	firstWait         = 250 * time.Millisecond
	maxTokens         = 1024 // one that is forgotten only counts as new again
)

// OfAPI returns a transport for the API, where only 401 is about the token.
func OfAPI(next http.RoundTripper) http.RoundTripper {
	return newPatient(next, 5*time.Second, http.StatusUnauthorized)
}

// OfGit returns a transport for git and LFS, which hide a private repository
// from a token that they do not know, and are slower to learn of one.
func OfGit(next http.RoundTripper) http.RoundTripper {
	return newPatient(next, 15*time.Second, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound)
}

type patient struct {
	next     http.RoundTripper
	youth    time.Duration // from a token's first use
	refusals []int
	firstUse *lru.Cache // by token
}

func newPatient(next http.RoundTripper, youth time.Duration, refusals ...int) patient {
	firstUse, _ := lru.New(maxTokens) // only a size of zero fails
	return patient{next, youth, refusals, firstUse}
}

func (p patient) RoundTrip(req *http.Request) (*http.Response, error) {
	token := tokenOf(req)
	if !strings.HasPrefix(token, installationToken) || req.Body != nil && req.GetBody == nil {
		return p.next.RoundTrip(req)
	}
	since := time.Now()
	if first, used, _ := p.firstUse.PeekOrAdd(token, since); used {
		since = first.(time.Time)
	}
	for wait := firstWait; ; wait *= 2 {
		resp, err := p.next.RoundTrip(req)
		left := p.youth - time.Since(since)
		if err != nil || left <= 0 || !slices.Contains(p.refusals, resp.StatusCode) {
			return resp, err
		}
		resp.Body.Close()
		if err := clock.Sleep(req.Context(), min(wait, left)); err != nil {
			return nil, err
		}
		if req = req.Clone(req.Context()); req.Body != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func tokenOf(req *http.Request) string {
	if _, password, ok := req.BasicAuth(); ok {
		return password
	}
	_, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	return token
}
