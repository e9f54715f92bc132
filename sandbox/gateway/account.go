package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/anthropic"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/augment"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/openai"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

// Where a session serves each provider's API.
const (
	OpenAIPath    = "/openai/v1"
	AnthropicPath = "/anthropic"
	AugmentPath   = "/augment"
)

// Provider is an account with a model provider.
type Provider struct {
	BaseURL string // default: the provider's own
	// APIKey is the key or token. For Augment it is the whole session, which names the base URL.
	APIKey string
	// Variable is where the operator put APIKey, if not in the provider's usual one.
	Variable string
}

// Login is a subscription that pays for OpenAI's calls in place of a key. An
// error from either method refuses the call, as the Meter's does.
type Login interface {
	// Access returns a token other than refused, or zero if nobody is signed in.
	Access(ctx context.Context, refused string) (Access, error)
	// Reject is told that the provider has refused a renewed token too.
	Reject(ctx context.Context, token string) error
}

// Access is what a call on a subscription needs.
type Access struct{ BaseURL, Token, Account string }

// SetLogin gives the gateway a subscription. Call it before opening a session.
func (g *Gateway) SetLogin(login Login) { g.login = login }

// modelRoute joins a path in the jail to a provider.
type modelRoute struct {
	Provider
	wire.Protocol
	path string
}

func modelRoutes(o Options) ([]*modelRoute, error) {
	route := func(p Provider, protocol wire.Protocol, path, baseURL, variable string) *modelRoute {
		return &modelRoute{Provider{cmp.Or(strings.TrimSpace(p.BaseURL), baseURL), strings.TrimSpace(p.APIKey), cmp.Or(p.Variable, variable)}, protocol, path}
	}
	routes := []*modelRoute{
		route(o.OpenAI, openai.Protocol{}, OpenAIPath, openai.BaseURL, openai.KeyVariable),
		route(o.Anthropic, anthropic.Protocol{}, AnthropicPath, anthropic.BaseURL, anthropic.KeyVariable),
		route(o.Augment, augment.Protocol{}, AugmentPath, "", augment.SessionVariable),
	}
	for _, route := range routes {
		if _, err := route.account(); err != nil {
			return nil, err
		}
	}
	return routes, nil
}

// account is where one call goes, and what it is signed with.
type account struct {
	wire.Credential
	baseURL    string
	subscribed bool
}

// account checks the route's settings. Its errors never quote a secret.
func (m *modelRoute) account() (account, error) {
	a := account{Credential: wire.Credential{Key: m.APIKey, Variable: m.Variable}, baseURL: m.BaseURL}
	if m.path == AugmentPath {
		if m.APIKey == "" {
			return a, nil
		}
		session, err := augment.ParseSession(m.APIKey)
		if err != nil {
			return a, err
		}
		a.Key, a.baseURL = session.Token, session.URL
	}
	if !httpguts.ValidHeaderFieldValue(a.Key) {
		return a, fmt.Errorf("the model key in %s has a line break or a control character", m.Variable)
	}
	a.baseURL = strings.TrimRight(a.baseURL, "/")
	u, err := url.Parse(a.baseURL)
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") || u.User != nil || strings.ContainsAny(a.baseURL, "?#") {
		return a, fmt.Errorf("the base URL that goes with %s must be an http or https URL, with no login or query", m.Variable)
	}
	return a, nil
}

// Bind shuts every model route but the one at path. It returns the variable in
// which that provider's CLI wants a placeholder for the credential.
func (s *Session) Bind(path string) (variable string) {
	s.bound.Store(&path)
	for _, route := range s.gateway.models {
		if route.path == path {
			variable = route.Variable
			if path == AnthropicPath {
				variable = anthropic.Variable(wire.Credential{Key: s.gateway.keyed(route).APIKey, Variable: variable})
			}
		}
	}
	return variable
}

func (s *Session) serves(route *modelRoute) bool {
	bound := s.bound.Load()
	return s.grant.Meter != nil && (bound == nil || *bound == route.path)
}

// SetKey replaces the model key that a variable, such as OPENAI_API_KEY, stands
// for. Open sessions use it from their next call.
func (g *Gateway) SetKey(variable, key string) { g.keys.Store(variable, strings.TrimSpace(key)) }

// keyed returns the route with the key that it has now. A call keeps to that
// one, so the key that it scrubs from a reply is the key that it sent.
func (g *Gateway) keyed(route *modelRoute) *modelRoute {
	current := *route
	if key, replaced := g.keys.Load(route.Variable); replaced {
		current.APIKey = key.(string)
	}
	return &current
}
