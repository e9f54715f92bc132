package site

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	// uploadPath matches each form of address that GitHub has given an uploaded
	// image. The GUID is the same in all of them.
	uploadPath = regexp.MustCompile(`^/(?:user-attachments/assets/|[\w-]+/[\w.-]+/assets/\d+/|(?:storage/)?user/\d+/files/|\d+/\d+-)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:\.\w+)?$`)
	// filePath matches the address of any other upload.
	filePath = regexp.MustCompile(`^/(?:user-attachments|[\w-]+/[\w.-]+)/files/\d+/[^/]+$`)
)

// HoldsUploads reports whether u is on a host where this GitHub keeps attachments.
func (s Site) HoldsUploads(u *url.URL) bool {
	host := strings.ToLower(u.Host)
	switch {
	case u.Scheme != s.Web.Scheme || u.User != nil:
		return false
	case s.Web.Host != "github.com":
		return host == s.Web.Host || host == "media."+s.Web.Host || host == "objects-origin."+s.Web.Host
	}
	switch host {
	case "github.com", "user-images.githubusercontent.com", "private-user-images.githubusercontent.com",
		"github-production-user-asset-6210df.s3.amazonaws.com":
		return true
	}
	return false
}

// Upload reports whether an address is that of something uploaded to this
// GitHub. An image or a video also has an ID.
func (s Site) Upload(address string) (id string, ok bool) {
	u, err := url.Parse(address)
	if err != nil || !s.HoldsUploads(u) {
		return "", false
	}
	if match := uploadPath.FindStringSubmatch(u.Path); match != nil {
		return match[1], true
	}
	return "", filePath.MatchString(u.Path)
}
