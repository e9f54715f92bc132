package attachment

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// upload is an image that a text shows, and GitHub holds.
type upload struct {
	id, name, address string

	data []byte
	err  error
}

// Gather adds what is attached to texts that stand in the given issues or pull
// requests. Earlier texts have the first claim on the limits. Texts without
// attachments cost no request.
func (a Album) Gather(ctx context.Context, repo *github.Repo, subjects []task.Subject, texts []string) error {
	var references []markdown.Reference
	for _, text := range texts {
		references = append(references, markdown.References(text)...)
	}
	var uploads []upload
	for _, ref := range references {
		id, _ := repo.Upload(ref.URL)
		if ref.Image && id != "" && a.Wants(id) && len(uploads) < maxEntries && !slices.ContainsFunc(uploads, func(u upload) bool { return u.id == id }) {
			uploads = append(uploads, upload{id: id, name: nameOf(ref.URL), address: ref.URL})
		}
	}
	if err := sign(ctx, repo, subjects, uploads); err != nil {
		return err
	}
	if err := a.download(ctx, repo, uploads); err != nil {
		return err
	}
	for _, ref := range references {
		id, uploaded := repo.Upload(ref.URL)
		switch name := nameOf(ref.URL); {
		case uploaded:
			a.Skip(cmp.Or(id, name), name, "it is not shown as an image")
		case ref.Image:
			a.Skip(name, name, "it was not uploaded to GitHub")
		}
	}
	return nil
}

// sign gives uploads the addresses that also work in a private repository.
func sign(ctx context.Context, repo *github.Repo, subjects []task.Subject, uploads []upload) error {
	lacking := map[string]*upload{}
	for i, u := range uploads {
		lacking[u.id] = &uploads[i]
	}
	for _, subject := range subjects {
		if len(lacking) == 0 {
			break
		}
		signed, err := repo.SignedUploads(ctx, subject.Number, subject.IsPull, slices.Collect(maps.Keys(lacking)))
		if err != nil {
			return err
		}
		for id, u := range lacking {
			if signed[id] != "" {
				u.address = signed[id]
				delete(lacking, id)
			}
		}
	}
	return nil
}

// download fetches no more at a time than there is room for.
func (a Album) download(ctx context.Context, repo *github.Repo, uploads []upload) error {
	for len(uploads) > 0 {
		count, _ := a.held()
		next := uploads[:min(len(uploads), MaxImages-count)]
		if len(next) == 0 {
			break
		}
		iter.Iterator[upload]{MaxGoroutines: MaxImages}.ForEach(next, func(u *upload) {
			u.data, u.err = repo.DownloadUpload(ctx, u.address, MaxSize+1)
		})
		if err := context.Cause(ctx); err != nil {
			return err
		}
		for i, u := range next {
			if u.err != nil {
				a.Skip(u.id, u.name, failure.Of(u.err).Cause)
			} else {
				a.Add(u.id, u.name, u.data)
			}
			next[i].data = nil
		}
		uploads = uploads[len(next):]
	}
	for _, u := range uploads {
		a.Skip(u.id, u.name, errNoRoom.Error())
	}
	return nil
}

// nameOf returns an address without the parts that may be credentials.
func nameOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		u.User, u.RawQuery, u.Fragment = nil, "", ""
		address = u.String()
	}
	return markdown.Cut(address, maxName)
}
