// Package schema holds the fake GitHub's traffic against the descriptions that
// GitHub publishes: OpenAPI for REST and webhooks, and the GraphQL schema.
//
// The descriptions are large, so each is read once per process and only the
// parts in use are compiled. Traffic is checked when the violations are asked
// for, not as it passes, so that checking never changes a test's timing.
package schema

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// Audit collects traffic. The zero value is ready to use.
type Audit struct {
	mu         sync.Mutex
	unchecked  []item
	violations []string
}

type item struct {
	subject string
	check   func() []error
}

func (a *Audit) add(subject string, check func() []error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unchecked = append(a.unchecked, item{subject, check})
}

// Exchange records a request and its answer. The operation is spelled as in the
// description, such as "GET /users/{username}", or is "POST /graphql".
func (a *Audit) Exchange(operation string, req *http.Request, body []byte, status int, answer []byte) {
	e := exchange{operation: operation, query: req.URL.Query(), body: body, status: status, answer: answer}
	if operation == "POST /graphql" {
		a.add(operation, func() []error { return []error{checkQuery(body)} })
		return
	}
	a.add(operation, e.check)
}

// Webhook records an event's payload.
func (a *Audit) Webhook(event, action string, payload []byte) {
	a.add("webhook "+event+"."+action, func() []error { return []error{checkWebhook(event, action, payload)} })
}

// Violations checks what has been recorded, and lists each distinct departure.
func (a *Audit) Violations() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, item := range a.unchecked {
		for _, err := range item.check() {
			if err == nil {
				continue
			}
			if text := fmt.Sprintf("%s: %v", item.subject, err); !slices.Contains(a.violations, text) {
				a.violations = append(a.violations, text)
			}
		}
	}
	a.unchecked = nil
	return slices.Clone(a.violations)
}
