package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// awaitModel waits until the model has had n requests.
func (s *story) awaitModel(n int) {
	s.t.Helper()
	s.until("the model to be called", func() bool { return len(s.Model.Requests()) >= n })
}

// commandOutputs returns all that the model has seen of its commands.
func (s *story) commandOutputs() string {
	var outputs []string
	for _, request := range s.Model.Requests() {
		outputs = append(outputs, request.Outputs...)
	}
	return strings.Join(outputs, "\n")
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

func (s *story) nothingPublished() {
	s.t.Helper()
	equal(s.t, "pull requests", len(s.repo.Pulls()), 0)
	equal(s.t, "branches", strings.Join(s.repo.Branches(), " "), s.repo.DefaultBranch)
}

// loggedWorkspace returns the workspace that the log names for a task that has ended.
func (s *story) loggedWorkspace(id string) string {
	s.t.Helper()
	line := regexp.MustCompile(`"task":"` + id + `".*"workspace":"([^"]+)".*"task ended"`)
	s.until("the workspace in the log", func() bool { return line.MatchString(s.Log()) })
	return line.FindStringSubmatch(s.Log())[1]
}

// replies is a turn that answers a question or proposes a plan.
func replies(text string) model.Step {
	return model.Answer(struct {
		Answer string `json:"answer"`
	}{text})
}

const hostSecret = "only-the-host-knows-this"

// hostFiles are a file that no jail may read and one that nothing may create.
type hostFiles struct{ secretFile, marker string }

func newHostFiles(t *testing.T) hostFiles {
	t.Helper()
	dir := t.TempDir()
	files := hostFiles{filepath.Join(dir, "secret"), filepath.Join(dir, "marker")}
	if err := os.WriteFile(files.secretFile, []byte(hostSecret), 0o600); err != nil {
		t.Fatal(err)
	}
	return files
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
