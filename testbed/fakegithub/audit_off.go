package fakegithub

import "net/http"

// audit checks nothing without the build tag "full", which has the schemas.
type audit struct{}

func (*audit) Exchange(_ string, _ *http.Request, _ []byte, _ int, _ []byte) {}
func (*audit) Webhook(_, _ string, _ []byte)                                 {}
func (*audit) Query(string, []byte)                                          {}
func (*audit) Violations() []string                                          { return nil }
