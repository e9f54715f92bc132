package gateway_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// allProviders returns a session whose providers are all the scripted model.
func allProviders(t *testing.T, login gateway.Login) (*gateway.Session, *model.Server) {
	t.Helper()
	provider := model.Start(realKey, model.Always(model.Say("hello")))
	t.Cleanup(provider.Close)
	g, err := gateway.New(gateway.Options{
		OpenAI:    gateway.Provider{BaseURL: provider.URL, APIKey: realKey},
		Anthropic: gateway.Provider{BaseURL: provider.Root, APIKey: realKey},
		Augment:   gateway.Provider{APIKey: provider.AugmentSession(realKey)},
	})
	check.OK(t, err)
	g.SetLogin(login)
	session := g.Open(gateway.Grant{Meter: newMeter()})
	t.Cleanup(session.Close)
	return session, provider
}

func statusOf(session *gateway.Session, path, body string) int {
	answer := httptest.NewRecorder()
	session.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return answer.Code
}

func TestOnlyTheBoundProvidersInferencePasses(t *testing.T) {
	t.Parallel()
	session, provider := allProviders(t, nil)
	for _, tt := range []struct {
		bound, path, body string
		status            int
	}{
		{gateway.AnthropicPath, gateway.OpenAIPath + "/responses", `{}`, 404},
		{gateway.AnthropicPath, gateway.AnthropicPath + "/v1/files", `{}`, 404},
		{gateway.AnthropicPath, gateway.AnthropicPath + "/v1/messages", `{"tools":[{"type":"web_search_20250305"}]}`, 400},
		{gateway.AugmentPath, gateway.AugmentPath + "/batch-upload", `{}`, 404},
		{gateway.AugmentPath, gateway.AugmentPath + "/checkpoint-blobs", `{}`, 404},
		{gateway.AugmentPath, gateway.AugmentPath + "/agents/run-remote-tool", `{}`, 404},
		{gateway.AugmentPath, gateway.AugmentPath + "/chat-stream", `{"external_source_ids":["docs"]}`, 400},
		{gateway.AugmentPath, gateway.AugmentPath + "/chat-stream", `{"blobs":{"checkpoint_id":"c"}}`, 400},
	} {
		session.Bind(tt.bound)
		if got := statusOf(session, tt.path, tt.body); got != tt.status {
			t.Errorf("%s %s: got %d, want %d", tt.path, tt.body, got, tt.status)
		}
	}
	if len(provider.Requests()) > 0 || provider.Strays() != nil {
		t.Errorf("the provider saw %d calls and %q", len(provider.Requests()), provider.Strays())
	}
}

// lapsed is a subscription whose every token the provider refuses.
type lapsed struct{ baseURL string }

var errLapsed = errors.New("the subscription has lapsed")

func (l *lapsed) Access(_ context.Context, refused string) (gateway.Access, error) {
	return gateway.Access{BaseURL: l.baseURL, Token: "after-" + refused, Account: model.Account}, nil
}

func (*lapsed) Reject(context.Context, string) error { return errLapsed }

func TestTokenIsRenewedOnceAndTheKeyIsNotUsed(t *testing.T) {
	t.Parallel()
	login := new(lapsed)
	session, provider := allProviders(t, login)
	login.baseURL = provider.Subscription.URL
	statusOf(session, gateway.OpenAIPath+"/responses", `{"model":"m"}`)
	calls := provider.Requests()
	if failure := session.LastFailure(); failure == nil || !errors.Is(failure, errLapsed) || len(calls) != 2 || calls[1].Header.Get("Authorization") != "Bearer after-after-" {
		t.Errorf("got %v after %d calls; want the login's refusal after two", failure, len(calls))
	}
}

func TestBrokenSessionIsNamedAndNotQuoted(t *testing.T) {
	t.Parallel()
	for _, session := range []string{realKey, `{"accessToken":"` + realKey + `","tenantURL":"ftp://example.test"}`} {
		_, err := gateway.New(gateway.Options{Augment: gateway.Provider{APIKey: session}})
		if err == nil || !strings.Contains(err.Error(), "AUGMENT_SESSION_AUTH") || strings.Contains(err.Error(), realKey) {
			t.Errorf("got %v, want an error that names the variable alone", err)
		}
	}
}
