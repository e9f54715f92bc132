package github

import (
	"cmp"
	"context"
	"net/http"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
)

// GitHub's limits on a check run.
const (
	maxOutput            = 65535 // bytes
	maxButtons           = 3
	maxButtonLabel       = 20
	maxButtonDescription = 40
)

const completed = "completed"

// CheckRun is the App's own check on a commit.
type CheckRun struct {
	Name, Head, ExternalID string
	Status                 string // queued, in_progress or completed
	Conclusion             string // when completed
	Title, Summary         string
	DetailsURL             string
	Buttons                []Button
}

// Button is an action that a check run offers. ID has at most 20 characters.
type Button struct{ ID, Label, Description string }

// checkRequest always sends its actions, so that an empty list removes the
// buttons. go-github would leave it out.
type checkRequest struct {
	Name       string               `json:"name"`
	Head       string               `json:"head_sha,omitempty"`
	ExternalID string               `json:"external_id,omitempty"`
	Status     string               `json:"status,omitempty"`
	Conclusion string               `json:"conclusion,omitempty"`
	DetailsURL string               `json:"details_url,omitempty"`
	Output     *gh.CheckRunOutput   `json:"output,omitempty"`
	Actions    []*gh.CheckRunAction `json:"actions"`
}

func (c CheckRun) request() checkRequest {
	request := checkRequest{
		Name: c.Name, ExternalID: c.ExternalID, Status: c.Status, Conclusion: c.Conclusion, DetailsURL: c.DetailsURL,
		Actions: []*gh.CheckRunAction{},
	}
	if c.Title != "" || c.Summary != "" {
		request.Output = &gh.CheckRunOutput{
			Title: new(clip(cmp.Or(c.Title, c.Name), maxTitle-1)), Summary: new(markdown.Cut(c.Summary, maxOutput)),
		}
	}
	for _, b := range c.Buttons[:min(len(c.Buttons), maxButtons)] {
		request.Actions = append(request.Actions, &gh.CheckRunAction{
			Identifier: b.ID, Label: clip(b.Label, maxButtonLabel), Description: clip(b.Description, maxButtonDescription),
		})
	}
	return request
}

// SetCheck brings the App's check run up to date and returns its ID, which the
// caller keeps for next time. With id 0 it looks for the run by its ExternalID
// before creating one. A completed run that GitHub will not reopen is replaced,
// so the ID may change.
func (r *Repo) SetCheck(ctx context.Context, id int64, check CheckRun) (int64, error) {
	self, err := r.client.Identity(ctx)
	if err != nil {
		return 0, err
	}
	return rest.Call(ctx, r.session, "publish the App's check", func(api *gh.Client) (int64, error) {
		if id == 0 {
			earlier, err := r.checkRuns(ctx, api, check.Head, gh.ListCheckRunsOptions{CheckName: &check.Name, AppID: &self.AppID})
			if err != nil {
				return 0, err
			}
			for _, run := range earlier {
				if run.GetExternalID() == check.ExternalID {
					id = max(id, run.GetID())
				}
			}
		}
		request := check.request()
		var run gh.CheckRun
		if id != 0 {
			_, err := rest.Send(ctx, api, http.MethodPatch, r.path("check-runs/%d", id), request, &run)
			if stuck := run.GetStatus() == completed && check.Conclusion == ""; err != nil || !stuck {
				return id, err
			}
			id = 0 // so that a retry looks for the replacement
		}
		request.Head = check.Head
		_, err := rest.Send(ctx, api, http.MethodPost, r.path("check-runs"), request, &run)
		return run.GetID(), err
	})
}
