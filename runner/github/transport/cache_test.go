package transport

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestCacheKeepsToItsSize(t *testing.T) {
	t.Parallel()
	var conditional atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conditional.Store(r.Header.Get("If-None-Match") != "")
		w.Header().Set("ETag", `"1"`)
		fmt.Fprint(w, strings.Repeat("x", 1000))
	}))
	defer server.Close()
	client := &http.Client{Transport: newCache(NewPool(), 20_000)}
	remembered := func(n int) bool {
		resp, err := client.Get(fmt.Sprint(server.URL, "/", n))
		check.OK(t, err)
		defer resp.Body.Close()
		_, _ = io.Copy(io.Discard, resp.Body)
		return conditional.Load()
	}
	for n := range 30 {
		remembered(n)
	}
	if newest, again, oldest := remembered(29), remembered(29), remembered(0); !newest || !again || oldest {
		t.Errorf("remembered the newest: %t, again: %t, the oldest: %t", newest, again, oldest)
	}
}
