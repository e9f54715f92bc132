//go:build full

package e2e_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

func (s *story) startNode(env ...string) *stage.Node {
	s.t.Helper()
	node := s.AddNode(env...)
	s.must(node.Start(s.t.Context()))
	return node
}

// askNode makes a request of a node as the admin. The answer is open until the test ends.
func (s *story) askNode(node *stage.Node, method, path string, status int) io.Reader {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), stage.Patience)
	s.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, node.URL()+path, nil)
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.AdminToken)
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	s.t.Cleanup(func() { response.Body.Close() })
	equal(s.t, "the status of "+path, response.StatusCode, status)
	return response.Body
}

// copiesOn counts a node's mirrors, caches and workspaces.
func copiesOn(node *stage.Node) (n int) {
	for _, dir := range []string{"mirrors", "caches", "workspaces/tasks"} {
		entries, _ := os.ReadDir(filepath.Join(node.DataDir, dir))
		n += len(slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() }))
	}
	return n
}

func TestIntakeAndWorkerNodes(t *testing.T) {
	release := make(chan struct{})
	s := begin(t, scene{database: onPostgres, env: []string{"MOLTENHUB_ROLE=intake"}, config: onDisk + "\ntasks: {parallel: 1}", script: inOrder(
		[]model.Step{model.Hold(release), model.Shell("echo seen-from-afar"), model.Hold(nil)},
		[]model.Step{model.Hold(nil)},
	)})
	s.command("/agent take your time")
	s.awaitComment(s.issue, "/agent stop")
	first := s.tasks()[0]
	equal(t, "the task without a worker", first.Status, "queued")

	one := s.startNode("MOLTENHUB_ROLE=worker")
	s.askNode(one, http.MethodPost, "/api/github/hook", http.StatusServiceUnavailable)
	s.until("the first agent", func() bool { return len(s.turns()) == 1 })
	other := s.startNode("MOLTENHUB_ROLE=worker")
	s.repo.OpenIssue(s.maintainer, "Another", "").Comment(s.maintainer, "/agent take more time")
	s.until("the second agent", func() bool { return len(s.turns()) == 2 })
	equal(t, "copies on the intake node", copiesOn(s.Node), 0)
	for _, worker := range []*stage.Node{one, other} {
		equal(t, "a mirror and a workspace on each worker", copiesOn(worker) >= 2, true)
	}

	// The intake node shows and stops what a worker does.
	stream := bufio.NewScanner(s.askNode(s.Node, http.MethodGet, "/live/tasks/"+first.ID, http.StatusOK))
	stream.Buffer(nil, 1<<20)
	close(release)
	for !strings.Contains(stream.Text(), "seen-from-afar") {
		if !stream.Scan() {
			t.Fatalf("the stream ended without the agent's command: %v", stream.Err())
		}
	}
	children := descendantsOf(t, one.PID())
	s.askNode(s.Node, http.MethodPost, "/api/tasks/"+first.ID+"/stop", http.StatusOK)
	s.awaitGone(children)
	contains(t, "the status", s.awaitEnd(s.issue, 1), "Stopped")

	// One worker is down when the repository goes.
	other.Kill()
	s.repo.RemoveFromInstallation(s.maintainer)
	s.until("the live worker's copies to go", func() bool { return copiesOn(one) == 0 })
	s.must(other.Start(t.Context()))
	s.until("the other worker's copies to go", func() bool { return copiesOn(other) == 0 })
}

