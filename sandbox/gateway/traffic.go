package gateway

import (
	"slices"
	"sync"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// The jail chooses the hosts, so the lists of them are bounded.
const (
	maxUsed    = 256
	maxBlocked = 32
)

// Block is a host that the gateway refused.
type Block struct {
	Host   string `json:"host"`   // with its port, unless that is 80 or 443
	Reason string `json:"reason"` // names the setting
}

// String returns the sentence that the jail was given.
func (b Block) String() string { return b.Host + " is blocked: " + b.Reason }

// Used lists, sorted, the first 256 hosts that answered, in the form that
// [Grant.PackageHosts] takes.
func (s *Session) Used() []string {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	return slices.Sorted(slices.Values(s.traffic.used))
}

// Blocked lists the first 32 different refusals, oldest first.
func (s *Session) Blocked() []Block {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	return slices.Clone(s.traffic.blocked)
}

type traffic struct {
	mu      sync.Mutex
	used    []string
	blocked []Block
}

func (t *traffic) use(target hosts.Pattern) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used = appendNew(t.used, target.Short().String(), maxUsed)
}

func (t *traffic) block(target hosts.Pattern, reason string) Block {
	block := Block{target.Short().String(), reason}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.blocked = appendNew(t.blocked, block, maxBlocked)
	return block
}

func appendNew[T comparable](list []T, item T, limit int) []T {
	if len(list) == limit || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
