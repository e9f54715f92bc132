package gateway

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// Origin is a host and the way it is spoken to.
type Origin struct {
	Scheme string        // https or http
	Target hosts.Pattern // one host, with its port
}

func parseOrigin(scheme, host string) (Origin, error) {
	target, err := hosts.ParseOrigin(scheme, host)
	return Origin{scheme, target}, err
}

// UnmarshalYAML reads a host, which is taken for https unless it begins with http://.
func (o *Origin) UnmarshalYAML(node *yaml.Node) (err error) {
	scheme, host, ok := strings.Cut(node.Value, "://")
	if !ok {
		scheme, host = "https", node.Value
	}
	if *o, err = parseOrigin(strings.ToLower(scheme), strings.TrimSuffix(host, "/")); err != nil {
		// The value is not quoted: it may be a URL with a password.
		return fmt.Errorf("line %d: write one host, as example.com or http://example.com:8080, with no path or login", node.Line)
	}
	return nil
}

// host is the origin's Host header, which leaves out the scheme's own port.
func (o Origin) host() string {
	bare := hosts.Pattern{Name: o.Target.Name}.String()
	if implied, _ := parseOrigin(o.Scheme, bare); implied == o {
		return bare
	}
	return o.Target.String()
}
