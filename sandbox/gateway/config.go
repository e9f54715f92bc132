package gateway

import (
	"fmt"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/upstream"
)

// Config is the network section of the operator's settings:
//
//	package_hosts: [registry.example.com, "*.cdn.example.com"]
//	private_hosts: [registry.corp.example, 10.1.0.0/16]
//	addresses: {mirror.corp.example: "10.2.0.5:8443"}
//	credentials:
//	  - {host: registry.corp.example, token: ...}
//
// Only package_hosts widens a policy. The other keys say how to reach a host
// that a jail's policy already allows.
type Config struct {
	// PackageHosts may be read by every jail whose policy is packages.
	PackageHosts hosts.List `yaml:"package_hosts"`
	// PrivateHosts are the hosts and ranges that may have a private address.
	PrivateHosts []upstream.Exception `yaml:"private_hosts"`
	// Addresses are dialled for these hosts, in place of DNS and the
	// operator's proxy. They may be private.
	Addresses map[hosts.Pattern]upstream.Address `yaml:"addresses"`
	// Credentials are added to reads from private registries.
	Credentials []Credential `yaml:"credentials"`
}

// Validate finds what decoding cannot. Its errors never quote a secret.
func (c Config) Validate() error {
	for host, address := range c.Addresses {
		if host.IsWildcard() || !address.IsValid() {
			return fmt.Errorf("network.addresses: %s must be one host, with an address", host)
		}
	}
	seen := map[Origin]bool{}
	for i, credential := range c.Credentials {
		if err := credential.validate(); err != nil {
			return fmt.Errorf("network.credentials, entry %d: %w", i+1, err)
		}
		if seen[credential.Host] {
			return fmt.Errorf("network.credentials, entry %d: %s is listed twice", i+1, credential.Host.Target.Short())
		}
		seen[credential.Host] = true
	}
	return nil
}
