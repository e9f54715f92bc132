package upstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// proxiedLookupTimeout is short because a server behind a proxy often has no DNS for public names.
const proxiedLookupTimeout = 2 * time.Second

// neverPublic matches names that a proxy might take for something near it: a
// single label, a local suffix, or an address in a form such as 0x7f.1.
var neverPublic = regexp.MustCompile(`^[^.]*$|\.(localhost|local|internal|\d+|0x[0-9a-f]*)$`)

func checkProxy(config httpproxy.Config) error {
	for variable, value := range map[string]string{"HTTP_PROXY": config.HTTPProxy, "HTTPS_PROXY": config.HTTPSProxy} {
		if value == "" {
			continue
		}
		// httpproxy ignores a value that it cannot read, and would connect directly.
		proxy, err := (&httpproxy.Config{HTTPProxy: value}).ProxyFunc()(&url.URL{Scheme: "http", Host: "example.com"})
		if err != nil || proxy == nil || (proxy.Scheme != "http" && proxy.Scheme != "https") {
			return fmt.Errorf("%s must look like http://proxy.example.com:3128 or https://proxy.example.com", variable)
		}
	}
	return nil
}

// proxyFor returns the proxy through which to reach target, or nil to dial it.
func (c *Client) proxyFor(ctx context.Context, u *url.URL, target hosts.Pattern) (*url.URL, error) {
	if _, fixed := c.fixedAddress(target); fixed {
		return nil, nil
	}
	proxy, err := c.proxy(u)
	if err != nil || proxy == nil || c.isListed(target) {
		return proxy, err
	}
	ctx, cancel := context.WithTimeout(ctx, proxiedLookupTimeout)
	defer cancel()
	_, err = c.resolve(ctx, target)
	if errors.Is(err, ErrPrivate) || (err != nil && neverPublic.MatchString(target.Name)) {
		return nil, ErrPrivate
	}
	return proxy, nil
}

// connect opens a tunnel through proxy.
func (c *Client) connect(ctx context.Context, proxy *url.URL, target hosts.Pattern) (net.Conn, error) {
	port := cmp.Or(proxy.Port(), proxy.Scheme) // the dialer knows a scheme's port
	conn, err := c.options.Dialer.DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), port))
	if err != nil {
		return nil, err
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname(), RootCAs: c.options.Roots})
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: http.Header{}}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	if err := exchange(request, conn, reader); err != nil {
		conn.Close()
		return nil, err
	}
	return Resume(conn, reader), nil
}

func exchange(request *http.Request, conn net.Conn, reader *bufio.Reader) error {
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}
