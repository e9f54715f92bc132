// Package setup works out what a checkout needs before it can be built and tested.
package setup

// Fault is a part of set-up that did not work.
type Fault struct {
	Cause string `json:"cause"`         // a public sentence, in Markdown
	Log   string `json:"log,omitempty"` // the end of the output, without secrets; untrusted
}
