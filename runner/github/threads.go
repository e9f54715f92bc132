package github

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Thread is a review thread.
type Thread struct {
	ID         string // for ResolveThread
	Resolved   bool
	ResolvedBy string
	Comments   []Comment // oldest first
}

// Only GraphQL knows whether a thread is resolved. Its comments come from REST,
// where they page simply, cost no quota while unchanged, and name bots as the
// rest of the API does.
const threadsQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}`

type threadNode struct {
	ID         string
	IsResolved bool
	ResolvedBy struct{ Login string }
	Comments   struct {
		Nodes []struct{ FullDatabaseID json.Number }
	}
}

// Threads returns the review threads of a pull request.
func (r *Repo) Threads(ctx context.Context, number int) ([]Thread, error) {
	var nodes []threadNode
	var comments []Comment
	err := together(ctx,
		func(ctx context.Context) (err error) {
			nodes, err = rest.Call(ctx, r.session, fmt.Sprintf("read the review threads of #%d", number), func(api *gh.Client) ([]threadNode, error) {
				return r.threadNodes(ctx, api, number)
			})
			return err
		},
		func(ctx context.Context) (err error) {
			comments, err = r.ReviewComments(ctx, number)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	threadOf, members := map[string]int64{}, map[int64][]Comment{}
	for _, c := range comments {
		threadOf[strconv.FormatInt(c.ID, 10)] = c.Thread
		members[c.Thread] = append(members[c.Thread], c)
	}
	var threads []Thread
	for _, node := range nodes {
		for _, first := range node.Comments.Nodes {
			// A thread begun between the two reads is left for next time.
			if id, ok := threadOf[first.FullDatabaseID.String()]; ok {
				threads = append(threads, Thread{node.ID, node.IsResolved, node.ResolvedBy.Login, members[id]})
			}
		}
	}
	return threads, nil
}

func (r *Repo) threadNodes(ctx context.Context, api *gh.Client, number int) ([]threadNode, error) {
	variables := struct {
		Owner  string  `json:"owner"`
		Name   string  `json:"name"`
		Number int     `json:"number"`
		After  *string `json:"after"`
	}{Owner: r.repo.Owner, Name: r.repo.Name, Number: number}

	var nodes []threadNode
	for range rest.MaxPages {
		var data struct {
			Repository struct {
				PullRequest struct {
					ReviewThreads struct {
						Nodes    []threadNode
						PageInfo struct {
							HasNextPage bool
							EndCursor   string
						}
					}
				}
			}
		}
		if err := r.client.graphQL(ctx, api, threadsQuery, variables, &data); err != nil {
			return nil, err
		}
		page := data.Repository.PullRequest.ReviewThreads
		if nodes = append(nodes, page.Nodes...); !page.PageInfo.HasNextPage {
			return nodes, nil
		}
		variables.After = &page.PageInfo.EndCursor
	}
	return nil, rest.ErrTooMany
}

// ResolveThread marks a review thread as resolved.
func (r *Repo) ResolveThread(ctx context.Context, id string) error {
	const mutation = `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }`
	variables := struct {
		ID string `json:"id"`
	}{id}
	return r.session.Do(ctx, "resolve a review thread", func(api *gh.Client) error {
		return r.client.graphQL(ctx, api, mutation, variables, nil)
	})
}
