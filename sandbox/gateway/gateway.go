// Package gateway is a jail's only way out.
package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/openai"
)

// Options are the operator's settings.
type Options struct {
	OpenAI Provider
}

// Gateway holds what all sessions share. It is safe for concurrent use.
type Gateway struct {
	models   []*modelRoute
	provider *http.Transport
}

// New checks the options and returns a gateway.
func New(options Options) (*Gateway, error) {
	account, err := options.OpenAI.withDefault(openai.BaseURL)
	if err != nil {
		return nil, err
	}
	return &Gateway{
		models:   []*modelRoute{{account, openai.Protocol{}, OpenAIPath, "OPENAI_API_KEY"}},
		provider: &http.Transport{},
	}, nil
}

func (p Provider) withDefault(baseURL string) (Provider, error) {
	p.APIKey = strings.TrimSpace(p.APIKey)
	p.BaseURL = strings.TrimRight(cmp.Or(p.BaseURL, baseURL), "/")
	u, err := url.Parse(p.BaseURL)
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return p, fmt.Errorf("the model's base URL must look like %s", baseURL)
	}
	return p, nil
}
