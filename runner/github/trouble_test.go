package github

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const stubToken = "ghp_not-a-real-token"

// stub returns a repository whose API is the handler, for answers that a
// working GitHub does not give.
func stub(t *testing.T, handler http.HandlerFunc) *Repo {
	t.Helper()
	return repoAt(t, serve(t, handler))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func repoAt(t *testing.T, url string) *Repo {
	t.Helper()
	client, err := NewWithToken(githubapp.Config{WebURL: url, V3APIURL: url}, stubToken)
	check.OK(t, err)
	return client.Repo(task.Repo{Owner: "acme", Name: "widgets"})
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	type header = map[string]string
	reset := strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
	const secondary = `{"message":"slow down","documentation_url":"https://docs.github.com/rest#secondary-rate-limits"}`
	tests := map[string]struct {
		status  int
		header  header
		body    string
		kind    failure.Kind
		cause   string
		atLeast time.Duration
	}{
		"primary limit":             {403, header{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, `{}`, failure.Transient, "rate limit", 30 * time.Minute},
		"primary limit as 429":      {429, header{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, `{}`, failure.Transient, "rate limit", 30 * time.Minute},
		"secondary limit":           {403, header{"Retry-After": "120"}, secondary, failure.Transient, "rate limit", 2 * time.Minute},
		"secondary limit as 429":    {429, header{"Retry-After": "120"}, `{}`, failure.Transient, "rate limit", 2 * time.Minute},
		"secondary limit, no wait":  {403, nil, secondary, failure.Transient, "rate limit", time.Minute},
		"secondary limit, new link": {403, nil, `{"message":"You have exceeded a secondary rate limit"}`, failure.Transient, "rate limit", time.Minute},
		"bad token":                 {401, nil, `{"message":"Bad credentials"}`, failure.Credentials, "refused the credentials", 0},
		"missing permission": {
			403, header{"X-Accepted-GitHub-Permissions": "issues=read; pull_requests=read,contents=read"},
			`{"message":"Resource not accessible by integration"}`,
			failure.Credentials, "`issues: read` or `pull_requests: read` and `contents: read`", 0,
		},
		"archived": {403, nil, `{"message":"Repository was archived so is read-only."}`, failure.User, "archived", 0},
		"invalid":  {422, nil, `{"message":"Unprocessable","errors":["@team is wrong"]}`, failure.User, "`Unprocessable: @team is wrong`", 0},
		"deleted":  {410, nil, `{}`, failure.User, "does not exist", 0},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			repo := stub(t, func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				for key, value := range tt.header {
					w.Header().Set(key, value)
				}
				w.WriteHeader(tt.status)
				fmt.Fprint(w, tt.body)
			})
			_, err := repo.Issue(t.Context(), 1)
			check.Failure(t, err, tt.kind, tt.cause)
			if got := failure.Of(err); got.RetryAfter < tt.atLeast {
				t.Errorf("RetryAfter = %s, want at least %s", got.RetryAfter, tt.atLeast)
			}
			check.Same(t, "requests", requests.Load(), 1)
			check.Same(t, "is ErrNotFound", errors.Is(err, rest.ErrNotFound), tt.status == http.StatusGone)
		})
	}
}

func TestShortTroubleIsSatOut(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]http.HandlerFunc{
		"outage":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"hang-up":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut answer": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"number":`) },
		"not yet":    http.NotFound,
		"secondary limit": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"primary limit": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Unix()+1, 10))
			w.WriteHeader(http.StatusForbidden)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			repo := stub(t, func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1) == 1 {
					trouble(w, r)
					return
				}
				fmt.Fprint(w, `{"number":7}`)
			})
			if pull, err := repo.Pull(t.Context(), 7); err != nil || pull.Number != 7 {
				t.Errorf("got %+v, %v; want #7", pull, err)
			}
		})
	}
}

func TestRetriesAreBounded(t *testing.T) {
	t.Parallel()
	for code, kind := range map[int]failure.Kind{http.StatusServiceUnavailable: failure.Transient, http.StatusNotFound: failure.User} {
		t.Run(strconv.Itoa(code), func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			repo := stub(t, func(w http.ResponseWriter, _ *http.Request) { requests.Add(1); w.WriteHeader(code) })
			_, err := repo.Pull(t.Context(), 7)
			check.Failure(t, err, kind, "#7")
			check.Same(t, "requests", requests.Load(), rest.MaxTries)
		})
	}
}

func TestCancellationGivesItsCause(t *testing.T) {
	t.Parallel()
	stopped := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(t.Context())
	repo := stub(t, func(_ http.ResponseWriter, r *http.Request) { cancel(stopped); <-r.Context().Done() })
	if _, err := repo.Checks(ctx, "abc"); !errors.Is(err, stopped) {
		t.Errorf("got %v, want the context's cause", err)
	}
}

func TestListsArePagedAndRevalidatedOnOneConnection(t *testing.T) {
	t.Parallel()
	var total, fresh, connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		left := int(total.Load()) - max(page-1, 0)*rest.PageSize
		etag := fmt.Sprintf(`"%d"`, min(left, rest.PageSize))
		w.Header().Set("Cache-Control", "private, max-age=60")
		if r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		fresh.Add(1)
		w.Header().Set("ETag", etag)
		if left > rest.PageSize {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, max(page, 1)+1))
		}
		fmt.Fprintf(w, "[{}%s]", strings.Repeat(",{}", min(left, rest.PageSize)-1))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)

	repo := repoAt(t, server.URL)
	for _, step := range []struct{ total, fresh int32 }{{99, 1}, {99, 0}, {100, 1}, {101, 2}, {101, 0}, {250, 2}} {
		total.Store(step.total)
		comments, err := repo.Comments(t.Context(), 1)
		if got := fresh.Swap(0); err != nil || len(comments) != int(step.total) || got != step.fresh {
			t.Errorf("got %d comments in %d full answers, %v; want %+v", len(comments), got, err, step)
		}
	}
	check.Same(t, "connections", connections.Load(), 1)
}

func TestCredentialsStayWithTheAPI(t *testing.T) {
	t.Parallel()
	var sent atomic.Value
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Header.Get("Authorization"))
		fmt.Fprint(w, `{}`)
	})
	repo := stub(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) })
	if _, err := repo.Issue(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	check.Same(t, "Authorization at the other host", sent.Load(), "")
}

func TestAFailedDownloadDoesNotShowItsAddress(t *testing.T) {
	t.Parallel()
	storage := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	repo := stub(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/logs") {
			http.Redirect(w, r, storage+"/log?sig=signature", http.StatusFound)
			return
		}
		http.NotFound(w, r)
	})
	_, err := repo.Evidence(t.Context(), checks.Check{ID: 1, Source: checks.Job})
	check.Failure(t, err, failure.Transient, "log")
	if text := err.Error(); strings.Contains(text, "signature") || strings.Contains(text, stubToken) {
		t.Errorf("the error holds a secret: %s", text)
	}
}
