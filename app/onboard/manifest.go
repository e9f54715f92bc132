package onboard

import (
	"cmp"
	_ "embed"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

// appYAML is a copy of the app.yml at the top of the repository, which go:embed
// cannot reach. A test holds the two together.
//
//go:embed app.yml
var appYAML []byte

// longestName is GitHub's limit for an App's name.
const longestName = 34

type manifest struct {
	Name        string            `json:"name" yaml:"name"`
	Description string            `json:"description" yaml:"description"`
	URL         string            `json:"url" yaml:"url"`
	Public      bool              `json:"public" yaml:"public"`
	Permissions map[string]string `json:"default_permissions" yaml:"default_permissions"`
	Events      []string          `json:"default_events" yaml:"default_events"`

	Hook         hook     `json:"hook_attributes" yaml:"-"`
	RedirectURL  string   `json:"redirect_url" yaml:"-"`
	SetupURL     string   `json:"setup_url" yaml:"-"`
	CallbackURLs []string `json:"callback_urls" yaml:"-"`
}

type hook struct {
	URL string `json:"url"`
}

// appForm is what the admin typed.
type appForm struct {
	PublicURL, Organisation, WebURL string
	Workflows, Members              bool
}

// plan is a form that has been checked.
type plan struct {
	publicURL, organisation, webURL string
	workflows, members              bool
}

var login = regexp.MustCompile(`^\w[\w-]{0,38}$`)

// plan checks the form, over which the settings win. A complaint is for the admin.
func (f appForm) plan(cfg config.Config) (_ plan, complaint string) {
	if !cfg.OnGitHubCom() {
		f.WebURL = cfg.GitHub.WebURL
	}
	public, publicOK := origin(cmp.Or(cfg.Server.PublicURL, f.PublicURL))
	web, webOK := origin(cmp.Or(strings.TrimSpace(f.WebURL), config.Default().GitHub.WebURL))
	organisation := strings.TrimPrefix(strings.TrimSpace(f.Organisation), "@")
	switch {
	case !publicOK:
		return plan{}, "The public URL must be an address without a path, such as https://moltenhub.example.com."
	case !webOK:
		return plan{}, "The Enterprise Server must be an address without a path, such as https://github.example.com."
	case isLoopback(public.Hostname()):
		return plan{}, "GitHub cannot deliver webhooks to " + public.Hostname() + ", a loopback address. On a laptop, start a tunnel and give its address."
	case isPrivate(public.Hostname()) && web.Host == "github.com":
		return plan{}, "github.com cannot deliver webhooks to " + public.Hostname() + ", a private address. Give a public one, or that of a tunnel."
	case organisation != "" && !login.MatchString(organisation):
		return plan{}, "The organisation must be its name on GitHub, as in github.com/NAME."
	}
	return plan{public.String(), organisation, web.String(), f.Workflows, f.Members}, ""
}

// hostname admits no numeric last label, since resolvers take 127.1 for an address.
var hostname = regexp.MustCompile(`^([\w-]+\.)*[a-z][\w-]*\.?$`)

// origin parses an address that has only a scheme, which is https by default, and a host.
func origin(text string) (_ *url.URL, ok bool) {
	if text = strings.ToLower(strings.TrimSpace(text)); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil {
		return nil, false
	}
	address, notAddress := netip.ParseAddr(u.Hostname())
	return u, (u.Scheme == "https" || u.Scheme == "http") && u.String() == u.Scheme+"://"+u.Host &&
		(notAddress == nil && address.Zone() == "" || hostname.MatchString(u.Hostname()))
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // a name is no kind of address
	return address.IsLoopback() || address.Unmap().IsUnspecified() || strings.HasSuffix("."+strings.TrimSuffix(host, "."), ".localhost")
}

func isPrivate(host string) bool {
	address, _ := netip.ParseAddr(host) // as above
	return address.IsPrivate() || address.IsLinkLocalUnicast()
}

// formURL returns GitHub's page that takes the manifest.
func (p plan) formURL() string {
	if p.organisation == "" {
		return p.webURL + "/settings/apps/new"
	}
	return p.webURL + "/organizations/" + p.organisation + "/settings/apps/new"
}

// manifest completes app.yml. here is where the admin's browser reaches the server.
func (p plan) manifest(cfg config.Config, here string) (m manifest, err error) {
	if err := yamlfile.Decode(appYAML, &m); err != nil {
		return m, fmt.Errorf("read app.yml: %w", err)
	}
	if p.organisation != "" { // a name is unique on all of GitHub
		m.Name += "-" + p.organisation
		m.Name = strings.TrimRight(m.Name[:min(len(m.Name), longestName)], "-")
	}
	if p.workflows {
		m.Permissions["workflows"] = "write"
	}
	if p.members {
		m.Permissions["members"] = "read"
	}
	cfg.Server.PublicURL = p.publicURL
	m.Hook.URL, m.RedirectURL, m.SetupURL = p.publicURL+HookPath, here+returnPath, here+Path
	m.CallbackURLs = []string{cmp.Or(cfg.DashboardURL(), here) + auth.CallbackPath}
	return m, nil
}
