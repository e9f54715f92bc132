// Package rest runs operations on GitHub's API.
//
// Every operation runs through one loop, [Session.Do], which classifies its
// failure, sits out short outages and rate limits, and renews a refused token.
// The loop repeats whole operations, not requests, so one that creates
// something must look for it before it tries again.
//
// Errors are *failure.Error, or the context's cause once that has ended. None
// holds a token or a signed URL.
package rest

import (
	"net/http"
	"time"

	gh "github.com/google/go-github/v66/github"
	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/github/site"
	"github.com/moltenhub-app/moltenhub/runner/github/transport"
)

// UserAgent names the App in its requests.
const UserAgent = "moltenhub"

const downloadTimeout = 2 * time.Minute

// Server is the way to one GitHub, below any credentials.
type Server struct {
	site.Site
	Transport http.RoundTripper // to the API
	Downloads *http.Client      // to anywhere else; sends no credentials
}

// NewServer uses only config's addresses. It makes no request.
func NewServer(config githubapp.Config) (*Server, error) {
	addresses, err := site.New(config)
	if err != nil {
		return nil, err
	}
	pool := transport.NewPool()
	return &Server{addresses, transport.ToAPI(addresses, pool), &http.Client{Transport: pool, Timeout: downloadTimeout}}, nil
}

// Client returns a client whose requests go through auth, which wraps s.Transport.
func (s *Server) Client(auth http.RoundTripper) *gh.Client {
	api := gh.NewClient(&http.Client{Transport: auth, Timeout: transport.Timeout})
	api.BaseURL, api.UserAgent = s.REST, UserAgent
	return api
}

// WithToken returns a session of a token's owner.
func (s *Server) WithToken(token string) *Session {
	return &Session{Connect: func() (*gh.Client, error) { return s.Client(s.Transport).WithAuthToken(token), nil }}
}

// Anonymous returns a session without credentials.
func (s *Server) Anonymous() *Session {
	return &Session{Connect: func() (*gh.Client, error) { return s.Client(s.Transport), nil }}
}
