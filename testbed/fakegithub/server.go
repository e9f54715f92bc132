// Package fakegithub is a stateful GitHub on loopback, over real bare
// repositories. It serves the REST, GraphQL and git endpoints that the App
// uses, signs webhooks, runs CI, and refuses what GitHub refuses.
//
// The App meets it over HTTP. A test plays the people, through methods that
// say what someone does or would see:
//
//	repo, err := gh.CreateRepo(fakegithub.RepoOptions{Name: "widgets", Files: files})
//	maintainer := repo.Collaborator("maintainer", fakegithub.Write)
//	issue := repo.OpenIssue(maintainer, "Sum is off by one", "")
//	issue.Comment(maintainer, "/agent fix this")
//	err = gh.WaitFor(ctx, func() bool { return len(repo.Pulls()) == 1 })
//
// Those methods return no errors, so that stories stay short. Whatever goes
// wrong in one, and every request to an unknown route, is listed by
// [Server.Problems], which each test should check at its end. Under the build
// tag "full", so is all traffic that departs from GitHub's published schemas.
//
// One lock guards all state. Exported methods take it; the others expect it.
// Git runs without it for a fetch, a push and a new pull request.
package fakegithub

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wan"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/webhook"
)

// Slug is the App's name. Its bot is Slug+"[bot]".
const Slug = "moltenhub"

// maxWait bounds a WaitFor whose context has no deadline.
const maxWait = 2 * time.Minute

// Options configure a Server. Only Dir is required.
type Options struct {
	Dir        string // holds the repositories and CI's checkouts
	Enterprise bool   // one host, with the APIs at /api/v3 and /api/graphql
	Org        string // the organisation that installed the App; default "acme"
	// Permissions are laid over the App's usual ones: write access to actions,
	// checks, contents, issues and pull_requests, and read access to metadata
	// and statuses. "none" takes one away.
	Permissions map[string]string
	Link        *wan.Link // between GitHub and its clients; nil is loopback
}

// Server is a running fake GitHub with one App, installed in one organisation.
type Server struct {
	WebURL, APIURL, GraphQLURL string // without a final slash
	AppID, InstallationID      int64
	PrivateKey                 string // the App's, in PEM
	WebhookSecret              string
	Org, Bot                   *User
	Traffic                    *traffic.Tap    // the request log, and faults
	Webhooks                   *webhook.Sender // the delivery log, and lost or late deliveries

	dir       string
	key       *rsa.PrivateKey
	started   time.Time
	listeners []*httptest.Server
	routes    []route
	audit     audit
	changes   signal
	ctx       context.Context // ends at Close
	cancel    context.CancelFunc
	workers   conc.WaitGroup
	closing   sync.Once

	mu           sync.Mutex
	lastID       int64
	skew         time.Duration
	installation installation
	tokens       map[string]*token
	users        map[string]*User
	memberships  []membership
	repos        []*Repo
	logLinks     map[string]logLink
	oauth        oauth
	registration registration
	assets       assets
	problems     []string
}

// appKey is shared by a process's servers, because making a key is slow.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// Start starts a server. The caller must Close it.
func Start(opts Options) (*Server, error) {
	if opts.Dir == "" {
		return nil, errors.New("start fake GitHub: no directory given")
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, fmt.Errorf("start fake GitHub: %w", err)
	}
	key, err := appKey()
	if err != nil {
		return nil, fmt.Errorf("make the App's key: %w", err)
	}
	s := &Server{
		PrivateKey:    string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		WebhookSecret: rand.Text(),
		dir:           dir, key: key, started: now(), routes: routes(),
		lastID: 1 << 32, // GitHub's ids have outgrown 32 bits
		tokens: map[string]*token{}, users: map[string]*User{}, logLinks: map[string]logLink{},
	}
	s.Org = s.account(cmp.Or(opts.Org, "acme"), "Organization")
	s.Bot = s.bot(Slug)
	s.AppID, s.InstallationID = s.Bot.AppID, s.nextID()
	s.installation.permissions = map[string]string{
		"actions": "write", "checks": "write", "contents": "write", "issues": "write", "pull_requests": "write",
		"metadata": "read", "statuses": "read",
	}
	maps.Copy(s.installation.permissions, opts.Permissions)
	maps.DeleteFunc(s.installation.permissions, func(_, level string) bool { return level == "none" })

	s.Traffic = traffic.New(s.changes.broadcast)
	s.Webhooks = webhook.New(s.WebhookSecret, s.changes.broadcast)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.workers.Go(func() { s.Webhooks.Run(s.ctx, opts.Link.OneWay()) })
	s.listen(opts.Enterprise, opts.Link)
	return s, nil
}

