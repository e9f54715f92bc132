package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v66/github"
	"golang.org/x/net/html"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Upload is [site.Site.Upload] for the GitHub that has the repository.
func (r *Repo) Upload(address string) (id string, ok bool) { return r.client.server.Upload(address) }

// SignedUploads returns, by ID, addresses that need no login for the wanted
// images of an issue or a pull request. Only the rendered text has them, and
// they last a few minutes. It reads no further than it must.
func (r *Repo) SignedUploads(ctx context.Context, number int, isPull bool, wanted []string) (map[string]string, error) {
	places := []string{"issues/%d", "issues/%d/comments"}
	if isPull {
		places = append(places, "pulls/%d/comments", "pulls/%d/reviews")
	}
	signed := map[string]string{}
	for i, place := range places {
		texts, err := rest.Call(ctx, r.session, fmt.Sprintf("read the images of #%d", number), func(api *gh.Client) ([]rendered, error) {
			return readRendered(ctx, api, r.path(place, number), i > 0)
		})
		if err != nil {
			return nil, err
		}
		for _, text := range texts {
			r.collectUploads(text.HTML, signed)
		}
		lacking := false
		for _, id := range wanted {
			lacking = lacking || signed[id] == ""
		}
		if !lacking {
			break
		}
	}
	return signed, nil
}

type rendered struct {
	HTML string `json:"body_html"`
}

func readRendered(ctx context.Context, api *gh.Client, path string, isList bool) ([]rendered, error) {
	get := func(path string, into any) (*gh.Response, error) {
		req, err := api.NewRequest(http.MethodGet, path, nil)
		if err != nil {
			return nil, err
		}
		req.Header.Set("Accept", "application/vnd.github.full+json")
		return api.Do(ctx, req, into)
	}
	if !isList {
		var one rendered
		_, err := get(path, &one)
		return []rendered{one}, err
	}
	return rest.All(func(page gh.ListOptions) (texts []rendered, resp *gh.Response, err error) {
		resp, err = get(fmt.Sprintf("%s?per_page=%d&page=%d", path, page.PerPage, max(page.Page, 1)), &texts)
		return texts, resp, err
	})
}

// collectUploads keeps the first address of each image, so that a later
// comment cannot put another in its place.
func (r *Repo) collectUploads(page string, into map[string]string) {
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		for _, attr := range tag.Attr {
			if tag.Data != "img" || attr.Key != "src" {
				continue
			}
			if id, _ := r.Upload(attr.Val); id != "" && into[id] == "" {
				into[id] = attr.Val
			}
		}
	}
}

var errElsewhere = errors.New("redirected away from GitHub's attachment hosts")

// DownloadUpload returns at most limit bytes of an upload. It sends no
// credentials, and asks no host but this GitHub's own.
func (r *Repo) DownloadUpload(ctx context.Context, address string, limit int64) ([]byte, error) {
	const next = "Attach the image again."
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if id, _ := r.Upload(address); err != nil || id == "" {
		return nil, failure.New(failure.User, "it was not uploaded to GitHub", next)
	}
	client := *r.client.server.Downloads
	client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		if len(via) > 3 || !r.client.server.HoldsUploads(req.URL) {
			return errElsewhere
		}
		return nil
	}
	var data []byte
	resp, err := client.Do(req)
	if err == nil {
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return nil, failure.New(failure.User, fmt.Sprintf("GitHub answered with status %d", resp.StatusCode), next)
		}
		data, err = io.ReadAll(io.LimitReader(resp.Body, limit))
	}
	switch { // err holds the signed address, so it goes no further
	case errors.Is(err, errElsewhere):
		return nil, failure.New(failure.User, "it leads away from GitHub", next)
	case err != nil:
		return nil, cmp.Or[error](context.Cause(ctx), failure.New(failure.Transient, "the download broke off", next))
	}
	return data, nil
}
