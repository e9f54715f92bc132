// Package site knows the addresses of one GitHub: where its APIs are, which
// repository a remote names there, and which hosts keep its attachments. It
// makes no request.
package site

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

const (
	publicWeb = "https://github.com"
	publicAPI = "https://api.github.com"
)

// Site holds the addresses of one GitHub.
type Site struct{ Web, REST, GraphQL *url.URL }

// New lets each address follow the one before it unless it is given.
// github.com's own addresses count as not given, so that defaults which were
// left in place never send it an Enterprise Server's credentials.
func New(config githubapp.Config) (Site, error) {
	web, err := parseEndpoint("web_url", cmp.Or(config.WebURL, publicWeb))
	if err != nil {
		return Site{}, err
	}
	usual := web.String() + "/api/v3"
	if web.Host == "github.com" || strings.HasSuffix(web.Host, ".ghe.com") {
		usual = "https://api." + web.Host
	}
	rest, err := parseEndpoint("v3_api_url", cmp.Or(unless(config.V3APIURL, publicAPI), usual))
	if err != nil {
		return Site{}, err
	}
	usual = strings.TrimSuffix(rest.String(), "/v3") + "/graphql"
	graphQL, err := parseEndpoint("v4_api_url", cmp.Or(unless(config.V4APIURL, publicAPI+"/graphql"), usual))
	if err != nil {
		return Site{}, err
	}
	rest.Path += "/"
	return Site{web, rest, graphQL}, nil
}

func unless(address, public string) string {
	if strings.EqualFold(strings.TrimRight(address, "/"), public) {
		return ""
	}
	return address
}

func parseEndpoint(key, address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil {
		return nil, failure.New(failure.Infrastructure,
			fmt.Sprintf("github.%s must be an http or https address with no password in it.", key),
			"Correct it in the server's settings.")
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// ServesAPI reports whether u may be sent credentials.
func (s Site) ServesAPI(u *url.URL) bool {
	same := func(api *url.URL) bool { return u.Scheme == api.Scheme && strings.EqualFold(u.Host, api.Host) }
	return same(s.REST) || same(s.GraphQL)
}

// Noreply returns the address by which GitHub attributes commits to a user.
func (s Site) Noreply(id int64, login string) string {
	return fmt.Sprintf("%d+%s@users.noreply.%s", id, login, s.Web.Hostname())
}

var (
	scpRemote = regexp.MustCompile(`^((?:[^/@:]+@)?[^/:]+):/?([^/].*)$`)
	repoPath  = regexp.MustCompile(`^/(\w[\w-]*)/([\w.-]+?)(?i:\.git)?/*$`)
)

// Repository returns the repository that a git remote names on this GitHub.
func (s Site) Repository(remote string) (owner, name string, ok bool) {
	u, err := url.Parse(scpRemote.ReplaceAllString(strings.TrimSpace(remote), "ssh://$1/$2"))
	if err != nil {
		return "", "", false
	}
	path := u.Path
	switch u.Scheme {
	case "http", "https":
		path, ok = strings.CutPrefix(path, s.Web.Path)
		ok = ok && strings.TrimPrefix(strings.ToLower(u.Host), "www.") == strings.TrimPrefix(s.Web.Host, "www.")
	case "ssh":
		ok = strings.EqualFold(u.Hostname(), s.Web.Hostname())
	}
	match := repoPath.FindStringSubmatch(path)
	if !ok || match == nil || strings.Trim(match[2], ".") == "" {
		return "", "", false
	}
	return match[1], match[2], true
}
