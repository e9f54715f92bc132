package agent

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

const askOperator = "Ask the operator to look this task up in the server's log."

func timedOut(limit time.Duration) error {
	return failure.New(failure.Agent, fmt.Sprintf("The agent did not finish within %s.", limit),
		"Ask for a smaller piece of work, or ask the operator to raise `agent.timeout`.")
}

func unprepared(err error) error {
	return failure.Wrap(err, failure.Infrastructure, "The server could not prepare the agent's run.", askOperator)
}

// jailFailure classifies a run that never reached the CLI.
func jailFailure(err error) error {
	if service, ok := errors.AsType[*sandbox.ServiceError](err); ok {
		return failure.Wrap(fmt.Errorf("%w: %s", err, service.Output), failure.User,
			fmt.Sprintf("The service %q did not become ready.", service.Name), "Check `services` in the repository's settings.")
	}
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		return failure.Wrap(err, failure.Infrastructure, "The sandbox could not start, and no agent runs without it.",
			"Ask the operator to fix the host. "+unavailable.Remedy)
	}
	return unprepared(err)
}

// cliFailure classifies a run that failed though its model calls did not.
func cliFailure(code int, turn *turn, stderr string) error {
	err := fmt.Errorf("exit code %d: %s\n%s", code, turn.problem, stderr)
	if turn.problem != "" {
		return failure.Wrap(err, failure.Agent, "The agent gave up before it had an answer.", "Try again, or reword the request.")
	}
	return failure.Wrap(err, failure.Infrastructure, fmt.Sprintf("The agent's CLI stopped with exit code %d.", code), askOperator)
}

// modelFailure classifies a failed model call. A failure inside a stream has
// status 200, so the provider's code is asked before the status.
func modelFailure(call *gateway.Failure) error {
	wrap := func(kind failure.Kind, cause, next string) error {
		classified := failure.Wrap(call, kind, cause, next)
		classified.RetryAfter = call.RetryAfter
		return classified
	}
	key := "the Codex subscription"
	if call.KeyVariable != "" {
		key = "`" + call.KeyVariable + "`"
	}
	switch call.Code {
	case gateway.CodeNotAdmitted:
		return call.Err
	case gateway.CodeMissingKey:
		return wrap(failure.Credentials, "The server has no key for the model provider.", "Ask the operator to set "+key+".")
	case wire.CodeNoQuota, "billing_hard_limit_reached", "usage_limit_reached", "usage_not_included":
		return wrap(failure.Credentials, "The account with the model provider has used up its quota.", "Ask the operator to check its billing and limits.")
	case wire.CodeTooLong:
		return wrap(failure.User, "The work does not fit in the model's context.", "Ask for a smaller piece of work.")
	case "invalid_prompt", "cyber_policy":
		return wrap(failure.User, "The model provider declined the request under its usage policy.", "Reword the request.")
	}
	switch status := call.Status; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return wrap(failure.Credentials, "The model provider refused the server's key.", "Ask the operator to check "+key+" and what it may use.")
	case status == http.StatusTooManyRequests || call.Code == "rate_limit_exceeded":
		return wrap(failure.Transient, "The model provider is limiting the rate of requests.", "Try again in a few minutes.")
	case status == http.StatusOK || status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return wrap(failure.Transient, "The model provider did not give a complete answer.", "Try again in a few minutes.")
	case status == http.StatusNotFound || call.Code == "model_not_found":
		return wrap(failure.Infrastructure, "The model provider does not know the model.", "Ask the operator to check `agent.model` and the provider's base URL.")
	default:
		return wrap(failure.Infrastructure, fmt.Sprintf("The request to the model was refused with status %d.", status), askOperator)
	}
}
