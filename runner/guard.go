package runner

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/secrets"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// maxLeaks is how many findings the agent is told of.
const maxLeaks = 50

// guard holds saved work to the operator's limits. It may take files out of the
// work, so it comes before anything that judges what will be pushed.
func (r *run) guard(ctx context.Context) (task.Move, error) {
	t := r.task
	for n, target := range t.Targets {
		if !target.HasWork() {
			continue
		}
		change, err := r.sites.Work(ctx, n)
		if err != nil {
			return task.Move{}, err
		}
		own, err := r.mirror(target).Own(ctx, change)
		if err != nil {
			return task.Move{}, err
		}
		leaks, err := r.leaks(ctx, target, own)
		if err != nil {
			return task.Move{}, err
		}
		if len(leaks) > 0 {
			return r.leaked(ctx, target, leaks)
		}
		target.Guard.Warned = false
		if err := r.withhold(ctx, n, own); err != nil {
			return task.Move{}, err
		}
		if err := r.guardAssets(ctx, n, own.Edits); err != nil {
			return task.Move{}, err
		}
	}
	if !t.HasWork() && slices.ContainsFunc(t.Targets, func(target *task.Target) bool { return len(target.Guard.Withheld) > 0 }) {
		return r.allWithheld()
	}
	return task.Go(task.StepVerify), nil
}

// leaks returns the secrets that a commit of the work would add.
func (r *run) leaks(ctx context.Context, target *task.Target, own mirror.Own) ([]secrets.Leak, error) {
	diff, err := r.mirror(target).Additions(ctx, own, int(r.opts.Limits.DiffSize))
	if errors.Is(err, mirror.ErrTooLarge) {
		return nil, r.opts.Limits.DiffTooLarge()
	}
	if err != nil {
		return nil, err
	}
	leaks, err := r.opts.Secrets.Scan(bytes.NewReader(diff))
	leaks = slices.DeleteFunc(leaks, func(leak secrets.Leak) bool {
		return leak.Rule != secrets.OwnRule && r.opts.Limits.AllowSecretsIn.Match(leak.Path)
	})
	return append(leaks, r.opts.Secrets.ScanText("the commit message", r.commitMessage(target))...), err
}

// leaked gives the agent one turn to remove secrets, and a retry one more.
func (r *run) leaked(ctx context.Context, target *task.Target, leaks []secrets.Leak) (task.Move, error) {
	if target.Guard.Warned = !target.Guard.Warned; target.Guard.Warned {
		return r.setTurn(ctx, task.FixSecrets, prompt.FixSecrets(leaks[:min(len(leaks), maxLeaks)])), nil
	}
	return task.Move{}, failure.New(failure.Agent,
		"The change still appears to add a secret, so it was not pushed: "+report.Leaks(leaks)+". The work is kept.",
		"Use `/agent retry` for another attempt. If it is no secret, first ask the operator to list the file in `limits.allow_secrets_in`.")
}
