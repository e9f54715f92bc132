package gateway

import "strings"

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
