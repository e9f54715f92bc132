package furnish

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

const (
	maxSubmodules   = 200 // in a checkout, nested ones included
	maxDepth        = 8
	parallelFetches = 4
)

// Pattern is "owner/name" or "owner/*", in any letter case.
type Pattern string

var patternForm = regexp.MustCompile(`^\w[\w-]*/(\*|[\w.-]+)$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) error {
	if !patternForm.Match(text) {
		return fmt.Errorf("expected owner/name or owner/*, but found %q", text)
	}
	*p = Pattern(text)
	return nil
}

func (p Pattern) matches(fullName string) bool {
	owner, _, _ := strings.Cut(fullName, "/")
	return strings.EqualFold(string(p), fullName) || strings.EqualFold(string(p), owner+"/*")
}

// allows reports whether a repository may use a private one.
func (c Config) allows(user, used string) bool {
	for pattern, allowed := range c.PrivateSubmodules {
		if pattern.matches(user) && slices.ContainsFunc(allowed, func(p Pattern) bool { return p.matches(used) }) {
			return true
		}
	}
	return strings.EqualFold(user, used)
}

// module is a submodule, whose Path is from the checkout's root.
type module struct {
	mirror.Gitlink
	name string // of its repository, in lower case
	from *source

	inner []mirror.Gitlink
	err   error
}

// A gate returns the reason to keep a submodule out, or "". It is asked once by
// name, before anything is looked up, and again when module.from is known.
type gate func(module) string

func (j *job) fillSubmodules(ctx context.Context) error {
	links, err := j.root.mirror.Gitlinks(ctx, j.Commit)
	if err != nil {
		return err
	}
	trusted := links
	if j.Commit != j.Target.Trusted {
		if trusted, err = j.root.mirror.Gitlinks(ctx, j.Target.Trusted); err != nil {
			return err
		}
	}
	modules, missing, err := j.resolve(ctx, trusted, func(module) string { return "" })
	if err == nil && !slices.Equal(links, trusted) {
		modules, missing, err = j.resolve(ctx, links, j.within(modules, missing))
	}
	if err != nil {
		return err
	}
	for _, m := range missing {
		reason, err := excuse(m.err)
		if err != nil {
			return err
		}
		j.NoSubmodule = append(j.NoSubmodule, Missing{m.Path, reason})
	}
	return j.lay(ctx, modules)
}

func (j *job) lay(ctx context.Context, modules []module) error {
	for _, m := range modules {
		if slices.ContainsFunc(j.NoSubmodule, func(outer Missing) bool { return strings.HasPrefix(m.Path, outer.Path+"/") }) {
			continue
		}
		folder, err := j.Tree.Lay(ctx, m.Path, m.from.mirror, m.Commit)
		if err != nil {
			reason, err := excuse(err)
			if err != nil {
				return err
			}
			j.NoSubmodule = append(j.NoSubmodule, Missing{m.Path, reason})
			continue
		}
		j.Submodules = append(j.Submodules, m.Path)
		if err := j.fillPointers(ctx, *m.from, folder); err != nil {
			return err
		}
	}
	return nil
}

// within returns the gate for a commit whose submodules are not the default
// branch's. It may use only the repositories that the default branch names, and
// a fork only the very commits of private ones.
func (j *job) within(found, missing []module) gate {
	trusted := slices.Concat(found, missing)
	return func(m module) string {
		switch {
		case !slices.ContainsFunc(trusted, func(t module) bool { return t.name == m.name }):
			return "The default branch does not use " + markdown.Code(m.name) + "."
		case j.Target.Pull.Fork && m.from != nil && m.from.repo.Private &&
			!slices.ContainsFunc(trusted, func(t module) bool { return t.name == m.name && t.Commit == m.Commit }):
			return "A fork gets a private submodule only at the default branch's commit."
		}
		return ""
	}
}

// resolve fetches submodules and theirs in turn. Outer ones come first.
func (j *job) resolve(ctx context.Context, links []mirror.Gitlink, keepOut gate) (found, missing []module, err error) {
	parents := []module{{from: &j.root, inner: links}}
	for depth, count := 1, 0; len(parents) > 0; depth++ {
		var level []module
		for _, parent := range parents {
			for _, link := range parent.inner {
				m := module{Gitlink: link}
				m.Path = path.Join(parent.Path, link.Path)
				if count++; count > maxSubmodules || depth > maxDepth {
					m.err = refuse(fmt.Sprintf("A checkout gets at most %d submodules, %d levels deep.", maxSubmodules, maxDepth))
				} else {
					m.err = j.admit(ctx, &m, parent.from, keepOut)
				}
				level = append(level, m)
			}
		}
		iter.Iterator[module]{MaxGoroutines: parallelFetches}.ForEach(level, func(m *module) {
			if m.err == nil {
				m.inner, m.err = m.from.mirror.Gitlinks(ctx, m.Commit)
			}
		})
		parents = nil
		for _, m := range level {
			if m.err == nil {
				found, parents = append(found, m), append(parents, m)
			} else if _, err := excuse(m.err); err != nil {
				return nil, nil, err
			} else {
				missing = append(missing, m)
			}
		}
	}
	return found, missing, nil
}

func refuse(reason string) error { return failure.New(failure.User, reason, "") }

// admit finds the repository of a submodule, if it may be used.
func (j *job) admit(ctx context.Context, m *module, parent *source, keepOut gate) error {
	if parent.token == nil {
		return refuse(offGitHub)
	}
	if m.URL == "" {
		return refuse("`.gitmodules` gives no address.")
	}
	name, ok := j.GitHub.Repo(parent.repo).Names(m.URL)
	if !ok {
		return refuse("The address is not that of a repository on this GitHub.")
	}
	m.name = strings.ToLower(name)
	if reason := keepOut(*m); reason != "" {
		return refuse(reason)
	}
	var known bool
	if m.from, known = j.sources[m.name]; !known {
		var err error
		if m.from, err = j.find(ctx, m.name); err != nil {
			return err
		}
		j.sources[m.name] = m.from
	}
	if m.from == nil {
		// One sentence for all cases, which tells nobody what private repositories exist.
		return refuse(markdown.Code(m.name) + " is not public. A private repository needs the App installed, and an entry in the operator's `assets.private_submodules`.")
	}
	if reason := keepOut(*m); reason != "" {
		return refuse(reason)
	}
	return nil
}

// find returns nil for a repository that does not exist or may not be used.
func (j *job) find(ctx context.Context, name string) (*source, error) {
	user := j.root.repo
	repo, public, err := j.GitHub.Repo(user).Public(ctx, name)
	if err != nil {
		return nil, err
	}
	token := j.root.token
	if !public {
		if !j.allows(user.FullName(), name) {
			return nil, nil
		}
		// GitHub follows renames and transfers, so the name that it ends at must be allowed too.
		repo, err = j.GitHub.Named(ctx, name)
		if errors.Is(err, rest.ErrNotFound) || err == nil && !j.allows(user.FullName(), repo.FullName()) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		token = j.GitHub.Repo(repo).Token
	}
	return &source{repo: repo, token: token, mirror: j.Furnisher.Mirror(repo, token)}, nil
}
