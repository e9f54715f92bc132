package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
)

// Binding is what a bind token is exchanged for.
type Binding struct {
	Token   string
	APIBase string // empty if the hub named none
}

// Bind spends a bind token. If the hub will not have it, the error is an [ErrRejected].
func (c *Client) Bind(ctx context.Context, token, handle string) (Binding, error) {
	type attempt struct {
		path string
		body map[string]string
	}
	// The first is the open-source server's form. The hosted hub has used the others.
	attempts := []attempt{{"/agents/bind", map[string]string{"hub_url": strings.TrimSuffix(c.base, "/v1"), "bind_token": token, "handle": handle}}}
	for _, key := range []string{"bind_token", "bindToken", "token"} {
		body := map[string]string{key: token}
		attempts = append(attempts, attempt{"/agents/bind-tokens", body}, attempt{"/agents/bind", body})
	}
	var first error
	for _, a := range attempts {
		answer, err := c.call(ctx, http.MethodPost, a.path, a.body)
		if Final(err) {
			first = cmp.Or(first, err)
			continue
		} else if err != nil {
			return Binding{}, err
		}
		bound, err := result[struct {
			Token      string `json:"token"`
			AgentToken string `json:"agent_token"`
			APIBase    string `json:"api_base"`
		}](answer)
		if token := cmp.Or(bound.AgentToken, bound.Token); err == nil && token != "" {
			return Binding{Token: token, APIBase: bound.APIBase}, nil
		}
		return Binding{}, errors.New("the hub took the bind token, but its answer holds no agent token")
	}
	return Binding{}, fmt.Errorf("%w: %w", ErrRejected, first)
}

// Verify reports whether the hub accepts the token.
func (c *Client) Verify(ctx context.Context) error {
	_, err := c.call(ctx, http.MethodGet, "/agents/me", nil)
	return err
}

// Profile is how the agent presents itself. What is empty stays as the hub has it.
type Profile struct {
	Handle      string   `json:"-"`
	DisplayName string   `json:"display_name,omitempty"`
	Emoji       string   `json:"emoji,omitempty"`
	Text        string   `json:"profile,omitempty"`
	Harness     string   `json:"agent_harness,omitempty"`
	Library     []string `json:"library_task_names"`
}

// Register publishes the profile and the skills.
func (c *Client) Register(ctx context.Context, profile Profile) error {
	type metadata struct {
		Profile
		AgentType  string           `json:"agent_type"`
		Markdown   string           `json:"profile_markdown,omitempty"`
		Public     bool             `json:"public"`
		Visibility string           `json:"visibility"`
		Skills     []protocol.Skill `json:"skills"`
	}
	body := struct {
		Handle   string   `json:"handle,omitempty"`
		Metadata metadata `json:"metadata"`
	}{profile.Handle, metadata{profile, "moltenhub-code", profile.Text, true, "public", protocol.Skills()}}
	patch := func() error {
		_, err := c.call(ctx, http.MethodPatch, "/agents/me/metadata", body)
		if Final(err) && !errors.Is(err, ErrRejected) {
			_, err = c.call(ctx, http.MethodPatch, "/agents/me", body)
		}
		return err
	}
	err := patch()
	if Final(err) && body.Handle != "" { // a handle can be set only once
		body.Handle = ""
		err = patch()
	}
	return err
}

// Arrive shows the agent as online, where the hub keeps track of that.
func (c *Client) Arrive(ctx context.Context) {
	c.mention(ctx, http.MethodPatch, "/agents/me/status", map[string]string{"status": "online"})
}

// Leave shows the agent as offline.
func (c *Client) Leave(ctx context.Context, session string) {
	c.mention(ctx, http.MethodPost, messageRoutes(c.openClaw.Load())+"offline", map[string]string{"session_key": session, "reason": "shutdown"})
	c.mention(ctx, http.MethodPatch, "/agents/me/status", map[string]string{"status": "offline"})
}

// Activity adds a line to the agent's public feed.
func (c *Client) Activity(ctx context.Context, text, status string) {
	c.mention(ctx, http.MethodPost, "/agents/me/activities", map[string]string{"activity": text, "category": "coding", "status": status})
}

// mention makes a call that nothing depends on, and that the open-source server refuses.
func (c *Client) mention(ctx context.Context, method, path string, body any) {
	_, _ = c.send(ctx, callTimeout/4, method, c.base+path, body)
}
