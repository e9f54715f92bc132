package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/smarthttp"
)

// hosted is the transport to GitHub, with a token that no other process ever sees.
type hosted struct{ *Mirror }

// host is a remote, with a token for one operation.
type host struct{ smarthttp.Remote }

func (h hosted) host(ctx context.Context, access Access) (host, error) {
	token, err := h.remote.Token(ctx, access)
	if err != nil {
		return host{}, fmt.Errorf("get a token for git: %w", err)
	}
	return host{smarthttp.Remote{URL: h.remote.URL, Token: token, Transport: h.store.http}}, nil
}

// classify gives the error of a request its kind.
func (h host) classify(ctx context.Context, verb string, err error) error {
	switch refusal, refused := errors.AsType[smarthttp.Refusal](err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case refused:
		return git.Refused(verb, string(refusal), h.Token)
	default:
		return git.Unreachable(err)
	}
}

// fetch costs one request, and no process, if nothing has moved.
func (h hosted) fetch(ctx context.Context, sources []string) (map[string]string, error) {
	remote, err := h.host(ctx, Read)
	if err != nil {
		return nil, err
	}
	shas, err := remote.resolve(ctx, sources)
	if err != nil {
		return nil, err
	}
	return shas, h.fetching(ctx, func() error {
		have := h.tips()
		want := slices.DeleteFunc(slices.Sorted(maps.Values(shas)), func(sha string) bool { return slices.Contains(have, sha) })
		if len(want) > 0 {
			receive := func(objects []string) error { return h.receive(ctx, remote, slices.Compact(want), have, objects) }
			if err := h.quarantine(ctx, []string{h.Objects()}, receive); err != nil {
				return err
			}
		}
		for source, sha := range shas {
			if err := h.setTip(source, sha); err != nil {
				return err
			}
		}
		return nil
	})
}

// resolve returns the commit of each source that is one, or is a ref of the remote.
func (h host) resolve(ctx context.Context, sources []string) (map[string]string, error) {
	var listed map[string]string
	if refs := slices.DeleteFunc(slices.Clone(sources), git.IsSHA); len(refs) > 0 {
		var err error
		if listed, err = h.List(ctx, refs...); err != nil {
			return nil, h.classify(ctx, "fetch", err)
		}
	}
	shas := map[string]string{}
	for _, source := range sources {
		if git.IsSHA(source) {
			shas[source] = source
		} else if git.IsSHA(listed[source]) {
			shas[source] = listed[source]
		}
	}
	return shas, nil
}

// receive has git index a pack as it arrives.
func (h hosted) receive(ctx context.Context, remote host, want, have, objects []string) error {
	download, abandon := context.WithCancel(ctx)
	defer abandon()
	pack, feed := io.Pipe()
	var (
		downloading conc.WaitGroup
		downloadErr error
	)
	downloading.Go(func() {
		defer feed.Close()
		if err := remote.Fetch(download, want, have, feed); download.Err() == nil && !errors.Is(err, io.ErrClosedPipe) {
			downloadErr = err
		}
	})
	index := h.gitOn(objects, "index-pack", "--stdin", "--fix-thin")
	index.Stdin = pack
	_, err := index.Run(ctx)
	if err != nil {
		abandon()
	}
	pack.Close()
	downloading.Wait()
	if downloadErr != nil { // which also made git fail
		return remote.classify(ctx, "fetch", downloadErr)
	}
	return err
}

func (h hosted) push(ctx context.Context, ref, from, to string) error {
	packing := h.Git("pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet")
	packing.Stdin = strings.NewReader(to + "^!\n")
	pack, err := packing.Run(ctx)
	if err != nil {
		return err
	}
	remote, err := h.host(ctx, Write)
	if err != nil {
		return err
	}
	err = remote.Push(ctx, ref, from, to, pack)
	if _, refused := errors.AsType[smarthttp.Refusal](err); refused {
		// Where the branch is says more than the server's words, which a hook may have chosen.
		switch refs, listErr := remote.List(ctx, ref); {
		case listErr != nil:
		case refs[ref] == to:
			err = nil
		case refs[ref] != from:
			err = smarthttp.Refusal("(stale info)")
		}
	}
	return remote.classify(ctx, "push", err)
}

func (h hosted) hasBranches(ctx context.Context) (bool, error) {
	remote, err := h.host(ctx, Read)
	if err != nil {
		return false, err
	}
	branches, err := remote.List(ctx, "refs/heads/")
	return len(branches) > 0, remote.classify(ctx, "fetch", err)
}
