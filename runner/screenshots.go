package runner

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/attachment"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/lfs"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
)

const maxScreenshots = 20

// showScreenshots brings a pull request's one comment of screenshots up to
// date, if a push has changed any.
func (r *run) showScreenshots(ctx context.Context, target *task.Target) error {
	if !target.Assets.Screenshots || !target.HasOpenPull() {
		return nil
	}
	body, err := r.gallery(ctx, target)
	if err == nil {
		_, err = r.github(target).Post(ctx, task.Place{Number: target.Pull.Number}, "screenshots", body, time.Time{})
	}
	if failure.Is(err, failure.User) || failure.Is(err, failure.Credentials) {
		r.task.Warn("The screenshots are committed, but could not be shown. " + failure.Of(err).Cause)
	} else if err != nil {
		return err
	}
	target.Assets.Screenshots = false
	return nil
}

// gallery words the screenshots that a pull request adds or changes.
func (r *run) gallery(ctx context.Context, target *task.Target) (string, error) {
	m := r.mirror(target)
	base, err := r.tip(ctx, target, target.Base)
	if err == nil {
		base, err = m.MergeBase(ctx, base, target.Head)
	}
	if err != nil {
		return "", err
	}
	before, err := m.Blobs(ctx, base, workspace.IsScreenshot)
	if err != nil {
		return "", err
	}
	now, err := m.Blobs(ctx, target.Head, workspace.IsScreenshot)
	if err != nil {
		return "", err
	}
	var (
		shots []report.Screenshot
		left  report.Omissions
	)
	maps.DeleteFunc(now, func(file, blob string) bool { return before[file] == blob })
	for i, file := range slices.Sorted(maps.Keys(now)) {
		if i >= maxScreenshots {
			left.Add(path.Base(file), fmt.Sprintf("the comment holds at most %d", maxScreenshots))
			continue
		}
		content, err := m.Blob(ctx, now[file])
		if err != nil {
			return "", err
		}
		if _, inLFS := lfs.Parse(content); inLFS || attachment.Extension(content) != "" {
			shots = append(shots, report.Screenshot{Path: file, URL: r.github(target).FileURL(target.Head, file)})
		} else {
			left.Add(path.Base(file), "it is not an image")
		}
	}
	return report.Screenshots(target.Head, shots, &left), nil
}
