package webflow

import (
	"context"
	"net/http"
	"net/url"

	gh "github.com/google/go-github/v66/github"
	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Credentials are a new App's. GitHub shows them once.
type Credentials struct {
	ID            int64  `json:"id"`
	PrivateKey    string `json:"pem"`
	WebhookSecret string `json:"webhook_secret"`
	ClientID      string `json:"client_id"`
	ClientSecret  string `json:"client_secret"`
}

// Register ends the manifest flow: it exchanges the code with which GitHub sent
// the browser back. Only config's addresses are used.
func Register(ctx context.Context, config githubapp.Config, code string) (Credentials, error) {
	server, err := rest.NewServer(config)
	if err != nil {
		return Credentials{}, err
	}
	return rest.Call(ctx, server.Anonymous(), "fetch the new App's credentials", func(api *gh.Client) (app Credentials, err error) {
		_, err = rest.Send(ctx, api, http.MethodPost, "app-manifests/"+url.PathEscape(code)+"/conversions", nil, &app)
		// The code is worth the App's key until it is used, so errors leave out the address that holds it.
		switch refusal := rest.Status(err); {
		case refusal == http.StatusNotFound, refusal == http.StatusUnprocessableEntity:
			return app, failure.New(failure.User, "GitHub no longer accepts the code for this App.", "Delete the App on GitHub, and start again.")
		case err != nil:
			known := rest.Classify("fetch the new App's credentials", err)
			return app, failure.New(known.Kind, known.Cause, "Reload this page within the hour.")
		}
		return app, nil
	})
}
