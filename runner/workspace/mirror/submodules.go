package mirror

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Gitlink is a submodule as a commit declares it. Its URL is untrusted, and
// empty if .gitmodules gives none.
type Gitlink struct{ Path, Commit, URL string }

// Gitlinks lists the submodules of a commit or tree.
func (m *Mirror) Gitlinks(ctx context.Context, commit string) (links []Gitlink, err error) {
	out, err := m.output(ctx, []string{commit}, "ls-tree", "-r", "-d", "-z", commit)
	for _, record := range git.Fields(out) {
		entry, dir, _ := strings.Cut(record, "\t")
		if sha, ok := strings.CutPrefix(entry, "160000 commit "); ok {
			links = append(links, Gitlink{Path: dir, Commit: sha})
		}
	}
	if err != nil || len(links) == 0 {
		return nil, err
	}
	urls, err := m.submoduleURLs(ctx, commit)
	for i, link := range links {
		links[i].URL = urls[link.Path]
	}
	return links, err
}

// submoduleURLs reads .gitmodules, by path. One that git cannot parse gives none.
func (m *Mirror) submoduleURLs(ctx context.Context, commit string) (map[string]string, error) {
	file, err := m.ReadFile(ctx, commit, ".gitmodules")
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, ErrTooLarge) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return m.parseSubmodules(ctx, file)
}

func (m *Mirror) parseSubmodules(ctx context.Context, file []byte) (map[string]string, error) {
	list := m.Git("config", "--file=-", "--no-includes", "--list", "-z")
	list.Stdin = bytes.NewReader(file)
	out, err := list.Run(ctx)
	if git.Unexplained(err) {
		return nil, nil
	}
	values := map[string]string{}
	for _, record := range git.Fields(out) {
		key, value, _ := strings.Cut(record, "\n")
		values[key] = value
	}
	urls := map[string]string{}
	for _, record := range git.Fields(out) { // in order, so that the last of two entries counts
		key, dir, _ := strings.Cut(record, "\n")
		if section, ok := strings.CutSuffix(key, ".path"); ok && strings.HasPrefix(section, "submodule.") {
			urls[path.Clean(dir)] = values[section+".url"]
		}
	}
	return urls, err
}
