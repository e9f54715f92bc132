package fakegithub

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/renderer/html"
)

const (
	uploadsPath = "/user-attachments/assets/"
	signedLife  = 5 * time.Minute
)

// assets is the content that GitHub keeps outside git.
type assets struct {
	uploads map[string]upload // by GUID
	links   map[string]link   // by signature
	lfs     map[lfsObject]string
}

type upload struct {
	repo    *Repo
	content string
}

// link is what a signed address allows.
type link struct {
	method, path string
	expires      time.Time
}

// sign returns an address of the web host that needs no login.
func (s *Server) sign(method, path string) string {
	if s.assets.links == nil {
		s.assets.links = map[string]link{}
	}
	signature := rand.Text()
	s.assets.links[signature] = link{method, path, time.Now().Add(s.skew + signedLife)}
	return s.WebURL + path + "?jwt=" + signature
}

// isSigned also refuses a second credential, as GitHub's storage does.
func (s *Server) isSigned(r *http.Request) bool {
	l := s.assets.links[r.URL.Query().Get("jwt")]
	return l.method == r.Method && l.path == r.URL.Path && time.Now().Add(s.skew).Before(l.expires) && r.Header.Get("Authorization") == ""
}

// Upload has a person drop an image into a comment box, and returns the address
// that GitHub writes there. In a private repository, that needs a browser's login.
func (r *Repo) Upload(content string) string {
	defer r.s.write()()
	if r.s.assets.uploads == nil {
		r.s.assets.uploads = map[string]upload{}
	}
	guid := fmt.Sprintf("5d41402a-bc4b-4a76-b971-%012x", r.s.nextID())
	r.s.assets.uploads[guid] = upload{r, content}
	return r.s.WebURL + uploadsPath + guid
}

var uploadPath = regexp.MustCompile(`^(?:` + uploadsPath + `|/1/1-)([0-9a-f-]{36})(\.png)?$`)

// serveAssets answers for uploads and Git LFS, and reports whether it did.
func (s *Server) serveAssets(w http.ResponseWriter, r *http.Request) bool {
	m := uploadPath.FindStringSubmatch(r.URL.Path)
	if m == nil {
		return s.serveLFS(w, r)
	}
	defer s.write()()
	switch u, found := s.assets.uploads[m[1]]; {
	case found && s.isSigned(r):
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write([]byte(u.content))
	case found && m[2] == "" && !u.repo.private:
		http.Redirect(w, r, s.signUpload(m[1]), http.StatusFound)
	default:
		http.NotFound(w, r)
	}
	return true
}

func (s *Server) signUpload(guid string) string { return s.sign(http.MethodGet, "/1/1-"+guid+".png") }

// rendered adds body_html to an answer's item or items, if the caller asks for it.
func (c *call) rendered(answer []byte) []byte {
	if c.Header.Get("Accept") != "application/vnd.github.full+json" {
		return answer
	}
	var decoded any
	decoder := json.NewDecoder(bytes.NewReader(answer))
	decoder.UseNumber()
	c.s.check(decoder.Decode(&decoded))
	items, isList := decoded.([]any)
	if !isList {
		items = []any{decoded}
	}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if body, ok := fields["body"].(string); ok {
			fields["body_html"] = c.render(body)
		}
	}
	answer, err := json.Marshal(decoded)
	c.s.check(err)
	return answer
}

func (c *call) render(body string) string {
	var out strings.Builder
	c.s.check(goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(body), &out))
	page := out.String()
	for guid, u := range c.s.assets.uploads {
		if source := `src="` + c.s.WebURL + uploadsPath + guid; u.repo == c.repo && strings.Contains(page, source) {
			page = strings.ReplaceAll(page, source, `src="`+c.s.signUpload(guid))
		}
	}
	return page
}
