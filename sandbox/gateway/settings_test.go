package gateway_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/authority"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestNetworkDecodesAndRoundTrips(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"None": `"none"`, "PACKAGES": `"packages"`, "\uFEFFpublic\r\n": `"public"`, "[]": `"none"`, "~": `"none"`,
		`[A.Example.test., "*.b.test:8443", "2001:DB8::1", "[::1]:81"]`: `["a.example.test","*.b.test:8443","[2001:db8::1]","[::1]:81"]`,
	} {
		network := policy(text)
		encoded := check.Sure(json.Marshal(network))
		check.Same(t, text, string(encoded), want)
		var decoded gateway.Network
		check.Same(t, "through JSON", *check.Sure(&decoded, json.Unmarshal(encoded, &decoded)), network)
		check.Same(t, "through YAML", policy(string(check.Sure(yaml.Marshal(network)))), network)
	}
}

func TestABadNetworkNamesItsLine(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"all", "true", "a.test", "{a: b}", "[[a.test]]", `["*"]`, `[""]`, "[https://a.test]", "[a.test/x]", "[a.test:0]", "[a.test:65536]", "[a b]", "[a.test, public]"} {
		var settings struct{ Agent gateway.Network }
		check.Contains(t, fmt.Sprint(text, yaml.Unmarshal([]byte("\nagent: "+text), &settings)), "line 2")
	}
}

func TestWithin(t *testing.T) {
	t.Parallel()
	for pair, want := range map[[2]string]bool{
		{"none", "none"}: true, {"none", "[a.test]"}: true, {"packages", "packages"}: true, {"[a.test]", "public"}: true,
		{"public", "packages"}: false, {"packages", "none"}: false, {"packages", "[a.test]"}: false, {"[a.test]", "packages"}: false,
		{"[a.test:443]", "[b.test, a.test]"}: true, {"[a.test]", "[a.test:443]"}: false, {"[a.test:22]", "[a.test]"}: false,
		{"[a.test, b.test]", "[a.test]"}: false, {`[x.a.test, "*.y.a.test"]`, `["*.a.test"]`}: true,
		{"[a.test]", `["*.a.test"]`}: false, {"[xa.test]", `["*.a.test"]`}: false, {`["*.a.test"]`, "[a.test]"}: false,
	} {
		check.Same(t, fmt.Sprint(pair), policy(pair[0]).Within(policy(pair[1])), want)
	}
}

func TestBadOperatorSettingsAreNamedWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"package_hosts: [a.test/npm]":                                                  "line 1",
		"private_hosts: [10.0.0.0/33]":                                                 "line 1",
		"addresses: {a.test: b.test}":                                                  "line 1",
		"addresses: {a.test: }":                                                        "with an address",
		"addresses: {'*.a.test': 10.0.0.1}":                                            "one host",
		"credentials: [{host: 'https://u:SECRET@a.test'}]":                             "line 1",
		"credentials: [{host: '*.a.test', token: SECRET}]":                             "line 1",
		"credentials: [{token: SECRET}]":                                               "entry 1: host",
		"credentials: [{host: a.test}]":                                                "either",
		"credentials: [{host: a.test, token: SECRET, password: x}]":                    "either",
		"credentials: [{host: a.test, token: SECRET, header: 'a b'}]":                  "header",
		`credentials: [{host: a.test, token: "SECRET\nx"}]`:                            "line break",
		"credentials: [{host: a.test, token: x}, {host: 'HTTPS://A.test/', token: y}]": "twice",
	} {
		var config gateway.Config
		err := yaml.Unmarshal([]byte(settings), &config)
		if err == nil {
			_, err = gateway.New(gateway.Options{Network: config})
		}
		check.Contains(t, fmt.Sprint(err), want)
		check.Same(t, "secret shown", strings.Contains(fmt.Sprint(err), "SECRET"), false)
	}
	for want, options := range map[string]gateway.Options{
		"base URL":      {OpenAI: gateway.Provider{BaseURL: "model.example.test/v1"}},
		"model key":     {OpenAI: gateway.Provider{APIKey: "a\nb"}},
		"HTTPS_PROXY":   {Getenv: variables("https_proxy", "ftp://proxy.example.test")},
		"SSL_CERT_FILE": {Getenv: variables("SSL_CERT_FILE", writeFile(t, t.TempDir(), "ca.pem", "empty"))},
	} {
		_, err := gateway.New(options)
		check.Contains(t, fmt.Sprint(err), want)
	}
}

func TestTheBundleHoldsCertificatesOnly(t *testing.T) {
	t.Parallel()
	certificate := string(check.Sure(authority.New()).PEM())
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("dummy")}))
	file := writeFile(t, t.TempDir(), "ca.pem", "\uFEFF"+strings.ReplaceAll(certificate+key, "\n", "\r\n"))
	bundle := string(check.Sure(gateway.New(gateway.Options{Getenv: variables("SSL_CERT_FILE", file)})).CABundle())
	check.Same(t, "certificate, key", []bool{strings.Contains(bundle, certificate), strings.Contains(bundle, "PRIVATE")}, []bool{true, false})
}
