package gateway

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// maxReadBytes bounds the URL and headers of a read under packages, which are
// all that it can carry out. Signed download URLs reach about 2 KiB.
const maxReadBytes = 8 << 10

const (
	reasonPrivate = "its address is not public, and the operator's network.private_hosts does not list it"
	reasonFronted = "it was asked for on a connection to another host"
)

// hostRefusal returns why the jail may not reach target, or "" if it may.
func (s *Session) hostRefusal(target hosts.Pattern) string {
	switch mode := s.grant.Network.Mode; {
	case mode == Public, s.allowed.Covers(target):
		return ""
	case mode == Packages:
		return s.grant.Setting + " is packages, and the host was not used by trusted set-up nor listed in the operator's network.package_hosts"
	case mode == Listed:
		return s.grant.Setting + " does not list it"
	default:
		return s.grant.Setting + " is none"
	}
}

// requestRefusal returns why the jail may not send r to target, or "" if it may.
func (s *Session) requestRefusal(r *http.Request, target hosts.Pattern) string {
	if reason := s.hostRefusal(target); reason != "" || s.grant.Network.Mode != Packages {
		return reason
	}
	if !isRead(r) {
		return s.grant.Setting + " is packages, which allows only GET and HEAD, with no body or upgrade"
	}
	size := len(r.RequestURI)
	for _, values := range readHeader(r.Header) {
		size += len(values[0])
	}
	if size > maxReadBytes {
		return fmt.Sprintf("%s is packages, which limits a URL and its headers to %d KiB", s.grant.Setting, maxReadBytes>>10)
	}
	return ""
}

// credentials returns the operator's entries that this jail may use on target.
func (s *Session) credentials(target hosts.Pattern) []Credential {
	if !s.grant.Credentials {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.gateway.config.Credentials), func(c Credential) bool { return c.Host.Target != target })
}

// credentialFor returns the entry to sign r with, or nil.
func (s *Session) credentialFor(r *http.Request, origin Origin) *Credential {
	for _, credential := range s.credentials(origin.Target) {
		if credential.Host == origin && isRead(r) {
			return &credential
		}
	}
	return nil
}

func isRead(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) &&
		r.ContentLength == 0 && len(r.Header["Upgrade"]) == 0
}

// readHeader keeps what a download needs. Other headers can make a read act
// as a write (X-HTTP-Method-Override), steer it to another site
// (X-Forwarded-Host) or tie it to a stranger's account (Authorization).
func readHeader(header http.Header) http.Header {
	kept := http.Header{}
	for _, name := range []string{
		"Accept", "Accept-Encoding", "Cache-Control", "Git-Protocol",
		"If-Modified-Since", "If-None-Match", "If-Range", "Range", "User-Agent",
	} {
		if value := header.Get(name); value != "" {
			kept.Set(name, value)
		}
	}
	return kept
}
