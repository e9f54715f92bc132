package rest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
)

// These are found in the chain of a failure, with errors.Is.
var (
	ErrNotFound    = errors.New("not found")
	ErrUninstalled = errors.New("the installation is suspended or removed")
)

// ErrTooMany ends an operation that has read [MaxPages] of one list.
var ErrTooMany = fmt.Errorf("it has more than %d entries", MaxPages*PageSize)

const (
	// TryLater is the next step after most transient failures.
	TryLater = "Try again later."
	// defaultPause is GitHub's advice for a rate limit that names no wait.
	defaultPause = time.Minute
)

// Classify gives a failed operation its kind and its public words.
func Classify(action string, err error) *failure.Error {
	if classified, ok := errors.AsType[*failure.Error](err); ok {
		return classified
	}
	if errors.Is(err, ErrTooMany) {
		return failure.Wrap(err, failure.User, fmt.Sprintf("Could not %s: %v.", action, ErrTooMany), "Continue in a new issue or pull request.")
	}
	if mint, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && mint.Response != nil {
		defer mint.Response.Body.Close()
		return ClassifyMint(action, gh.CheckResponse(mint.Response))
	}
	if wait, limited := rateLimit(err); limited {
		limit := failure.Wrap(err, failure.Transient, fmt.Sprintf("Could not %s: GitHub's rate limit was reached.", action), TryLater)
		limit.RetryAfter = max(wait, firstWait)
		return limit
	}
	refusal, ok := errors.AsType[*gh.ErrorResponse](err)
	if !ok {
		return failure.Wrap(err, failure.Transient, fmt.Sprintf("Could not %s: no usable answer came from GitHub.", action),
			"Try again later. If it goes on, ask the operator to check the server's network and GitHub's addresses.")
	}

	fail := func(kind failure.Kind, cause, next string) *failure.Error {
		return failure.Wrap(err, kind, fmt.Sprintf("Could not %s: %s.", action, cause), next)
	}
	switch code := refusal.Response.StatusCode; {
	case code >= http.StatusInternalServerError || code == http.StatusRequestTimeout:
		return fail(failure.Transient, fmt.Sprintf("GitHub answered with status %d", code), TryLater)
	case code == http.StatusUnauthorized:
		return fail(failure.Credentials, "GitHub refused the credentials",
			"Ask the operator to check the App's ID and private key, or the token, and the server's clock.")
	case code == http.StatusForbidden && Says(err, "suspended"):
		return uninstalled(err, "suspended", "Ask an owner to unsuspend it.")
	case code == http.StatusForbidden && Says(err, "not accessible by"):
		return fail(failure.Credentials, "the App or token lacks "+accepted(refusal.Response),
			"Grant it in the settings on GitHub. For an App, the installation's owner must then accept it.")
	case code == http.StatusNotFound || code == http.StatusGone:
		err = fmt.Errorf("%w: %w", ErrNotFound, err)
		return fail(failure.User, "it does not exist, or the App cannot see it", "Check that it exists and that the App has access to the repository.")
	}
	return fail(failure.User, "GitHub refused with "+markdown.Code(markdown.Cut(reasons(refusal), 300)), "Remove the cause and try again.")
}

// ClassifyMint is Classify for the request that makes an installation's token.
// Its 404 is about the installation, and must not pass for a missing resource.
func ClassifyMint(action string, err error) *failure.Error {
	switch Status(err) {
	case http.StatusNotFound:
		return uninstalled(err, "removed", "Install the App again.")
	case http.StatusUnprocessableEntity:
		return failure.Wrap(err, failure.Credentials,
			fmt.Sprintf("Could not %s: the installation does not include the repository, or lacks the permission %s.", action, markdown.Code("contents")),
			"Ask an owner to give the App access to the repository and to accept its permissions.")
	}
	return Classify(action, err)
}

func uninstalled(err error, how, next string) *failure.Error {
	return failure.Wrap(fmt.Errorf("%w: %w", ErrUninstalled, err), failure.Credentials, "The App's installation has been "+how+".", next)
}

// rateLimit reports whether err is either kind of rate limit, and the wait.
func rateLimit(err error) (wait time.Duration, limited bool) {
	var header http.Header
	if primary, ok := errors.AsType[*gh.RateLimitError](err); ok {
		if primary.Response.Header.Get("Retry-After") == "" {
			return time.Until(primary.Rate.Reset.Time), true
		}
		header = primary.Response.Header
	}
	if secondary, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		if secondary.RetryAfter == nil {
			return defaultPause, true
		}
		return *secondary.RetryAfter, true
	}
	// go-github does not know 429, nor a secondary limit whose help link has moved.
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		code, h := refusal.Response.StatusCode, refusal.Response.Header
		if code == http.StatusTooManyRequests || code == http.StatusForbidden && (h.Get("Retry-After") != "" || Says(err, "rate limit")) {
			header = h
		}
	}
	return pause(header), header != nil
}

// pause returns the wait that a rate-limited answer asks for.
func pause(header http.Header) time.Duration {
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second
	}
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		return time.Until(time.Unix(reset, 0))
	}
	return defaultPause
}

// accepted words X-Accepted-GitHub-Permissions, in which semicolons part
// alternatives and commas join permissions that are all needed.
func accepted(resp *http.Response) string {
	header := resp.Header.Get("X-Accepted-GitHub-Permissions")
	if header == "" {
		return "a permission"
	}
	words := strings.NewReplacer(" ", "", "=", ": ", ",", "` and `", ";", "` or `")
	return "the permission `" + words.Replace(header) + "`"
}

// Status returns the HTTP status of a refusal that is not a rate limit, or 0.
func Status(err error) int {
	refusal, ok := errors.AsType[*gh.ErrorResponse](err)
	if _, limited := rateLimit(err); !ok || limited {
		return 0
	}
	return refusal.Response.StatusCode
}

// Says looks for lower-case text in a refusal. It is for the cases that GitHub
// tells apart in no other way.
func Says(err error, text string) bool {
	refusal, ok := errors.AsType[*gh.ErrorResponse](err)
	return ok && strings.Contains(strings.ToLower(reasons(refusal)), text)
}

func reasons(refusal *gh.ErrorResponse) string {
	parts := []string{refusal.Message}
	if refusal.Message == "" {
		parts[0] = http.StatusText(refusal.Response.StatusCode)
	}
	for _, e := range refusal.Errors {
		if e.Message == "" {
			e.Message = e.Field + " " + e.Code
		}
		parts = append(parts, e.Message)
	}
	return strings.Join(parts, ": ")
}

// Allow turns the given refusals into success.
func Allow(err error, statuses ...int) error {
	if slices.Contains(statuses, Status(err)) && !Says(err, "suspended") {
		return nil
	}
	return err
}
