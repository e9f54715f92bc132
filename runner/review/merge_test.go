package review

import (
	"strings"
	"testing"
	"time"
)

func TestMayMerge(t *testing.T) {
	t.Parallel()
	vote := func(author, state string, minute int64) Vote {
		return Vote{Author: author, Writer: true, State: state, Commit: "head", At: time.Unix(60*minute, 0)}
	}
	votes := func(votes ...Vote) func(*MergeFacts) { return func(f *MergeFacts) { f.Votes = votes } }
	own := func(votes ...Vote) func(*MergeFacts) { return func(f *MergeFacts) { f.OwnPull, f.Votes = true, votes } }
	objection, approval := vote("maintainer", changesRequested, 1), vote("Maintainer", "approved", 2)
	stale, byBot, byReader := approval, approval, approval
	stale.Commit, byBot.Bot, byReader.Writer = "older", true, false

	for name, c := range map[string]struct {
		change func(*MergeFacts)
		reason string
	}{
		"all is well":            {votes(), ""},
		"no permission":          {func(f *MergeFacts) { f.Permitted = false }, "ceilings.auto_merge"},
		"not asked for":          {func(f *MergeFacts) { f.Enabled = false }, "review.auto_merge"},
		"closed":                 {func(f *MergeFacts) { f.Open = false }, "no longer open"},
		"draft":                  {func(f *MergeFacts) { f.Draft = true }, "draft"},
		"fork":                   {func(f *MergeFacts) { f.Fork = true }, "fork"},
		"head moved":             {func(f *MergeFacts) { f.Head = "newer" }, "not been reviewed"},
		"head unknown":           {func(f *MergeFacts) { f.Head, f.Reviewed = "", "" }, "not been reviewed"},
		"findings":               {func(f *MergeFacts) { f.Clean = false }, "open findings"},
		"partly read":            {func(f *MergeFacts) { f.Unread = []string{"a.go"} }, "did not read"},
		"not green":              {func(f *MergeFacts) { f.Green = false }, "checks"},
		"checks running":         {func(f *MergeFacts) { f.Green, f.Running = false, true }, "checks"},
		"running, but a draft":   {func(f *MergeFacts) { f.Green, f.Running, f.Draft = false, true, true }, "draft"},
		"retargeted":             {func(f *MergeFacts) { f.Retargeted = true }, "base branch"},
		"a reader's objection":   {votes(Vote{Author: "reader", State: changesRequested}), "`reader` has requested changes"},
		"objection":              {votes(objection), "requested changes"},
		"then a comment":         {votes(objection, vote("maintainer", "COMMENTED", 2)), "requested changes"},
		"then another approves":  {votes(objection, vote("owner", approved, 2)), "requested changes"},
		"then approval":          {votes(approval, objection), ""},
		"then dismissal":         {votes(objection, vote("maintainer", dismissed, 2)), ""},
		"own":                    {own(), "must approve"},
		"own, approved":          {own(approval), ""},
		"own, older commit":      {own(stale), "must approve"},
		"own, approved by a bot": {own(byBot), "must approve"},
		"own, by a reader":       {own(byReader), "must approve"},
	} {
		facts := MergeFacts{Permitted: true, Enabled: true, Open: true, Head: "head", Reviewed: "head", Clean: true, Green: true}
		c.change(&facts)
		passing := name == "checks running" || c.reason == "must approve"
		if ok, got := MayMerge(facts); ok != (c.reason == "") || !strings.Contains(got.Reason, c.reason) || got.Passing != passing {
			t.Errorf("%s: got %v, %+v; want %q", name, ok, got, c.reason)
		}
	}
}
