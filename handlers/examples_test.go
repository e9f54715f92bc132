//go:build full

package handlers_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/moltenhub-app/moltenhub/handlers/event"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

func TestGitHubsExamplePayloads(t *testing.T) {
	t.Parallel()
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	if err := json.Unmarshal(must(os.ReadFile(must(tools.Schema("@octokit/webhooks-examples/api.github.com/index.json")))), &events); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	var guids []string
	for _, kind := range events {
		for i, example := range kind.Examples {
			guid := fmt.Sprint(kind.Name, "-", i)
			guids = append(guids, guid)
			if _, err := event.Explain(kind.Name, example); err != nil {
				t.Errorf("explain %s: %v", guid, err)
			}
			equal(t, guid+": status class", w.post(w.signed(kind.Name, guid, example))/100, 2)
		}
	}
	w.settle()
	for _, guid := range guids {
		if outcome := w.outcome(guid); outcome.State == inbox.Failed || outcome.Reason == "" {
			t.Errorf("%s: %+v", guid, outcome)
		}
	}
	for _, name := range github.Events() {
		if !slices.Contains(guids, name+"-0") {
			t.Errorf("%s has no example", name)
		}
	}
}
