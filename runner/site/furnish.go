package site

import (
	"context"

	"github.com/moltenhub-app/moltenhub/runner/furnish"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
)

// furnish gives a fresh tree its submodules and LFS content. The task and the
// agent are told what is missing.
func (b Builder) furnish(ctx context.Context, tree *workspace.Tree, c checkout) error {
	target := b.task.Targets[c.n]
	furnisher := furnish.Furnisher{Config: b.Assets, GitHub: b.GitHub, Mirror: b.MirrorOf}
	outcome, err := furnisher.Furnish(ctx, furnish.Checkout{Tree: tree, Target: target, Mirror: b.Mirror(target), Commit: c.commit()})
	if err != nil {
		return err
	}
	if outcome.LFS {
		target.Assets.LFS = true
	}
	var notes []string
	name, warn := markdown.Code(target.Name()), func(heading string, missing []furnish.Missing) {
		var left report.Omissions
		for _, m := range missing {
			left.Add(m.Path, m.Reason)
		}
		if note := left.Note(heading); note != "" {
			notes = append(notes, note)
			b.task.Warn(note)
		}
	}
	warn("These submodules of "+name+" are empty directories:", outcome.NoSubmodule)
	warn("These LFS files of "+name+" are only pointers:", outcome.NoContent)
	if len(outcome.Submodules) > 0 {
		notes = append(notes, "These submodules of "+name+" are in place, without their history: "+report.Names(outcome.Submodules)+
			". Edits inside them are never committed.")
	}
	return tree.SetNotes(notes)
}

// WarnOfLostEdits names what the agent changed inside a tree's submodules.
func (b Builder) WarnOfLostEdits(tree *workspace.Tree) error {
	files, err := tree.LostEdits()
	if len(files) > 0 {
		b.task.Warn("Edits inside submodules are not committed: " + report.Names(files) + ".")
	}
	return err
}
