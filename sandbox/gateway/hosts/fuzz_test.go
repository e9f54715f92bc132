package hosts_test

import (
	"net/url"
	"strconv"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// The host that a policy judges must be the host that a URL made of it reaches.
func FuzzParseTarget(f *testing.F) {
	for _, seed := range []string{"Example.COM.", "example.com:8443", "[::ffff:192.0.2.1]:80", "[2001:db8::1]", "a@example.com", "*.example.com", "example.com/x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := hosts.ParseTarget(text, 443)
		if err != nil {
			return
		}
		reached, err := url.Parse("https://" + target.String())
		if err != nil || reached.Hostname() != target.Name || reached.Port() != strconv.Itoa(int(target.Port)) {
			t.Errorf("%q is judged as %+v, and reaches %v (%v)", text, target, reached, err)
		}
		if again, err := hosts.Parse(target.String()); err != nil || again != target {
			t.Errorf("%q is %+v, and then %+v (%v)", text, target, again, err)
		}
	})
}
