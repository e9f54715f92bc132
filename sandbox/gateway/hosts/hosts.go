// Package hosts reads and matches the host names in network settings.
//
// A pattern is a name or an IP address, with an optional port:
//
//	registry.example.com        ports 80 and 443
//	registry.example.com:8443   that port only
//	*.example.com               every name below example.com, but not itself
//	[2001:db8::1]:8443
//
// Letter case and a final dot make no difference.
package hosts

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxNameLength = 253

var validName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)

// Pattern stands for one host or, with a wildcard, for many.
type Pattern struct {
	Name string // in lower case
	Port uint16 // zero: 80 and 443
}

// Parse reads a pattern.
func Parse(text string) (Pattern, error) {
	invalid := fmt.Errorf("%.100q is not a host: write it as example.com, example.com:8443 or *.example.com", text)
	p := Pattern{Name: text}
	if name, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Pattern{}, invalid
		}
		p = Pattern{name, uint16(number)}
	}
	if address, err := netip.ParseAddr(strings.Trim(p.Name, "[]")); err == nil && address.Zone() == "" {
		p.Name = address.Unmap().String()
		return p, nil
	}
	p.Name = strings.TrimSuffix(strings.ToLower(p.Name), ".")
	if len(p.Name) > maxNameLength || !validName.MatchString(p.Name) {
		return Pattern{}, invalid
	}
	return p, nil
}

// ParseTarget reads the one host that a request is for.
func ParseTarget(text string, defaultPort uint16) (Pattern, error) {
	p, err := Parse(text)
	if err != nil || p.IsWildcard() {
		return Pattern{}, fmt.Errorf("%.100q is not a host", text)
	}
	if p.Port == 0 {
		p.Port = defaultPort
	}
	return p, nil
}

// ParseOrigin is ParseTarget for the host of an http or https URL.
func ParseOrigin(scheme, host string) (Pattern, error) {
	switch scheme {
	case "https":
		return ParseTarget(host, 443)
	case "http":
		return ParseTarget(host, 80)
	}
	return Pattern{}, fmt.Errorf("%.20q is neither http nor https", scheme)
}

// IsWildcard reports whether p stands for many names.
func (p Pattern) IsWildcard() bool { return strings.HasPrefix(p.Name, "*") }

// Covers reports whether p matches every host that other does.
func (p Pattern) Covers(other Pattern) bool {
	if p.Port != other.Port && p.Port != other.Short().Port {
		return false
	}
	if !p.IsWildcard() {
		return p.Name == other.Name
	}
	_, notAddress := netip.ParseAddr(other.Name)
	return notAddress != nil && strings.HasSuffix(other.Name, p.Name[1:])
}

// Short returns p without its port if that is 80 or 443.
func (p Pattern) Short() Pattern {
	if p.Port == 80 || p.Port == 443 {
		p.Port = 0
	}
	return p
}

// String returns p in the form that Parse reads and that a URL holds.
func (p Pattern) String() string {
	return strings.TrimSuffix(net.JoinHostPort(p.Name, strconv.Itoa(int(p.Port))), ":0")
}

// UnmarshalYAML reads a pattern, naming the line of a bad one.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) (err error) {
	if *p, err = Parse(node.Value); err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

// List is a set of patterns.
type List []Pattern

// Valid returns the patterns among texts. Any other text matches no host.
func Valid(texts []string) List {
	var list List
	for _, text := range texts {
		if p, err := Parse(text); err == nil {
			list = append(list, p)
		}
	}
	return list
}

// Covers reports whether some pattern in l covers other.
func (l List) Covers(other Pattern) bool {
	return slices.ContainsFunc(l, func(p Pattern) bool { return p.Covers(other) })
}
