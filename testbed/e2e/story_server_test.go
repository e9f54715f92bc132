package e2e_test

import (

	//nolint:gosec // the server must refuse it

	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
)

func (s *story) start() {
	s.t.Helper()
	s.must(s.Start(s.t.Context()))
}

// restartWith has the operator change the settings and restart the server.
func (s *story) restartWith(config string) {
	s.t.Helper()
	s.must(s.Terminate()())
	s.startWith(config)
}

func (s *story) startWith(config string) {
	s.t.Helper()
	s.must(os.WriteFile(filepath.Join(filepath.Dir(s.DataDir), "config.yml"), []byte(config), 0o600))
	s.start()
}

// knock returns the status of a GET with an Authorization header.
func (s *story) knock(path, authorization string) int {
	s.t.Helper()
	return s.statusOf(http.MethodGet, path, nil, http.Header{"Authorization": {authorization}})
}

func (s *story) statusOf(method, path string, body io.Reader, header http.Header) int {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, body)
	s.must(err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	response.Body.Close()
	return response.StatusCode
}

// adminSends makes a request with the admin token, and returns the answer.
func (s *story) adminSends(method, path, body string) (status int, answer string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, strings.NewReader(body))
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.AdminToken)
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(data)
}

func (s *story) tasks() []api.Task {
	s.t.Helper()
	tasks, err := s.Tasks(s.t.Context())
	s.must(err)
	return tasks
}

// awaitInbox waits until every comment so far has been delivered and handled.
func (s *story) awaitInbox() {
	s.t.Helper()
	s.await("the deliveries", s.GitHub.Webhooks.Idle)
	for _, sent := range s.GitHub.Webhooks.Deliveries("issue_comment") {
		s.until("a delivery to be handled", func() bool {
			var delivery inbox.Delivery
			s.must(s.Get(s.t.Context(), "/api/deliveries/"+sent.GUID, &delivery))
			return delivery.State != inbox.Pending
		})
	}
}

// awaitHandled waits until the server has dealt with the newest delivery of an event.
func (s *story) awaitHandled(event string) {
	s.t.Helper()
	s.await("the deliveries", s.GitHub.Webhooks.Idle)
	all := s.GitHub.Webhooks.Deliveries(event)
	s.until("the outcome of "+event, func() bool {
		var delivery struct{ State string }
		s.must(s.Get(s.t.Context(), "/api/deliveries/"+all[len(all)-1].GUID, &delivery))
		return delivery.State == "done" || delivery.State == "ignored"
	})
}

// loggedWorkspace returns the workspace that the log names for a task that has ended.
func (s *story) loggedWorkspace(id string) string {
	s.t.Helper()
	line := regexp.MustCompile(`"task":"` + id + `".*"workspace":"([^"]+)".*"task ended"`)
	s.until("the workspace in the log", func() bool { return line.MatchString(s.Log()) })
	return line.FindStringSubmatch(s.Log())[1]
}

// awaitNoCheckout waits until no task has a working tree.
func (s *story) awaitNoCheckout() {
	s.t.Helper()
	s.until("the checkouts to go", func() bool {
		trees, err := os.ReadDir(filepath.Join(s.DataDir, "workspaces", "tasks"))
		s.must(err)
		return len(trees) == 0
	})
}

// onDisk is the operator's setting that keeps checkouts where awaitNoCheckout looks.
const onDisk = "workspaces: {preferred_base: ''}\n"
