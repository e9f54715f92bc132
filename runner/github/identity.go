package github

import (
	"context"
	"maps"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Identity is who the client acts as. With a token, AppID is zero.
type Identity struct {
	AppID int64
	Login string // "slug[bot]"
	Email string // for commits; empty while the App is installed nowhere
	Owner string // the account that registered the App
}

// Identity returns who the client acts as. A complete answer is kept.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	if known := c.identity.Load(); known != nil {
		return *known, nil
	}
	found, err := c.Check(ctx)
	return found.Identity, err
}

// Permissions returns the permissions that the App needs, as app.yml names
// them. It leaves out workflows, which lets the agent's code reach CI's secrets.
func Permissions() map[string]string {
	return map[string]string{
		"actions":       "write", // job logs; re-running a job
		"checks":        "write",
		"contents":      "write",
		"issues":        "write",
		"metadata":      "read",
		"pull_requests": "write",
		"statuses":      "read",
	}
}

// Events returns the events that the App must subscribe to.
func Events() []string {
	return []string{
		"check_run", "check_suite", "issue_comment", "issues", "pull_request",
		"pull_request_review", "pull_request_review_comment", "repository", "status",
	}
}

// Diagnosis is how the App's registration compares with what it needs.
type Diagnosis struct {
	Identity           Identity
	MissingPermissions []string // such as "checks: write"
	MissingEvents      []string
}

// Check asks GitHub whether the credentials work, and what the App lacks of
// [Permissions] and [Events]. For a token it only tells who owns it.
func (c *Client) Check(ctx context.Context) (Diagnosis, error) {
	diagnose := c.checkToken
	if c.isApp() {
		diagnose = c.checkApp
	}
	found, err := diagnose(ctx)
	if err != nil {
		return Diagnosis{}, err
	}
	if found.Identity.Email != "" {
		c.identity.Store(&found.Identity)
	}
	return found, nil
}

func (c *Client) checkToken(ctx context.Context) (Diagnosis, error) {
	return rest.Call(ctx, c.self, "identify the token's owner", func(api *gh.Client) (Diagnosis, error) {
		user, _, err := api.Users.Get(ctx, "")
		if rest.Status(err) == http.StatusForbidden {
			// An installation's token, such as a workflow's, is a bot that only GraphQL will name.
			var data struct{ Viewer *gh.User }
			err = c.graphQL(ctx, api, `query { viewer { login id: databaseId } }`, nil, &data)
			user = data.Viewer
		}
		login := user.GetLogin()
		return Diagnosis{Identity: Identity{Login: login, Owner: login, Email: c.server.Noreply(user.GetID(), login)}}, err
	})
}

// registration is an App as GitHub describes it. go-github has a field for
// each permission, which cannot be compared with a list.
type registration struct {
	ID          int64             `json:"id"`
	Slug        string            `json:"slug"`
	Owner       gh.User           `json:"owner"`
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
}

func (c *Client) checkApp(ctx context.Context) (Diagnosis, error) {
	app, err := rest.Call(ctx, c.self, "identify the App", func(api *gh.Client) (app registration, err error) {
		_, err = rest.Send(ctx, api, http.MethodGet, "app", nil, &app)
		if rest.Status(err) == http.StatusNotFound {
			err = failure.Wrap(err, failure.Credentials, "GitHub knows no App with this ID at this address.",
				"Ask the operator to check github.app.integration_id and github.v3_api_url.")
		}
		return app, err
	})
	if err != nil {
		return Diagnosis{}, err
	}
	login := app.Slug + "[bot]"
	email, err := c.botEmail(ctx, login)
	found := Diagnosis{Identity: Identity{AppID: app.ID, Login: login, Email: email, Owner: app.Owner.GetLogin()}}

	needed := Permissions()
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if has := app.Permissions[name]; has != needed[name] && has != "write" {
			found.MissingPermissions = append(found.MissingPermissions, name+": "+needed[name])
		}
	}
	found.MissingEvents = slices.DeleteFunc(Events(), func(event string) bool { return slices.Contains(app.Events, event) })
	return found, err
}

// botEmail looks up the bot user, whose ID is not the App's. The App's own
// credentials are not accepted for that, and a private server answers nobody
// without any, so an installation's are borrowed.
func (c *Client) botEmail(ctx context.Context, login string) (string, error) {
	const action = "identify the App's bot user"
	s, err := rest.Call(ctx, c.self, action, func(api *gh.Client) (*rest.Session, error) {
		installations, _, err := api.Apps.ListInstallations(ctx, &gh.ListOptions{PerPage: rest.PageSize})
		for _, installation := range installations {
			if installation.SuspendedAt == nil {
				return c.session(installation.GetID()), nil
			}
		}
		return nil, err
	})
	if s == nil {
		return "", err
	}
	return rest.Call(ctx, s, action, func(api *gh.Client) (string, error) {
		user, _, err := api.Users.Get(ctx, login)
		return c.server.Noreply(user.GetID(), login), err
	})
}

// InstallURL returns the page on which the App is installed.
func (c *Client) InstallURL(ctx context.Context) (string, error) {
	return rest.Call(ctx, c.self, "identify the App", func(api *gh.Client) (string, error) {
		app, _, err := api.Apps.Get(ctx, "")
		return app.GetHTMLURL() + "/installations/new", err
	})
}