func TestSetUpOnOneNodeReachesTheOthers(t *testing.T) {
	s := begin(t, scene{database: onPostgres, env: append(stage.Unconfigured(), "MOLTENHUB_ROLE=intake"), noServer: true})
	s.GitHub.Unregister()
	s.start()
	link, err := s.SetupLink(t.Context())
	s.must(err)
	other := s.startNode("MOLTENHUB_ROLE=all")
	s.invoke([]string{"MOLTENHUB_SECRET_KEY="}, "serve").expect(10, "database_url needs MOLTENHUB_SECRET_KEY")
	s.invoke([]string{"MOLTENHUB_SECRET_KEY=the key of other nodes"}, "serve").expect(10, "stored with another key; check MOLTENHUB_SECRET_KEY")

	// The admin leaves for GitHub from the other node, and comes back to the first.
	admin := s.surfer().visit(link, nil)
	admin.visit(other.URL()+"/setup/app", url.Values{"public_url": {tunnelURL}, "organisation": {"acme"}}).confirm()
	admin.client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		r.URL.Host = strings.TrimPrefix(s.URL(), "http://")
		return nil
	}
	admin.confirm().sees(http.StatusOK, "2. Give it a model key")
	admin.client.CheckRedirect = nil
	admin.visit("/setup/key", url.Values{"key": {"dummy-mistyped"}})
	admin.visit("/setup/install", nil).confirm()
	s.until("the other node to serve", func() bool { return other.Get(t.Context(), "/api/tasks", new(any)) == nil })

	replaced := func() int { return strings.Count(other.Log(), "the model key was replaced") }
	admin.visit(other.URL()+"/setup", nil).sees(http.StatusOK, "A key is stored")
	before := replaced()
	admin.visit(s.URL()+"/setup/key", url.Values{"key": {s.ModelKey}})
	s.until("the other node to have the key", func() bool { return replaced() > before })
	s.fix()

	var sealed []byte
	s.must(databases.Open(t, s.DatabaseURL).QueryRowContext(t.Context(), `SELECT sealed FROM secrets`).Scan(&sealed))
	lacks(t, "the database", string(sealed), s.ModelKey, s.AdminToken, "PRIVATE KEY", fakegithub.ClientSecret)
	for _, node := range s.Nodes() {
		_, err := os.Stat(filepath.Join(node.DataDir, "credentials.json"))
		equal(t, "a node has no credentials.json", os.IsNotExist(err), true)
	}
}

func TestMoveToPostgresKeepsTasksInFlight(t *testing.T) {
	s := begin(t, scene{
		database: onSQLite, env: []string{"OPENAI_API_KEY=", "MOLTENHUB_ADMIN_TOKEN="}, config: "tasks: {parallel: 1}",
		script: inOrder([]model.Step{model.Hold(nil)}, fixes()),
	})
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(s.DataDir, name))
		s.must(err)
		return strings.TrimSpace(string(content))
	}
	s.AdminToken = read("admin-token")
	s.surfer().visit("/setup?token="+s.AdminToken, nil).visit("/setup/key", url.Values{"key": {s.ModelKey}})
	s.command("/agent fix this")
	s.until("the agent", func() bool { return len(s.turns()) == 1 })
	queued := s.repo.OpenIssue(s.maintainer, "Sum still subtracts", "")
	queued.Comment(s.maintainer, "/agent fix that too")
	s.awaitComment(queued, "/agent stop")

	env := []string{"MOLTENHUB_DATABASE_URL=" + databases.PostgresURL(t), "MOLTENHUB_SECRET_KEY=" + read("secret-key")}
	s.invoke(nil, "move-to-postgres").expect(10, "set database_url")
	s.invoke(env[:1], "move-to-postgres").expect(10, "set MOLTENHUB_SECRET_KEY to the content of")
	s.invoke(env, "move-to-postgres").expect(30, "another moltenhub process", "stop it first")
	s.Kill()
	s.invoke(env, "move-to-postgres").expect(0, "Moved")
	s.invoke(env, "move-to-postgres").expect(30, "not empty")

	node := s.startNode(env...)
	for _, issue := range []*fakegithub.Issue{s.issue, queued} {
		contains(t, "the status", s.awaitEnd(issue, 1), "**Done.**")
		equal(t, "comments", len(issue.BotComments()), 1)
	}
	tasks, err := node.Tasks(t.Context())
	s.must(err)
	equal(t, "tasks", len(tasks), 2)
	equal(t, "pull requests", len(s.repo.Pulls()), 2)
}
