package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The codes of failures that the gateway finds. Any other code is the provider's.
const (
	CodeMissingKey  = "missing_api_key" // status 401: the operator gave no key
	CodeNotAdmitted = "not_admitted"    // status 402: Err is the Meter's or the Login's refusal
	CodeRefused     = "request_refused" // status 4xx: the request breaks the gateway's rules
	CodeUnreachable = "unreachable"     // status 502: the provider did not answer
	CodeCutStream   = "cut_stream"      // status 502: the reply stopped before its end
)

var errClosed = errors.New("the gateway session is closed")

// Failure says why a model call failed. Agent CLIs report failures as prose,
// so this is what they are classified by.
type Failure struct {
	// Status is the HTTP status. It is 200 when the provider reported the
	// failure inside a reply that had begun well.
	Status     int
	Code       string        // the provider's error code, or one of the gateway's
	Message    string        // the provider's words, without the key
	RetryAfter time.Duration // zero if the provider named no delay
	// KeyVariable is where the operator put, or should put, the key that the
	// provider judged. It is empty for a subscription.
	KeyVariable string
	// Err is the transport's error, the Meter's refusal or the gateway's own.
	// It is nil when the provider reported the failure.
	Err error
}

func (f *Failure) Error() string {
	if f.Err != nil {
		return f.Err.Error()
	}
	parts := []string{fmt.Sprint("the model provider answered ", f.Status), f.Code, f.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func (f *Failure) Unwrap() error { return f.Err }

func refusal(status int, code string, err error) *Failure {
	return &Failure{Status: status, Code: code, Err: err}
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}
