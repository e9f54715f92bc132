package transport

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/simplelru"
)

// cache makes GETs conditional, since a 304 costs no quota. Every request
// still goes to GitHub with its own credentials, so an answer is never stale
// and never reaches an installation that may not see it.
type cache struct {
	next  http.RoundTripper
	limit int

	mu      sync.Mutex
	size    int
	entries *simplelru.LRU // of cached, by media type and URL
}

type cached struct {
	etag, link string
	body       []byte
}

func (c cached) size() int {
	const overhead = 512 // the key and the list's bookkeeping
	return len(c.body) + len(c.link) + overhead
}

func newCache(next http.RoundTripper, limit int) *cache {
	c := &cache{next: next, limit: limit}
	// NewLRU fails only on a size below one.
	c.entries, _ = simplelru.NewLRU(limit, func(_, entry any) { c.size -= entry.(cached).size() })
	return c
}

func (c *cache) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		return c.next.RoundTrip(req)
	}
	key := req.Header.Get("Accept") + " " + req.URL.String()
	entry, known := c.get(key)
	if known {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", entry.etag)
	}
	resp, err := c.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	switch etag := resp.Header.Get("ETag"); {
	case known && resp.StatusCode == http.StatusNotModified:
		resp.Body.Close()
		resp.StatusCode, resp.Status = http.StatusOK, "200 OK"
		if resp.Header.Get("Link") == "" && entry.link != "" {
			resp.Header.Set("Link", entry.link)
		}
	case resp.StatusCode == http.StatusOK && etag != "":
		defer resp.Body.Close()
		entry = cached{etag: etag, link: resp.Header.Get("Link")}
		if entry.body, err = io.ReadAll(resp.Body); err != nil {
			return nil, err
		}
		if !mayGrow(req, entry) {
			c.put(key, entry)
		}
	default:
		return resp, nil
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(entry.body)), int64(len(entry.body))
	return resp, nil
}

// mayGrow reports whether the entry is a list's last page and is full. Its
// ETag would not change when a further page appears.
func mayGrow(req *http.Request, entry cached) bool {
	var items []struct{}
	pageSize, err := strconv.Atoi(req.URL.Query().Get("per_page"))
	return err == nil && !strings.Contains(entry.link, `rel="next"`) &&
		json.Unmarshal(entry.body, &items) == nil && len(items) >= pageSize
}

func (c *cache) get(key string) (cached, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, _ := c.entries.Get(key)
	entry, ok := value.(cached)
	return entry, ok
}

func (c *cache) put(key string, entry cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if entry.size() > c.limit/8 {
		return
	}
	c.entries.Add(key, entry)
	for c.size += entry.size(); c.size > c.limit; {
		c.entries.RemoveOldest()
	}
}
