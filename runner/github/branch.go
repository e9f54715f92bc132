package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Branch is what rulesets and classic protection ask of a branch.
type Branch struct {
	// Protected is set when commits are not meant to be pushed straight to the
	// branch. A ruleset that only forbids force pushes, say, does not count.
	Protected bool
	Required  []checks.Required
	// NeedsSignatures comes from rulesets alone: classic protection tells it
	// only to administrators.
	NeedsSignatures bool
}

// rule is an active rule of a ruleset. go-github's own type fails on kinds of
// rule that it does not know.
type rule struct {
	Type       string `json:"type"`
	Parameters struct {
		Checks []struct {
			Context string `json:"context"`
			App     int64  `json:"integration_id"`
		} `json:"required_status_checks"`
	} `json:"parameters"`
}

type classicBranch struct {
	Protected  bool `json:"protected"` // by a ruleset, too
	Protection struct {
		Enabled  bool `json:"enabled"`
		Required struct {
			Enforcement string   `json:"enforcement_level"`
			Contexts    []string `json:"contexts"`
			Checks      []struct {
				Context string `json:"context"`
				App     int64  `json:"app_id"` // -1 or null: any
			} `json:"checks"`
		} `json:"required_status_checks"`
	} `json:"protection"`
}

// Branch reads the rules of a branch, which need not exist yet.
func (r *Repo) Branch(ctx context.Context, name string) (Branch, error) {
	var classic classicBranch
	var rules []rule
	err := together(ctx,
		func(ctx context.Context) error {
			return r.session.Do(ctx, "read a branch's protection", func(api *gh.Client) error {
				_, err := rest.Send(ctx, api, http.MethodGet, r.path("branches/%s", url.PathEscape(name)), nil, &classic)
				return rest.Allow(err, http.StatusNotFound)
			})
		},
		func(ctx context.Context) (err error) {
			rules, err = r.rules(ctx, name)
			return err
		},
	)
	if err != nil {
		return Branch{}, err
	}
	return combine(classic, rules), nil
}

// NeedsSignatures reads only that part of a [Branch], in one request.
func (r *Repo) NeedsSignatures(ctx context.Context, branch string) (bool, error) {
	rules, err := r.rules(ctx, branch)
	return combine(classicBranch{}, rules).NeedsSignatures, err
}

func (r *Repo) rules(ctx context.Context, branch string) ([]rule, error) {
	return rest.Call(ctx, r.session, "read a branch's rules", func(api *gh.Client) ([]rule, error) {
		rules, err := rest.All(func(page gh.ListOptions) (rules []rule, resp *gh.Response, err error) {
			path := r.path("rules/branches/%s?per_page=%d&page=%d", url.PathEscape(branch), page.PerPage, max(page.Page, 1))
			resp, err = rest.Send(ctx, api, http.MethodGet, path, nil, &rules)
			return rules, resp, err
		})
		// Free plans have no rulesets in private repositories, and old servers none at all.
		return rules, rest.Allow(err, http.StatusForbidden, http.StatusNotFound)
	})
}

func combine(classic classicBranch, rules []rule) Branch {
	b := Branch{Protected: classic.Protected && (classic.Protection.Enabled || len(rules) == 0)}
	require := func(name string, app int64) {
		if check := (checks.Required{Name: name, AppID: max(app, 0)}); !slices.Contains(b.Required, check) {
			b.Required = append(b.Required, check)
		}
	}
	if required := classic.Protection.Required; required.Enforcement != "off" {
		for _, check := range required.Checks {
			require(check.Context, check.App)
		}
		if len(required.Checks) == 0 {
			for _, name := range required.Contexts {
				require(name, 0)
			}
		}
	}
	for _, rule := range rules {
		switch rule.Type {
		case "required_signatures":
			b.NeedsSignatures = true
		case "pull_request", "update", "merge_queue", "required_status_checks", "required_deployments", "workflows":
			b.Protected = true
		}
		for _, check := range rule.Parameters.Checks {
			require(check.Context, check.App)
		}
	}
	return b
}

// BranchNames returns the names of the first hundred branches.
func (r *Repo) BranchNames(ctx context.Context) ([]string, error) {
	return rest.Call(ctx, r.session, "list the branches", func(api *gh.Client) ([]string, error) {
		branches, _, err := api.Repositories.ListBranches(ctx, r.repo.Owner, r.repo.Name, &gh.BranchListOptions{ListOptions: gh.ListOptions{PerPage: rest.PageSize}})
		return each(branches, (*gh.Branch).GetName), err
	})
}