func (s *Server) listen(enterprise bool, over *wan.Link) {
	serve := func(h http.Handler) string {
		listener := httptest.NewUnstartedServer(h)
		listener.Listener = over.Listen(listener.Listener)
		listener.Start()
		s.listeners = append(s.listeners, listener)
		return listener.URL
	}
	web, api := s.Traffic.Wrap(http.HandlerFunc(s.serveWeb)), s.Traffic.Wrap(http.HandlerFunc(s.serveAPI))
	if !enterprise {
		s.WebURL, s.APIURL = serve(web), serve(api)
		s.GraphQLURL = s.APIURL + "/graphql"
		return
	}
	s.WebURL = serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/api/graphql":
			http.StripPrefix("/api", api).ServeHTTP(w, r)
		case strings.HasPrefix(path, "/api/v3/") && path != "/api/v3/graphql":
			http.StripPrefix("/api/v3", api).ServeHTTP(w, r)
		default:
			web.ServeHTTP(w, r)
		}
	}))
	s.APIURL, s.GraphQLURL = s.WebURL+"/api/v3", s.WebURL+"/api/graphql"
}

// Close stops the listeners, the deliveries and CI. The state stays readable.
func (s *Server) Close() {
	s.closing.Do(func() {
		unlock := s.read() // jobs start under the lock, so none starts after this
		s.cancel()
		unlock()
		s.Traffic.Close()
		for _, listener := range s.listeners {
			listener.CloseClientConnections()
			listener.Close()
		}
		s.workers.Wait()
	})
}

// SetWebhookURL says where the App takes its webhooks. Until then they are
// logged as dropped.
func (s *Server) SetWebhookURL(url string) { s.Webhooks.SetURL(url) }

// Problems lists unknown routes, steps of the story that failed and, under the
// build tag "full", departures from GitHub's schemas.
func (s *Server) Problems() []string {
	violations := s.audit.Violations()
	defer s.read()()
	return slices.Concat(s.problems, violations)
}

// WaitFor returns once done reports true. It asks again after each change to
// the fake, so done must depend on nothing else. It gives up when ctx ends or,
// if that has no deadline, after two minutes.
func (s *Server) WaitFor(ctx context.Context, done func() bool) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, maxWait)
		defer cancel()
	}
	for {
		changed := s.changes.next()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("wait for the fake GitHub: %w", context.Cause(ctx))
		}
	}
}

// read takes the lock and returns its release.
func (s *Server) read() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// write is read for changes: its release wakes every WaitFor.
func (s *Server) write() (unlock func()) {
	s.mu.Lock()
	return func() {
		s.mu.Unlock()
		s.changes.broadcast()
	}
}

func (s *Server) problemf(format string, args ...any) {
	s.problems = append(s.problems, fmt.Sprintf(format, args...))
}

// check records err as a problem, and reports whether there was none.
func (s *Server) check(err error) bool {
	if err != nil {
		s.problemf("%v", err)
	}
	return err == nil
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// now is the time as GitHub reports it, in whole seconds.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// signal wakes everyone who waits for the next change.
type signal struct {
	mu sync.Mutex
	ch chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) broadcast() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}
