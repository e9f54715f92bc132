package upstream

import (
	"cmp"
	"fmt"
	"net/netip"

	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// Exception lets jails reach a private host, or a range of private addresses.
// One of its fields is set.
type Exception struct {
	Host  hosts.Pattern
	Range netip.Prefix
}

// UnmarshalYAML reads a host or a range such as 10.1.0.0/16.
func (e *Exception) UnmarshalYAML(node *yaml.Node) error {
	if prefix, err := netip.ParsePrefix(node.Value); err == nil {
		*e = Exception{Range: prefix}
		return nil
	}
	host, err := hosts.Parse(node.Value)
	if err != nil {
		return fmt.Errorf("line %d: %w, or a range as 10.1.0.0/16", node.Line, err)
	}
	*e = Exception{Host: host}
	return nil
}

// Address is an IP address and a port. Port zero keeps the port of the request.
type Address struct{ netip.AddrPort }

// UnmarshalYAML reads an address with or without a port.
func (a *Address) UnmarshalYAML(node *yaml.Node) (err error) {
	if ip, err := netip.ParseAddr(node.Value); err == nil {
		a.AddrPort = netip.AddrPortFrom(ip, 0)
		return nil
	}
	if a.AddrPort, err = netip.ParseAddrPort(node.Value); err != nil {
		return fmt.Errorf("line %d: %.100q is not an address: write it as 10.1.2.3 or 10.1.2.3:8443", node.Line, node.Value)
	}
	return nil
}

func (a Address) withDefaultPort(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(a.Addr(), cmp.Or(a.Port(), port))
}
