package upstream_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpproxy"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/upstream"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

// paperNetwork resolves every name to the same addresses, and notes dials without making them.
type paperNetwork struct {
	addresses []string
	dialled   []string
}

func (n *paperNetwork) LookupNetIP(context.Context, string, string) (found []netip.Addr, _ error) {
	for _, address := range n.addresses {
		found = append(found, netip.MustParseAddr(address))
	}
	if found == nil {
		return nil, errors.New("no such host")
	}
	return found, nil
}

func (n *paperNetwork) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	n.dialled = append(n.dialled, address)
	return nil, errors.New("not dialled")
}

// expect checks that a tunnel and a request to host both dial want, or are refused if want is empty.
func expect(t *testing.T, options upstream.Options, host string, resolved []string, want ...string) {
	t.Helper()
	network := &paperNetwork{addresses: resolved}
	options.Resolver, options.Dialer = network, network
	client, err := upstream.New(options)
	check.OK(t, err)
	target, err := hosts.ParseTarget(host, 443)
	check.OK(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+target.String(), nil)
	check.OK(t, err)
	_, tunnelErr := client.Tunnel(t.Context(), target)
	_, requestErr := client.RoundTrip(request) //nolint:bodyclose // no dial succeeds
	for _, err := range []error{tunnelErr, requestErr} {
		if errors.Is(err, upstream.ErrPrivate) != (want == nil) {
			t.Errorf("%s at %v: %v", host, resolved, err)
		}
	}
	if diff := cmp.Diff(append(want, want...), network.dialled); diff != "" {
		t.Errorf("%s at %v: dials (-want +got):\n%s", host, resolved, diff)
	}
}

func TestSpecialAddressesAreNeverDialled(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"0.0.0.0", "0.1.2.3", "127.0.0.2", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1",
		"192.0.0.1", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255",
		"::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff02::1", "::ffff:10.0.0.1", "::10.0.0.1",
		"64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::", "2001::1",
	} {
		expect(t, upstream.Options{}, address, nil)
		expect(t, upstream.Options{}, "a.example.test", []string{address})
		expect(t, upstream.Options{}, "a.example.test", []string{"11.0.0.1", address})
	}
}

func TestTheCheckedAddressesAreTheOnesDialled(t *testing.T) {
	t.Parallel()
	expect(t, upstream.Options{}, "a.example.test", []string{"2600::1", "64:ff9b::b00:1", "::ffff:11.0.0.1"},
		"[2600::1]:443", "[64:ff9b::b00:1]:443", "11.0.0.1:443")
}

func TestTheOperatorsExceptions(t *testing.T) {
	t.Parallel()
	var options upstream.Options
	const settings = `{private: ["*.corp.test", 10.1.0.0/16], addresses: {a.test: 10.9.0.1, "a.test:8443": "10.9.0.2:1"}}`
	check.OK(t, yaml.Unmarshal([]byte(settings), &options))
	expect(t, options, "npm.corp.test", []string{"10.2.0.1"}, "10.2.0.1:443")
	expect(t, options, "npm.corp.test:22", []string{"10.2.0.1"})
	expect(t, options, "other.test", []string{"10.1.0.1"}, "10.1.0.1:443")
	expect(t, options, "other.test", []string{"10.2.0.1"})
	expect(t, options, "a.test", nil, "10.9.0.1:443")
	expect(t, options, "a.test:8443", nil, "10.9.0.2:1")
	expect(t, options, "10.9.0.1", nil)
}

func TestBehindAProxy(t *testing.T) {
	t.Parallel()
	const proxy = "10.0.0.9:3128"
	options := upstream.Options{Proxy: httpproxy.Config{HTTPSProxy: proxy, NoProxy: "direct.test,10.0.0.9"}}
	expect(t, options, "a.example.test", []string{"11.0.0.1"}, proxy)
	expect(t, options, "a.example.test", nil, proxy)
	expect(t, options, "direct.test", []string{"11.0.0.1"}, "11.0.0.1:443")
	expect(t, options, "a.example.test", []string{"10.0.0.1"})
	for _, host := range []string{proxy, "10.0.0.1", "intranet", "167772161", "10.1", "0xa.0x1", "db.internal"} {
		expect(t, options, host, nil)
	}
}
