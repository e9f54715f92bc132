package authority

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
)

// Roots are the other authorities: those of the hosts themselves.
type Roots struct {
	PEM  []byte         // for jails, whose tunnelled traffic meets the hosts' own certificates
	Pool *x509.CertPool // for the gateway; nil means the system's
}

// LoadRoots returns the system's roots and those in extraFile, if it is named.
func LoadRoots(extraFile string) (Roots, error) {
	roots := Roots{PEM: systemBundle()}
	if extraFile == "" {
		return roots, nil
	}
	data, err := os.ReadFile(extraFile)
	if err != nil {
		return Roots{}, err
	}
	if roots.Pool, err = x509.SystemCertPool(); err != nil {
		return Roots{}, fmt.Errorf("load the system's certificates: %w", err)
	}
	extra := certificates(data)
	if !roots.Pool.AppendCertsFromPEM(extra) {
		return Roots{}, fmt.Errorf("%s holds no PEM certificate", extraFile)
	}
	roots.PEM = append(roots.PEM, extra...)
	return roots, nil
}

// systemBundle reads the distribution's file, as a pool cannot be written out.
func systemBundle() []byte {
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt", // Debian, Arch, Alpine
		"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora, RHEL
		"/etc/ssl/ca-bundle.pem",             // SUSE
		"/etc/ssl/cert.pem",
	} {
		if data, err := os.ReadFile(path); err == nil {
			return certificates(data)
		}
	}
	return nil
}

// certificates drops everything else from PEM data, which may hold a private key.
func certificates(data []byte) (kept []byte) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return kept
}
