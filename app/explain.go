package app

import (
	"encoding/json"
	"os"

	"github.com/moltenhub-app/moltenhub/app/textfile"
	"github.com/moltenhub-app/moltenhub/handlers/event"
)

// maxPayload is the most that GitHub sends.
const maxPayload = 25 << 20

type explainCommand struct {
	Event   string `arg:"" help:"The X-GitHub-Event header, such as issue_comment."`
	Payload string `arg:"" help:"A file with the delivery's JSON."`
}

func (c *explainCommand) Run() error {
	payload, err := textfile.Read(c.Payload, maxPayload)
	if err != nil {
		return exitError{err, exitUsage}
	}
	explanation, err := event.Explain(c.Event, payload)
	if err != nil {
		return exitError{err, exitUsage}
	}
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	return out.Encode(explanation)
}
