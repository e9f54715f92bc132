package lfs

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

func TestParse(t *testing.T) {
	want := To([]byte("content"))
	for text, isPointer := range map[string]bool{
		want.String(): true,
		"\ufeff" + strings.ReplaceAll(want.String(), "\n", "\r\n"): true,
		want.String() + "more":                      false,
		Pointer{"../../key", 7}.String():            false,
		Pointer{want.OID, -1}.String():              false,
		strings.TrimSpace(want.String()) + "0e99\n": false,
	} {
		if got, ok := Parse([]byte(text)); ok != isPointer || ok && got != want {
			t.Errorf("Parse(%q) = %v, %t", text, got, ok)
		}
	}
}

// serve returns a server that offers one object, and answers for it with storage.
func serve(t *testing.T, p Pointer, storage http.HandlerFunc) Server {
	mux := http.NewServeMux()
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	mux.HandleFunc("/storage", storage)
	mux.Handle("/moved.git/", http.RedirectHandler("/storage", http.StatusTemporaryRedirect))
	mux.HandleFunc("/repo.git/info/lfs/objects/batch", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"objects": [{"oid": %q, "actions": {"download": {"href": %[2]q}, "upload": {"href": %[2]q}, "verify": {"href": %[2]q, "header": {"Pass": "verify"}}}}]}`,
			p.OID, web.URL+"/storage?signature=secret")
	})
	return Server{Remote: web.URL + "/repo.git", Token: func(context.Context, bool) (string, error) { return "token", nil }}
}

func TestOnlyTheRightContentIsCached(t *testing.T) {
	p := To([]byte("content"))
	says := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for name, c := range map[string]struct {
		storage http.HandlerFunc
		kind    failure.Kind
	}{
		"right":      {says("content"), ""},
		"other":      {says("CONTENT"), failure.User},
		"longer":     {says("content and more"), failure.User},
		"over quota": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }, failure.User},
		"down":       {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, failure.Transient},
		"cut":        {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, failure.Transient},
	} {
		cache := Cache(t.TempDir())
		err := cache.Fetch(t.Context(), serve(t, p, c.storage), []Pointer{p, p})[p]
		files, _ := os.ReadDir(string(cache))
		if c.kind == "" && (err != nil || len(files) != 1) || c.kind != "" && (!failure.Is(err, c.kind) || len(files) != 0) {
			t.Errorf("%s: got %v and %d files, want the kind %q", name, err, len(files), c.kind)
		}
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s: the error holds the signed address: %v", name, err)
		}
	}
}

func TestTheTokenFollowsNoRedirect(t *testing.T) {
	p := To([]byte("content"))
	server := serve(t, p, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	server.Remote = strings.Replace(server.Remote, "repo.git", "moved.git", 1)
	if err := Cache(t.TempDir()).Fetch(t.Context(), server, []Pointer{p})[p]; !failure.Is(err, failure.User) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestUploadIsVerified(t *testing.T) {
	p := To([]byte("content"))
	var seen atomic.Value
	seen.Store("")
	server := serve(t, p, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen.Store(fmt.Sprintf("%s%s %s%s %s;", seen.Load(), r.Method, r.Header.Get("Authorization"), r.Header.Get("Pass"), body))
	})
	want := fmt.Sprintf(`PUT  content;POST verify {"oid":%q,"size":7};`, p.OID)
	if got, err := server.Upload(t.Context(), []byte("content")); err != nil || got != p || seen.Load() != want {
		t.Errorf("got %v, %v after %q, want %q", got, err, seen.Load(), want)
	}
}
