// Package failure gives an error a kind and the words to explain it.
//
// The kind is assigned once, at the edge that saw the status code or the
// structured output, and decides what happens next: only transient failures
// are retried. Cause and Next are the only error text that may be shown
// outside the server's log.
package failure

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Kind says whose problem a failure is.
type Kind string

// The kinds of failure.
const (
	User           Kind = "user"           // the request or the repository must change
	Agent          Kind = "agent"          // the agent did not deliver
	Credentials    Kind = "credentials"    // a key or a permission is missing or refused
	Infrastructure Kind = "infrastructure" // the operator must act
	Transient      Kind = "transient"      // likely to pass by itself
)

// Error is a classified failure.
type Error struct {
	Kind  Kind   `json:"kind"`
	Cause string `json:"cause"` // public: what went wrong, as a sentence
	Next  string `json:"next"`  // public: what to do about it, as a sentence

	// RetryAfter is the least wait that the other side asked for, if it did.
	RetryAfter time.Duration `json:"-"`
	// Err is private detail for the log.
	Err error `json:"-"`
}

// New returns a failure that has no underlying error.
func New(kind Kind, cause, next string) *Error {
	return &Error{Kind: kind, Cause: cause, Next: next}
}

// Wrap classifies err, which stays private.
func Wrap(err error, kind Kind, cause, next string) *Error {
	return &Error{Kind: kind, Cause: cause, Next: next, Err: err}
}

// Of returns the classification in err's chain. An error that nobody
// classified is the server's own, and its text is not made public.
func Of(err error) *Error {
	if classified, ok := errors.AsType[*Error](err); ok {
		return classified
	}
	return Wrap(err, Infrastructure, "The server met an unexpected error.", "Ask the operator to look this task up in the server's log.")
}

// Is reports whether err is a failure of the given kind.
func Is(err error, kind Kind) bool {
	return err != nil && Of(err).Kind == kind
}

// Public returns the cause and then the next step.
func (e *Error) Public() string { return e.Cause + " " + e.Next }

// NextIsComment reports whether the next step is a command on GitHub, which is
// no advice for someone who came in another way.
func (e *Error) NextIsComment() bool { return strings.Contains(e.Next, "`/agent") }

func (e *Error) Error() string {
	if e.Err == nil {
		return e.Cause
	}
	return fmt.Sprintf("%s (%v)", e.Cause, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
