package fakegithub

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

// Patterns for the request log.
const (
	LFSBatch    = "POST /*/*/info/lfs/objects/batch"
	LFSDownload = "GET /lfs-storage/*/*/*"
	LFSUpload   = "PUT /lfs-storage/*/*/*"
)

const lfsMediaType = "application/vnd.git-lfs+json"

var (
	lfsBatchPath   = regexp.MustCompile(`^/([^/]+)/([^/]+)\.git/info/lfs/objects/batch$`)
	lfsStoragePath = regexp.MustCompile(`^/lfs-storage/([^/]+)/([^/]+)/([0-9a-f]{64})$`)
)

type lfsObject struct {
	repo *Repo
	oid  string
}

func oidOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// LFSPointer returns what git holds in the place of some content.
func LFSPointer(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oidOf(content), len(content))
}

// PushLFS has a person upload the content of LFS files.
func (r *Repo) PushLFS(contents ...string) {
	defer r.s.write()()
	for _, content := range contents {
		r.storeLFS(content)
	}
}

// HasLFS reports whether the repository's LFS server has some content.
func (r *Repo) HasLFS(content string) bool {
	defer r.s.read()()
	_, found := r.s.assets.lfs[lfsObject{r, oidOf(content)}]
	return found
}

func (r *Repo) storeLFS(content string) {
	if r.s.assets.lfs == nil {
		r.s.assets.lfs = map[lfsObject]string{}
	}
	r.s.assets.lfs[lfsObject{r, oidOf(content)}] = content
}

func (s *Server) serveLFS(w http.ResponseWriter, r *http.Request) bool {
	defer s.write()()
	if m := lfsBatchPath.FindStringSubmatch(r.URL.Path); m != nil {
		s.serveBatch(w, r, s.findRepo(m[1], m[2]))
		return true
	}
	m := lfsStoragePath.FindStringSubmatch(r.URL.Path)
	if m == nil {
		return false
	}
	body, _ := io.ReadAll(r.Body) // in memory: the tap has received it
	switch repo := s.findRepo(m[1], m[2]); {
	case !s.isSigned(r):
		http.Error(w, "The signature is not valid.", http.StatusForbidden)
	case r.Method == http.MethodGet:
		_, _ = io.WriteString(w, s.assets.lfs[lfsObject{repo, m[3]}])
	case oidOf(string(body)) != m[3]:
		http.Error(w, "The content does not match its hash.", http.StatusBadRequest)
	default:
		repo.storeLFS(string(body))
	}
	return true
}

type (
	lfsAction struct {
		Href string `json:"href"`
	}
	lfsError struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	lfsEntry struct {
		OID     string               `json:"oid"`
		Size    int64                `json:"size"`
		Actions map[string]lfsAction `json:"actions,omitempty"`
		Error   *lfsError            `json:"error,omitempty"`
	}
	lfsBatch struct {
		Operation string     `json:"operation,omitempty"`
		Objects   []lfsEntry `json:"objects"`
	}
)

func (s *Server) serveBatch(w http.ResponseWriter, r *http.Request, repo *Repo) {
	var in lfsBatch
	err := json.NewDecoder(r.Body).Decode(&in)
	_, secret, _ := r.BasicAuth()
	uploading := in.Operation == "upload"
	status, message := s.admitGit(repo, s.liveToken(secret), r.Header.Get("Authorization") != "", uploading)
	switch {
	case status != http.StatusOK:
	case r.Header.Get("Accept") != lfsMediaType:
		status, message = http.StatusNotAcceptable, "The media type is not that of Git LFS."
	case err != nil || !uploading && in.Operation != "download":
		status, message = http.StatusUnprocessableEntity, "The request is not valid."
	case len(in.Objects) > 100:
		status, message = http.StatusRequestEntityTooLarge, "More than 100 objects specified."
	}
	if status != http.StatusOK {
		http.Error(w, message, status)
		return
	}
	for i, entry := range in.Objects {
		path := "/lfs-storage/" + repo.FullName + "/" + entry.OID
		switch _, found := s.assets.lfs[lfsObject{repo, entry.OID}]; {
		case uploading && !found:
			in.Objects[i].Actions = map[string]lfsAction{"upload": {s.sign(http.MethodPut, path)}}
		case !found:
			in.Objects[i].Error = &lfsError{http.StatusNotFound, "Object does not exist on the server"}
		case !uploading:
			in.Objects[i].Actions = map[string]lfsAction{"download": {s.sign(http.MethodGet, path)}}
		}
	}
	w.Header().Set("Content-Type", lfsMediaType)
	s.check(json.NewEncoder(w).Encode(lfsBatch{Objects: in.Objects}))
}
