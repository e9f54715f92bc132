package fakegithub

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// call is an API request, with what its path names already looked up.
type call struct {
	*http.Request
	s       *Server
	body    []byte
	header  http.Header // of the answer
	secret  string
	token   *token
	repo    *Repo
	issue   *Issue
	pull    *Pull
	comment *Comment
}

type reply struct {
	status int
	body   any
}

type handler func(*call) reply

type route struct {
	operation string // as GitHub's description spells it: "GET /users/{username}"
	pattern   *regexp.Regexp
	need      string
	handle    handler
}

var parameter = regexp.MustCompile(`\{\w+\}`)

// on makes a route. It cannot use a ServeMux, because GitHub's paths overlap
// and have parameters with slashes in the middle.
func on(operation, need string, handle handler) route {
	pattern := parameter.ReplaceAllStringFunc(operation, func(p string) string {
		name, value := strings.Trim(p, "{}"), `[^/]+`
		switch {
		case strings.HasSuffix(name, "_id"), strings.HasSuffix(name, "_number"):
			value = `\d+`
		case name == "path", name == "branch", name == "ref", name == "name":
			value = `.*`
		}
		return "(?P<" + name + ">" + value + ")"
	})
	return route{operation: operation, pattern: regexp.MustCompile("^" + pattern + "$"), need: need, handle: handle}
}

// with decodes the request's body for a handler.
func with[T any](handle func(*call, T) reply) handler {
	return func(c *call) reply {
		var in T
		if len(c.body) > 0 && json.Unmarshal(c.body, &in) != nil {
			return refuse(http.StatusBadRequest, "Problems parsing JSON")
		}
		return handle(c, in)
	}
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // in memory: the tap has received it
	c := &call{Request: r, s: s, body: body, header: w.Header()}
	status, answer := c.answer()
	if answer != nil {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
	}
	if r.Method == http.MethodGet && status == http.StatusOK {
		etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(answer))
		w.Header().Set("ETag", etag)
		w.Header().Set("Cache-Control", "private, max-age=60, s-maxage=60")
		w.Header().Set("Vary", "Accept, Authorization")
		if r.Header.Get("If-None-Match") == etag {
			status, answer = http.StatusNotModified, nil
		}
	}
	w.WriteHeader(status)
	_, _ = w.Write(answer)
}

func (c *call) answer() (status int, body []byte) {
	defer c.s.write()()
	encode := func(r reply) (int, []byte) {
		if r.body == nil {
			return r.status, nil
		}
		body, err := json.Marshal(r.body)
		c.s.check(err)
		return r.status, c.rendered(body)
	}
	for _, route := range c.s.routes {
		values := route.pattern.FindStringSubmatch(c.Method + " " + c.URL.Path)
		if values == nil {
			continue
		}
		for i, name := range route.pattern.SubexpNames() {
			c.SetPathValue(name, values[i])
		}
		status, body = encode(c.dispatch(route))
		c.s.audit.Exchange(route.operation, c.Request, c.body, status, body)
		return status, body
	}
	c.s.problemf("unknown route: %s %s", c.Method, c.URL.Path)
	return encode(notFound())
}

func (c *call) dispatch(route route) reply {
	if refusal := c.authorise(route.need); refusal != nil {
		return *refusal
	}
	if number := c.PathValue("issue_number") + c.PathValue("pull_number"); number != "" {
		n, _ := strconv.Atoi(number)
		if c.issue = c.repo.issue(n); c.issue == nil {
			return notFound()
		}
		if c.pull = c.issue.pull; c.pull == nil && c.PathValue("pull_number") != "" {
			return notFound()
		}
	}
	if c.PathValue("comment_id") != "" {
		c.comment = c.repo.comments[c.id("comment_id")]
		if c.comment == nil || (c.comment.thread != nil) != strings.Contains(route.operation, "/pulls/") {
			return notFound()
		}
	}
	return route.handle(c)
}

// id returns a numeric path parameter. One that overflows names nothing.
func (c *call) id(name string) int64 {
	id, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return id
}

func (c *call) query(name string) string { return c.URL.Query().Get(name) }

// wants reports whether a filter in the query is absent or equals value.
func (c *call) wants(filter, value string) bool {
	return c.query(filter) == "" || c.query(filter) == value
}

// since returns the query's "since", or the zero time.
func (c *call) since() time.Time {
	since, _ := time.Parse(time.RFC3339, c.query("since"))
	return since
}

// page returns the items that the query asks for and sets the Link header.
func page[T any](c *call, items []T) []T {
	size, _ := strconv.Atoi(c.query("per_page"))
	if size <= 0 {
		size = 30
	}
	size = min(size, 100)
	last := max(1, (len(items)+size-1)/size)
	number, _ := strconv.Atoi(c.query("page"))
	number = min(max(number, 1), last+1)

	var links []string
	link := func(rel string, number int) {
		query := c.URL.Query()
		query.Set("page", strconv.Itoa(number))
		links = append(links, fmt.Sprintf(`<%s%s?%s>; rel="%s"`, c.s.APIURL, c.URL.EscapedPath(), query.Encode(), rel))
	}
	if number < last {
		link("next", number+1)
		link("last", last)
	}
	if number > 1 {
		link("prev", number-1)
		link("first", 1)
	}
	if links != nil {
		c.header.Set("Link", strings.Join(links, ", "))
	}
	return items[min((number-1)*size, len(items)):min(number*size, len(items))]
}

func ok(body any) reply      { return reply{http.StatusOK, body} }
func created(body any) reply { return reply{http.StatusCreated, body} }
func noContent() reply       { return reply{status: http.StatusNoContent} }
func notFound() reply        { return refuse(http.StatusNotFound, "Not Found") }

func refuse(status int, message string, details ...any) reply {
	return reply{status, wire.Error{
		Message: message, Errors: details, Status: strconv.Itoa(status), DocumentationURL: "https://docs.github.com/rest",
	}}
}

func unprocessable(message string, details ...any) reply {
	return refuse(http.StatusUnprocessableEntity, message, details...)
}

// invalid refuses a field's value, with a message if GitHub gives one.
func invalid(resource, field, message string) reply {
	code := "custom"
	if message == "" {
		code = "invalid"
	}
	return unprocessable("Validation Failed", wire.FieldError{Resource: resource, Field: field, Code: code, Message: message})
}

// each maps items. The result is never nil, which JSON would show as null.
func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// where returns a new slice of the items that keep accepts.
func where[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// find returns the last item that matches, which is the newest, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	for _, item := range slices.Backward(items) {
		if match(item) {
			return item
		}
	}
	return nil
}
