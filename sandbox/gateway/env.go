package gateway

// Env returns the variables that send a jail's tools through the gateway at
// proxyURL and have them trust the [Gateway.CABundle] at bundlePath. Both are
// as the jail sees them. The jail's own loopback is reached directly.
func Env(proxyURL, bundlePath string) []string {
	const loopback = "localhost,.localhost,127.0.0.1,0.0.0.0,::1"
	return []string{
		"HTTP_PROXY=" + proxyURL,
		"HTTPS_PROXY=" + proxyURL,
		"NO_PROXY=" + loopback,
		"http_proxy=" + proxyURL, // curl, git and Cargo read this one in lower case only
		"https_proxy=" + proxyURL,
		"no_proxy=" + loopback,
		"YARN_HTTP_PROXY=" + proxyURL, // Yarn 2 and later read none of the above
		"YARN_HTTPS_PROXY=" + proxyURL,

		"SSL_CERT_FILE=" + bundlePath,       // Go, uv, OpenSSL
		"NODE_EXTRA_CA_CERTS=" + bundlePath, // npm, pnpm, Yarn
		"npm_config_cafile=" + bundlePath,   // a cafile in an npmrc would hide the one above
		"REQUESTS_CA_BUNDLE=" + bundlePath,  // Poetry
		"PIP_CERT=" + bundlePath,
		"CARGO_HTTP_CAINFO=" + bundlePath,
		"GIT_SSL_CAINFO=" + bundlePath,
		"CURL_CA_BUNDLE=" + bundlePath,

		// An install's audit is a POST, which would be reported as a blocked upload.
		"npm_config_audit=false",
	}
}
