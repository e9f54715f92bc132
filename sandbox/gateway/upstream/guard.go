package upstream

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// nextAddressAfter is how long an address gets while the name has others to try.
const nextAddressAfter = 3 * time.Second

// ErrPrivate refuses a host whose address is not on the public internet.
var ErrPrivate = errors.New("its address is not public")

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")

	// reserved adds to what netip calls private or not global.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // this network
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier NAT, mesh VPNs
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),     // documentation
		netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
		netip.MustParsePrefix("198.51.100.0/24"),  // documentation
		netip.MustParsePrefix("203.0.113.0/24"),   // documentation
		netip.MustParsePrefix("240.0.0.0/4"),      // future use
		netip.MustParsePrefix("2001::/23"),        // protocol assignments, Teredo
		netip.MustParsePrefix("2001:db8::/32"),    // documentation
		netip.MustParsePrefix("2002::/16"),        // 6to4, which wraps any IPv4 address
		netip.MustParsePrefix("3fff::/20"),        // documentation
	}
)

func isPublic(address netip.Addr) bool {
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	if !address.IsGlobalUnicast() || address.IsPrivate() || (address.Is6() && !globalIPv6.Contains(address)) {
		return false
	}
	return !slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(address) })
}

func (c *Client) isListed(target hosts.Pattern) bool {
	return slices.ContainsFunc(c.options.Private, func(e Exception) bool { return e.Host.Covers(target) })
}

// resolve returns the addresses of target, or ErrPrivate if any may not be dialled.
func (c *Client) resolve(ctx context.Context, target hosts.Pattern) ([]netip.AddrPort, error) {
	literal, err := netip.ParseAddr(target.Name)
	found := []netip.Addr{literal}
	if err != nil {
		if found, err = c.options.Resolver.LookupNetIP(ctx, "ip", target.Name); err != nil {
			return nil, err
		}
	}
	var checked []netip.AddrPort
	for _, address := range found {
		address = address.Unmap()
		inRange := func(e Exception) bool { return e.Range.Contains(address) }
		if !isPublic(address) && !c.isListed(target) && !slices.ContainsFunc(c.options.Private, inRange) {
			return nil, ErrPrivate
		}
		checked = append(checked, netip.AddrPortFrom(address, target.Port))
	}
	return checked, nil
}

// fixedAddress returns the operator's address for target. An entry that names
// the port wins over one that does not.
func (c *Client) fixedAddress(target hosts.Pattern) (netip.AddrPort, bool) {
	for _, key := range []hosts.Pattern{target, target.Short()} {
		if address, ok := c.options.Addresses[key]; ok {
			return address.withDefaultPort(target.Port), true
		}
	}
	return netip.AddrPort{}, false
}

func (c *Client) dial(ctx context.Context, target hosts.Pattern) (net.Conn, error) {
	if address, ok := c.fixedAddress(target); ok {
		return c.dialWithin(ctx, address, connectTimeout)
	}
	addresses, err := c.resolve(ctx, target)
	if err != nil {
		return nil, err
	}
	if len(addresses) == 0 {
		return nil, errors.New("the name has no address")
	}
	last := len(addresses) - 1
	for _, address := range addresses[:last] {
		if conn, err := c.dialWithin(ctx, address, nextAddressAfter); err == nil {
			return conn, nil
		}
	}
	return c.dialWithin(ctx, addresses[last], connectTimeout)
}

func (c *Client) dialWithin(ctx context.Context, address netip.AddrPort, limit time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return c.options.Dialer.DialContext(ctx, "tcp", address.String())
}
