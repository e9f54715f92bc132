package github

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

// endpoints are the addresses of one GitHub.
type endpoints struct{ web, rest, graphQL *url.URL }

// newEndpoints lets each address follow the one before it unless it is given.
// github.com's own addresses count as not given, so that defaults which were
// left in place never send it an Enterprise Server's credentials.
func newEndpoints(config githubapp.Config) (endpoints, error) {
	web, err := parseEndpoint("web_url", cmp.Or(config.WebURL, publicWeb))
	if err != nil {
		return endpoints{}, err
	}
	usual := web.String() + "/api/v3"
	if web.Host == "github.com" || strings.HasSuffix(web.Host, ".ghe.com") {
		usual = "https://api." + web.Host
	}
	rest, err := parseEndpoint("v3_api_url", cmp.Or(unless(config.V3APIURL, publicAPI), usual))
	if err != nil {
		return endpoints{}, err
	}
	usual = strings.TrimSuffix(rest.String(), "/v3") + "/graphql"
	graphQL, err := parseEndpoint("v4_api_url", cmp.Or(unless(config.V4APIURL, publicAPI+"/graphql"), usual))
	if err != nil {
		return endpoints{}, err
	}
	rest.Path += "/"
	return endpoints{web, rest, graphQL}, nil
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

// servesAPI reports whether u may be sent credentials.
func (e endpoints) servesAPI(u *url.URL) bool {
	same := func(api *url.URL) bool { return u.Scheme == api.Scheme && strings.EqualFold(u.Host, api.Host) }
	return same(e.rest) || same(e.graphQL)
}

// noreply returns the address by which GitHub attributes commits to a user.
func (e endpoints) noreply(id int64, login string) string {
	return fmt.Sprintf("%d+%s@users.noreply.%s", id, login, e.web.Hostname())
}

var (
	scpRemote = regexp.MustCompile(`^((?:[^/@:]+@)?[^/:]+):/?([^/].*)$`)
	repoPath  = regexp.MustCompile(`^/(\w[\w-]*)/([\w.-]+?)(?i:\.git)?/*$`)
)

// repository returns the repository that a git remote names on this GitHub.
func (e endpoints) repository(remote string) (owner, name string, ok bool) {
	u, err := url.Parse(scpRemote.ReplaceAllString(strings.TrimSpace(remote), "ssh://$1/$2"))
	if err != nil {
		return "", "", false
	}
	path := u.Path
	switch u.Scheme {
	case "http", "https":
		path, ok = strings.CutPrefix(path, e.web.Path)
		ok = ok && strings.TrimPrefix(strings.ToLower(u.Host), "www.") == strings.TrimPrefix(e.web.Host, "www.")
	case "ssh":
		ok = strings.EqualFold(u.Hostname(), e.web.Hostname())
	}
	match := repoPath.FindStringSubmatch(path)
	if !ok || match == nil || strings.Trim(match[2], ".") == "" {
		return "", "", false
	}
	return match[1], match[2], true
}
