package gateway_test

import (
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const registry = "registry.example.test"

func describe(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.Method, " ", r.Host, r.RequestURI, r.Header["Authorization"], r.Header["X-Http-Method-Override"])
}

func packages(hosts ...string) gateway.Grant {
	return gateway.Grant{Network: policy("packages"), PackageHosts: hosts}
}

func TestPackagesAllowsReadsFromPackageHosts(t *testing.T) {
	t.Parallel()
	j := open(t, internet(t, describe, "package_hosts: [cdn.example.test]"), packages(registry))
	for _, scheme := range []string{"https://", "http://"} {
		got := do(t, j.client, "GET", scheme+"Registry.example.test/@a%2fb?x=1;y", "", "Authorization", "other", "X-HTTP-Method-Override", "PUT")
		check.Same(t, "read", got.body, "GET "+registry+"/@a%2fb?x=1;y[] []")
		check.Same(t, "the operator's host", do(t, j.client, "HEAD", scheme+"cdn.example.test/openai/v1/responses", "").status, 200)
	}
	check.Same(t, "used", j.Used(), []string{"cdn.example.test", registry})
	check.Same(t, "blocked", j.Blocked(), nil)
}

func TestPackagesRefusesAllElse(t *testing.T) {
	t.Parallel()
	options := internet(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the host got %s %s", r.Method, r.URL) }, "")
	j := open(t, options, packages(registry))
	for _, url := range []string{"https://" + registry, "http://" + registry} {
		for _, got := range []reply{
			do(t, j.client, "POST", url, ""),
			do(t, j.client, "PUT", url, "source"),
			do(t, j.client, "GET", url, "source"),
			do(t, j.client, "GET", url, "", "Connection", "Upgrade", "Upgrade", "websocket"),
			do(t, j.client, "GET", url+"/"+strings.Repeat("a", 9000), ""),
			do(t, j.client, "GET", url, "", "User-Agent", strings.Repeat("a", 9000)),
		} {
			check.Same(t, "status", got.status, 403)
			check.Contains(t, got.body, registry, "network.agent is packages")
		}
	}
	check.Contains(t, do(t, j.client, "GET", "https://"+registry, "", "Host", "cdn.example.test").body, "cdn.example.test is blocked")
	check.Contains(t, do(t, j.client, "GET", "http://cdn.example.test", "").body, "cdn.example.test", "network.package_hosts")
	check.Contains(t, do(t, j.client, "GET", "https://"+registry+":8443", "").body, "Forbidden")
	check.Contains(t, fmt.Sprint(j.Blocked()), registry+":8443 is blocked")
	check.Same(t, "used", j.Used(), nil)
}

func TestNoneAndHostLists(t *testing.T) {
	t.Parallel()
	options := internet(t, describe, "package_hosts: [cdn.example.test]")
	j := open(t, options, gateway.Grant{Setting: "network.setup", PackageHosts: []string{registry}})
	for range 2 {
		check.Contains(t, do(t, j.client, "GET", "https://"+registry, "").body, "Forbidden")
	}
	check.Same(t, "blocked", j.Blocked(), []gateway.Block{{Host: registry, Reason: "network.setup is none"}})
	for i := range 40 {
		do(t, j.client, "GET", fmt.Sprintf("http://h%d.example.test", i), "")
	}
	check.Same(t, "refusals kept", len(j.Blocked()), 32)

	j = open(t, options, gateway.Grant{Network: policy("[" + registry + "]")})
	check.Same(t, "upload", do(t, j.client, "POST", "https://"+registry, "x", "Authorization", "own").body, "POST "+registry+"/[own] []")
	check.Same(t, "fronted", do(t, j.client, "GET", "https://"+registry, "", "Host", "cdn.example.test").status, 403)
	check.Contains(t, do(t, j.client, "GET", "http://cdn.example.test", "").body, "network.agent does not list it")
}

func TestPublicTunnelsToPublicHostsOnly(t *testing.T) {
	t.Parallel()
	options := internet(t, describe, "")
	j := open(t, options, gateway.Grant{Network: policy("public")})
	got := do(t, j.client, "POST", "https://"+registry, "x")
	check.Same(t, "status", got.status, 200)
	other := open(t, options, gateway.Grant{Network: policy("public")})
	check.Same(t, "the host's own certificate", do(t, other.client, "GET", "https://"+registry, "").issuer, got.issuer)

	check.Contains(t, do(t, j.client, "GET", "https://missing.example.test", "").body, "Bad Gateway")
	check.Contains(t, do(t, j.client, "GET", "https://intranet.example.test", "").body, "Forbidden")
	check.Contains(t, do(t, j.client, "GET", "http://intranet.example.test", "").body, "intranet.example.test", "network.private_hosts")
	check.Same(t, "used", j.Used(), []string{registry})
	check.Same(t, "refusals", len(j.Blocked()), 1)
}

func TestAHostsCertificateIsVerified(t *testing.T) {
	t.Parallel()
	options := internet(t, describe, "")
	options.Getenv = nil
	got := do(t, open(t, options, packages(registry)).client, "GET", "https://"+registry, "")
	check.Same(t, "status", got.status, 502)
	check.Contains(t, got.body, registry, "unknown authority")
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	const token = "dummy-registry-token"
	basic := base64.StdEncoding.EncodeToString([]byte("reader:" + token))
	secure, plain := "https://"+registry, "http://"+registry
	bearer := "host: " + registry + ", token: " + token
	for name, test := range map[string]struct {
		entry, network, method, url string
		fork                        bool
		want                        string
	}{
		"packages":       {bearer, "packages", "GET", secure, false, "Bearer " + token},
		"public":         {bearer, "public", "GET", secure, false, "Bearer " + token},
		"password":       {"host: " + registry + ", username: reader, password: " + token, "packages", "GET", secure, false, "Basic " + basic},
		"bare token":     {bearer + ", header: Authorization", "packages", "GET", secure, false, token},
		"explicit http":  {"host: '" + plain + "', token: " + token, "packages", "GET", plain, false, "Bearer " + token},
		"without TLS":    {bearer, "packages", "GET", plain, false, ""},
		"a write":        {bearer, "public", "PUT", secure, false, ""},
		"a fork":         {bearer, "packages", "GET", secure, true, ""},
		"after redirect": {bearer, "public", "GET", secure + "/moved", false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := make(chan string, 1)
			options := internet(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/moved" {
					http.Redirect(w, r, "https://cdn.example.test/", http.StatusFound)
					return
				}
				login := r.Header.Get("Authorization")
				seen <- login
				w.Header().Set("X-Login", login)
				w.Header().Set("Set-Cookie", "session=1")
				w.Header().Set("Content-Encoding", "gzip")
				body := gzip.NewWriter(w)
				defer body.Close()
				fmt.Fprint(body, "login: "+login)
			}, "credentials: [{"+test.entry+"}]")
			j := open(t, options, gateway.Grant{Network: policy(test.network), PackageHosts: []string{registry}, Credentials: !test.fork})

			got := do(t, j.client, test.method, test.url, "")
			check.Contains(t, got.body, "login: ")
			check.Same(t, "login", await(t, seen), test.want)
			all := fmt.Sprint(got.header, got.body)
			check.Same(t, "secret returned", strings.Contains(all, token) || strings.Contains(all, basic), false)
			check.Same(t, "cookie returned", strings.Contains(all, "session=1"), test.want == "")
		})
	}
}

