package runner

import (
	"context"
	"path"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/lfs"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// guardAssets notes new screenshots among the edits to the nth target, and
// turns the files that LFS tracks into pointers. It follows the search for
// secrets, since an upload cannot be taken back.
func (r *run) guardAssets(ctx context.Context, n int, edits []mirror.Edit) error {
	target, m := r.task.Targets[n], r.mirror(r.task.Targets[n])
	usesLFS := target.Assets.LFS
	for _, edit := range edits {
		target.Assets.Screenshots = target.Assets.Screenshots || workspace.IsScreenshot(edit.Path)
		usesLFS = usesLFS || path.Base(edit.Path) == workspace.Attributes
	}
	if !usesLFS || !target.HasWork() || target.Branch == "" { // without a branch, the work is offered as a patch
		return nil
	}
	change, err := r.sites.Work(ctx, n) // some edits may have been withheld
	if err != nil {
		return err
	}
	own, err := m.Own(ctx, change)
	if err != nil {
		return err
	}
	pointers := map[mirror.Edit]string{}
	var stranded []mirror.Edit
	err = eachRaw(ctx, m, own, func(edit mirror.Edit, content []byte) error {
		if !target.OnGitHub() {
			stranded = append(stranded, edit)
			return nil
		}
		repo := r.github(target)
		pointer, err := repo.LFS(repo.Token).Upload(ctx, content)
		if failure.Is(err, failure.User) {
			f := failure.Of(err)
			return failure.Wrap(err, f.Kind, report.Names([]string{edit.Path})+" could not be uploaded, so nothing was pushed. "+f.Cause+" The work is kept.", f.Next)
		}
		pointers[edit] = pointer.String()
		return err
	})
	switch {
	case err != nil:
		return err
	case len(pointers) > 0:
		change, err = m.Rewritten(ctx, own, pointers)
	case len(stranded) > 0:
		var left report.Omissions
		for _, edit := range stranded {
			left.Add(edit.Path, "LFS content is uploaded only to GitHub")
		}
		r.task.Warn(left.Note("The edits to these files were left out:"))
		if change, err = m.Without(ctx, own, stranded); change.Empty && len(r.task.Targets) == 1 {
			return failure.New(failure.User, "The change edits only LFS files, whose content is uploaded only to GitHub.", "Make that change by hand.")
		}
	default:
		return nil
	}
	if err == nil {
		r.setWork(ctx, n, change, nil)
		err = r.checkpoint(ctx)
	}
	return err
}

// eachRaw visits the edits that put content where LFS expects a pointer.
func eachRaw(ctx context.Context, m *mirror.Mirror, own mirror.Own, visit func(mirror.Edit, []byte) error) error {
	files := map[string]mirror.Edit{}
	var paths []string
	for _, edit := range own.Edits {
		if edit.New.IsFile() {
			files[edit.Path], paths = edit, append(paths, edit.Path)
		}
	}
	tracked, err := m.InLFS(ctx, own.Tree, paths)
	if err != nil {
		return err
	}
	for _, file := range tracked {
		content, err := m.Blob(ctx, files[file].New.SHA)
		if _, isPointer := lfs.Parse(content); err == nil && !isPointer && len(content) > 0 { // LFS leaves an empty file as it is
			err = visit(files[file], content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
