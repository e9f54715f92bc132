package gateway_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/authority"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const patience = time.Minute

func await[T any](t *testing.T, signal <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-signal:
	case <-time.After(patience):
		t.Fatal("no signal")
	}
	return value
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check.OK(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	return path
}

// offline is a network with loopback only, and one name, which is private.
type offline struct{}

func (offline) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if host == "intranet.example.test" {
		return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
	}
	return nil, errors.New("no such host")
}

func (offline) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return nil, errors.New("offline")
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// jail is the inside view of a session.
type jail struct {
	*gateway.Session
	url    string
	bundle []byte
	client *http.Client // uses the session as its proxy
	end    func()       // ends the context of every request
}

func open(t *testing.T, options gateway.Options, grant gateway.Grant) *jail {
	t.Helper()
	options.Resolver, options.Dialer = offline{}, offline{}
	g := check.Sure(gateway.New(options))
	ctx, end := context.WithCancel(t.Context())
	j := &jail{Session: g.Open(grant), bundle: g.CABundle(), end: end}
	server := httptest.NewUnstartedServer(j.Session)
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.Start()
	t.Cleanup(server.Close)
	t.Cleanup(j.Close)

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(j.bundle)
	j.url = server.URL
	j.client = &http.Client{Timeout: patience, Transport: &http.Transport{
		Proxy:           http.ProxyURL(check.Sure(url.Parse(j.url))),
		TLSClientConfig: &tls.Config{RootCAs: roots},
	}}
	return j
}

type reply struct {
	status int // zero: body is the client's error
	body   string
	header http.Header
	issuer string // of the server's certificate
}

// do sends a request; header holds names and values in turn.
func do(t *testing.T, client *http.Client, method, url, body string, header ...string) reply {
	t.Helper()
	request := check.Sure(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	r := reply{status: response.StatusCode, body: string(check.Sure(io.ReadAll(response.Body))), header: response.Header}
	if response.TLS != nil {
		r.issuer = string(response.TLS.PeerCertificates[0].AuthorityKeyId)
	}
	return r
}

// internet serves handler as registry.example.test and cdn.example.test, over
// TLS and plainly, and returns the options of an operator who has these settings too.
func internet(t *testing.T, handler http.HandlerFunc, settings string) gateway.Options {
	t.Helper()
	ca := check.Sure(authority.New())
	secure := httptest.NewUnstartedServer(handler)
	secure.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return ca.Issue(hello.ServerName) }}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	plain := httptest.NewServer(handler)
	t.Cleanup(plain.Close)

	settings += "\naddresses:\n"
	for _, host := range []string{"registry.example.test", "cdn.example.test"} {
		settings += "  " + host + ": " + secure.Listener.Addr().String() + "\n"
		settings += "  " + host + ":80: " + plain.Listener.Addr().String() + "\n"
	}
	options := gateway.Options{Getenv: variables("SSL_CERT_FILE", writeFile(t, t.TempDir(), "ca.pem", string(ca.PEM())))}
	check.OK(t, yaml.Unmarshal([]byte(settings), &options.Network))
	return options
}

func variables(pairs ...string) func(string) string {
	values := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = pairs[i+1]
	}
	return func(name string) string { return values[name] }
}

func policy(text string) (network gateway.Network) {
	return *check.Sure(&network, yaml.Unmarshal([]byte(text), &network))
}