func TestTheOperatorsProxyIsUsed(t *testing.T) {
	t.Parallel()
	outer := internet(t, describe, "")
	for _, network := range []string{"public", "packages"} {
		proxy := open(t, outer, gateway.Grant{Network: policy("public")})
		options := gateway.Options{Getenv: variables(
			"HTTPS_PROXY", proxy.url, "http_proxy", proxy.url, "NO_PROXY", "cdn.example.test", "SSL_CERT_FILE", outer.Getenv("SSL_CERT_FILE"))}
		j := open(t, options, gateway.Grant{Network: policy(network), PackageHosts: []string{"*.example.test"}})
		check.Same(t, "TLS", do(t, j.client, "GET", "https://"+registry, "").status, 200)
		check.Same(t, "plain", do(t, j.client, "GET", "http://"+registry, "").status, 200)
		check.Contains(t, do(t, j.client, "GET", "http://cdn.example.test", "").body, "no such host")
		check.Same(t, "proxied", proxy.Used(), []string{registry})
	}
}

// connect opens a tunnel to the registry's plain port and, without waiting, sends request through it.
func (j *jail) connect(t *testing.T, request string) (net.Conn, *bufio.Reader) {
	conn := check.Sure(net.Dial("tcp", strings.TrimPrefix(j.url, "http://")))
	t.Cleanup(func() { conn.Close() })
	time.AfterFunc(patience, func() { conn.Close() })
	fmt.Fprintf(conn, "CONNECT %s:80 HTTP/1.1\r\nHost: %[1]s\r\n\r\n%s", registry, request)
	return conn, bufio.NewReader(conn)
}

func readUntil(reader *bufio.Reader, want string) {
	for line := ""; !strings.Contains(line, want); {
		line = check.Sure(reader.ReadString('\n'))
	}
}

func TestTunnelsEndWithTheSessionOrTheRequest(t *testing.T) {
	t.Parallel()
	for _, network := range []string{"public", "packages"} {
		for _, end := range []func(*jail){(*jail).Close, func(j *jail) { j.end() }} {
			released := make(chan struct{})
			j := open(t, internet(t, func(w http.ResponseWriter, r *http.Request) {
				stream(w, "begun\n")
				<-r.Context().Done()
				close(released)
			}, ""), gateway.Grant{Network: policy(network), PackageHosts: []string{registry}})
			_, reader := j.connect(t, "GET / HTTP/1.1\r\nHost: "+registry+"\r\n\r\n")
			readUntil(reader, "begun")
			end(j)
			check.Sure(io.ReadAll(reader))
			await(t, released)
		}
	}
}

func TestAHostListAllowsUpgrades(t *testing.T) {
	t.Parallel()
	j := open(t, internet(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.Copy(conn, conn)
	}, ""), gateway.Grant{Network: policy("[" + registry + "]")})
	conn, reader := j.connect(t, "GET / HTTP/1.1\r\nHost: "+registry+"\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
	readUntil(reader, "101")
	fmt.Fprint(conn, "hello\n")
	readUntil(reader, "hello")
	j.Close()
	check.Same(t, "after Close", string(check.Sure(io.ReadAll(reader))), "")
}
