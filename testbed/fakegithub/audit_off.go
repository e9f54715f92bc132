//go:build !full

package fakegithub

import "net/http"

// audit checks nothing without the build tag "full", which has the schemas.
type audit struct{}

func (*audit) Exchange(string, *http.Request, []byte, int, []byte) {}
func (*audit) Webhook(string, string, []byte)                      {}
func (*audit) Violations() []string                                { return nil }
