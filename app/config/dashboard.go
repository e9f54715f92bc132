package config

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

// Dashboard gives the pages, the API and the metrics a port of their own, so
// that the port which GitHub must reach serves nothing else.
type Dashboard struct {
	Address string `yaml:"address"` // default: server.address
	Port    int    `yaml:"port"`    // 0: share server.port
	// URL is where browsers reach the dashboard, if not at server.public_url.
	URL string `yaml:"url"`
	// Automatic hides the form for new tasks.
	Automatic bool `yaml:"automatic"`
}

// Normalize implements yamlfile.Normalizer.
func (d *Dashboard) Normalize() error {
	d.URL = strings.TrimRight(d.URL, "/")
	u, err := url.Parse(d.URL)
	switch {
	case d.Port < 0 || d.Port > 65535:
		return yamlfile.Invalid("port", "must be from 0 to 65535")
	case d.Port == 0 && d.Address != "":
		return yamlfile.Invalid("address", "needs dashboard.port")
	case d.URL != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.RequestURI() != "/"):
		return yamlfile.Invalid("url", "must be an http or https URL without a path")
	}
	return nil
}

// DashboardListen returns the dashboard's own address, or "" if it has none.
func (c *Config) DashboardListen() string {
	if c.Dashboard.Port == 0 {
		return ""
	}
	return net.JoinHostPort(cmp.Or(c.Dashboard.Address, c.Server.Address), strconv.Itoa(c.Dashboard.Port))
}

// DashboardURL returns where browsers reach the dashboard, or "" if that is not known.
func (c *Config) DashboardURL() string {
	if c.Dashboard.Port != 0 {
		return c.Dashboard.URL
	}
	return cmp.Or(c.Dashboard.URL, c.Server.PublicURL)
}
