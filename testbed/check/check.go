// Package check holds the assertions that several packages' tests share.
package check

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// Must takes a call's results, and gives its value to a test that ends on its error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		OK(t, err)
		return value
	}
}

// Sure is Must where no test is at hand, as in a handler. It panics on the error.
func Sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal compares two values. Nil and empty are the same.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Same compares two values exactly, and names them if they differ.
func Same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains expects each of the parts in text.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.600q lacks %q", text, part)
		}
	}
}

// Failure expects a failure of that kind, with a next step and that text in its cause.
func Failure(t testing.TB, err error, kind failure.Kind, cause string) {
	t.Helper()
	if !failure.Is(err, kind) || !strings.Contains(failure.Of(err).Cause, cause) || failure.Of(err).Next == "" {
		t.Errorf("got %v, want a %s failure about %q", err, kind, cause)
	}
}

// Eventually waits up to two minutes for something that announces no change.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}
