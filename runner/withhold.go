package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

const mergeByHand = "Merge the base branch by hand, or ask the operator to change `limits.protected_paths` and use `/agent retry`."

// withheldFile is the latest edit of a protected file.
type withheldFile struct {
	Target int    `json:"target"`
	Path   string `json:"path"`
	Patch  []byte `json:"patch"`
}

func patchOf(files []withheldFile) (patch []byte) {
	for _, file := range files {
		patch = append(patch, file.Patch...)
	}
	return patch
}

// withhold moves the edits of protected files from the nth target's work to its patch.
func (r *run) withhold(ctx context.Context, n int, own mirror.Own) error {
	target, protected := r.task.Targets[n], r.opts.Limits.ProtectedPaths
	if target.Guard.NoWorkflows {
		protected = append(limits.Paths{limits.Workflows}, protected...)
	}
	if target.Branch == "" { // all of the work is offered as a patch
		return nil
	}
	// Such an edit may be a person's, so it cannot simply be left out.
	if i := slices.IndexFunc(own.Carried, protected.Match); i >= 0 {
		return failure.New(failure.User, fmt.Sprintf("The merge would move an edit into %s, which the App may not change.", markdown.Code(own.Carried[i])), mergeByHand)
	}
	edits := slices.DeleteFunc(slices.Clone(own.Edits), func(edit mirror.Edit) bool { return !protected.Match(edit.Path) })
	if len(edits) == 0 {
		return nil
	}
	files, err := r.withheld(ctx)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		if slices.Contains(own.Conflicts, edit.Path) {
			return failure.New(failure.User, fmt.Sprintf("The merge has a conflict in %s, which the App may not change.", markdown.Code(edit.Path)), mergeByHand)
		}
		patch, err := r.mirror(target).PatchOf(ctx, own, edit)
		if err != nil {
			return err
		}
		files = slices.DeleteFunc(files, func(f withheldFile) bool { return f.Target == n && f.Path == edit.Path })
		files = append(files, withheldFile{n, edit.Path, []byte(patch)})
	}
	rest, err := r.mirror(target).Without(ctx, own, edits)
	if err != nil {
		return err
	}
	if err := r.setWithheld(ctx, n, files); err != nil {
		return err
	}
	r.setWork(ctx, n, rest, nil)
	return r.checkpoint(ctx)
}

func (r *run) withheld(ctx context.Context) (files []withheldFile, err error) {
	data, err := r.store.Artifact(ctx, r.task.ID, store.Withheld)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &files)
	}
	return files, err
}

// setWithheld stages the task's withheld files, and shows those of the nth target.
func (r *run) setWithheld(ctx context.Context, n int, files []withheldFile) error {
	data, err := json.Marshal(files)
	if err != nil {
		return fmt.Errorf("encode withheld files: %w", err)
	}
	guard := &r.task.Targets[n].Guard
	guard.Withheld, guard.Patch = nil, ""
	shown := slices.DeleteFunc(slices.Clone(files), func(f withheldFile) bool { return f.Target != n })
	for _, file := range shown {
		guard.Withheld = append(guard.Withheld, file.Path)
	}
	// The lines around an edit may hold a secret of the repository's own.
	if patch := string(patchOf(shown)); len(patch) <= report.MaxWithheld/len(r.task.Targets) && r.opts.Secrets.Redact(patch) == patch {
		guard.Patch = report.Patch(patch)
	}
	r.put(ctx, store.Withheld, data)
	r.put(ctx, store.Patch, patchOf(files))
	return nil
}

// allWithheld follows a turn that changed only protected files.
func (r *run) allWithheld() (task.Move, error) {
	t := r.task
	r.sites.DropWorkspace()
	switch {
	case t.Turn.Purpose == task.FixChecks:
		t.Step = task.StepChecks // where a retry takes the task up
		return task.Move{}, failure.New(failure.User, "The checks are red, and the repair changes only files that the App may not push.",
			"Apply the patch if it is right, then use `/agent retry`.")
	case t.MendsFindings():
		t.Passes.Stopped = "The repair changes only files that the App may not push."
	case !t.HasPushed():
		return task.Finish(task.Offered, ""), nil
	}
	return task.Go(task.StepPublish), nil
}
