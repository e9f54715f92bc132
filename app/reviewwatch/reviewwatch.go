// Package reviewwatch reviews the pull requests that ask a token's user for a
// review. No webhook tells of those, so it polls.
//
// An order's key names the pull request and its head, so each commit is
// reviewed once, across restarts and however many nodes are watching.
package reviewwatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// minPoll keeps well inside GitHub's 30 searches a minute.
const minPoll = 5 * time.Second

// Config is the review_watch section of the operator's settings.
type Config struct {
	Enabled      bool          `yaml:"enabled"`
	Poll         time.Duration `yaml:"poll"`
	Writeback    string        `yaml:"writeback"`
	AutoMerge    bool          `yaml:"auto_merge"`
	MergeMethod  string        `yaml:"merge_method"` // empty: the repository's
	ResponseMode settings.Mode `yaml:"response_mode"`
}

// Default returns the section as it is when nobody has written it.
func Default() Config {
	return Config{Enabled: true, Poll: time.Minute, Writeback: "summary-comment", ResponseMode: settings.Normal}
}

// Normalize implements yamlfile.Normalizer.
func (c *Config) Normalize() (err error) {
	if c.Poll < minPoll {
		return yamlfile.Invalid("poll", "must be at least %v", minPoll)
	}
	if c.ResponseMode, err = settings.ParseMode(string(c.ResponseMode)); err != nil {
		return yamlfile.Invalid("response_mode", "%v", err)
	}
	if err := taskfile.Writeback(&c.Writeback); err != nil {
		return yamlfile.Invalid("writeback", "%v", err)
	}
	if err := taskfile.MergeMethod(&c.MergeMethod); err != nil {
		return yamlfile.Invalid("merge_method", "%v", err)
	}
	return nil
}

// Runner is what the watch needs of the pipeline.
type Runner interface {
	Submit(context.Context, task.Request) (task.Receipt, error)
}

// Watcher looks for requests.
type Watcher struct {
	Config
	// User acts as the one who is asked. The reviews are made with the
	// Resolver's client, which may be the App.
	User     *github.Client
	Resolver taskfile.Resolver
	// Admit refuses the repositories that the server does not serve.
	Admit  func(ctx context.Context, repo task.Repo, lookup error) error
	Runner Runner
}

// Pass queues a review of each head that has not had one. Reading a pull request
// that has not changed costs nothing against GitHub's rate limit.
func (w Watcher) Pass(ctx context.Context) error {
	pulls, err := w.User.ReviewRequests(ctx)
	for _, pull := range pulls {
		if fault := w.queue(ctx, pull); failure.Is(fault, failure.User) || failure.Is(fault, failure.Credentials) {
			zerolog.Ctx(ctx).Debug().Err(fault).Str("pull", pull).Msg("a requested review was passed over")
		} else {
			err = errors.Join(err, fault)
		}
	}
	return err
}

func (w Watcher) queue(ctx context.Context, pullURL string) error {
	me, err := w.User.Identity(ctx)
	if err != nil {
		return err
	}
	// The search lags, so the request is checked against the pull request itself.
	req, err := w.Resolver.Request(ctx, taskfile.File{LibraryTaskName: "code-review", Review: &taskfile.Review{
		PRURL: pullURL, RequestedReviewer: me.Login, RequireRequestedReviewer: true,
		Writeback: w.Writeback, AutoMerge: &w.AutoMerge, MergeMethod: w.MergeMethod,
	}}, taskfile.Caller{Source: task.FromWatch, Login: me.Login, Admit: w.Admit})
	if err != nil {
		return err
	}
	repo := req.Targets[0].GitHub
	pull, err := w.Resolver.GitHub.Repo(repo).Pull(ctx, req.Subject.Number)
	if err != nil || !pull.Open {
		return err
	}
	req.Order.Key, req.Choices.Mode = fmt.Sprintf("watch/%d/%d/%s", repo.ID, pull.Number, pull.HeadSHA), w.ResponseMode
	_, err = w.Runner.Submit(ctx, req)
	return err
}
