package review

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestUnread(t *testing.T) {
	t.Parallel()
	files := []File{{"shown.go", 1, true}, {"a.go", 2, false}, {"lib/a.go", 3, false}, {"lib/b c.go", 4, false}}
	for name, c := range map[string]struct {
		earlier                          Coverage
		skipped, commands, outputs, want []string
	}{
		"only its word":   {want: []string{"a.go", "lib/a.go", "lib/b c.go"}},
		"named":           {commands: []string{`bash -c "git show HEAD:lib/a.go|head; cat 'lib/b c.go'"`}, want: []string{"a.go"}},
		"in the jail":     {commands: []string{"cat /task/repo/a.go ./lib/a.go"}, want: []string{"lib/b c.go"}},
		"diff printed":    {outputs: []string{"+++ b/lib/b c.go\t\n+++ b/a.go\r\n"}, want: []string{"lib/a.go"}},
		"merely listed":   {commands: []string{"git diff --stat"}, outputs: []string{"a.go\nlib/a.go\n"}, want: []string{"a.go", "lib/a.go", "lib/b c.go"}},
		"owned up":        {commands: []string{"cat a.go lib/a.go"}, skipped: []string{"lib/", "shown.go", "the tests"}, want: []string{"the tests", "shown.go", "lib/a.go", "lib/b c.go"}},
		"an earlier pass": {earlier: Coverage{"a.go": {2, true}, "lib/a.go": {9, true}, "lib/b c.go": {4, false}}, skipped: []string{"a.go"}, want: []string{"lib/a.go", "lib/b c.go"}},
	} {
		_, got := c.earlier.After(files, c.skipped, NewTrail(c.commands, c.outputs))
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestCoverageFollowsTheChange(t *testing.T) {
	t.Parallel()
	edit := func(name, line, text string) string {
		return "diff --git a/" + name + " b/" + name + "\n--- a/" + name + "\n+++ b/" + name + "\n@@ -" + line + " +" + line + " @@\n-old\n+" + text + "\n"
	}
	_, files, err := Excerpt(strings.NewReader(edit("dropped", "1", "new")+edit("moved", "1", "new")+edit("other", "1", "new")), 1000, nil)
	check.OK(t, err)
	coverage, _ := Coverage{}.After(files, nil, Trail{})

	altered := edit("other", "1", "newer")
	text, files, err := Excerpt(strings.NewReader(edit("moved", "7", "new")+altered), len(altered), coverage)
	if text != altered || err != nil {
		t.Errorf("the room went to %q (%v), want it for the altered file", text, err)
	}
	if diff := cmp.Diff([]string{"dropped", "other"}, coverage.Changed(files)); diff != "" {
		t.Errorf("changed (-want +got):\n%s", diff)
	}
}
