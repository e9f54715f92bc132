package brief

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// maxGuide is the most bytes of one file of instructions that the agent is given.
const maxGuide = 32 << 10

// Guide reads what a target's maintainers tell every agent.
func Guide(ctx context.Context, m *mirror.Mirror, target *task.Target, checkout string) (prompt.Guide, error) {
	guide := prompt.Guide{Path: checkout, Commit: target.Trusted, Extra: target.Settings.Agent.Instructions}
	work := fan.Out(ctx)
	for name, text := range map[string]*string{"AGENTS.md": &guide.Text, "BACKPRESSURE.md": &guide.Criteria} {
		work.Go(func(ctx context.Context) (err error) {
			*text, err = readDown(ctx, m, target, name)
			return err
		})
	}
	err := work.Wait()
	return guide, err
}

// readDown joins the files of one name from a target's root down to the working
// directory. They come from the default branch, never from a pull request.
func readDown(ctx context.Context, m *mirror.Mirror, target *task.Target, name string) (string, error) {
	var texts []string
	for dir := path.Clean(target.Subdir); ; dir = path.Dir(dir) {
		data, err := m.ReadFile(ctx, target.Trusted, path.Join(dir, name))
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err == nil {
			texts = slices.Insert(texts, 0, markdown.Cut(string(data), maxGuide))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if dir == "." {
			return strings.TrimSpace(strings.Join(texts, "\n\n")), nil
		}
	}
}
