package web

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/moltenhub-app/moltenhub/app/board"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/terminal"
)

// A transcript can be far larger than a browser can hold, so a page has a part.
const (
	eventsPerPage = 100
	longestLog    = 500     // the entries that app.js lets a live page keep
	glimpse       = 2 << 10 // of an event, except on the full screen
)

// excerpt is a run of a task's events.
type excerpt struct {
	*task.Task
	Events []store.Event
	Whole  bool // each event is shown in full
	Past   bool // it is not the end of the transcript, and so not live
}

// Last returns the number of the last event, or 0.
func (x excerpt) Last() int64 {
	if len(x.Events) == 0 {
		return 0
	}
	return x.Events[len(x.Events)-1].Seq
}

// Stream returns the address of what follows the excerpt, if anything can.
func (x excerpt) Stream() string {
	if x.Past || x.Status.Ended() {
		return ""
	}
	address := fmt.Sprintf("/live/tasks/%s?after=%d", x.ID, x.Last())
	if x.Whole {
		address += "&whole"
	}
	return address
}

// From returns the address of the full screen, starting with an event.
func (x excerpt) From(seq int64) string {
	return taskPath(x.ID) + "/transcript?after=" + strconv.FormatInt(max(seq-1, 0), 10)
}

// Text returns what is shown of an event. The end of an output says most.
func (x excerpt) Text(e store.Event) string {
	switch {
	case x.Whole:
		return plain(e.Text)
	case e.Kind == store.Output:
		return plain(terminal.End(e.Text, glimpse))
	}
	return plain(markdown.Cut(e.Text, glimpse))
}

// gist returns the summary in a message that is the agent's structured answer.
func gist(e store.Event) string {
	if e.Kind != store.Message || !strings.HasPrefix(e.Text, "{") {
		return ""
	}
	return markdown.Cut(gjson.Get(e.Text, "summary").Str, glimpse)
}

func lineCount(text string) int { return strings.Count(strings.TrimRight(text, "\n"), "\n") + 1 }

// prefix marks the kind of an event where there is only text.
func prefix(kind store.EventKind) string {
	switch kind {
	case store.Command:
		return "$ "
	case store.Edit:
		return "edited "
	}
	return ""
}

func (*Dashboard) transcript(w http.ResponseWriter, r *http.Request, t board.Task) error {
	after, err := board.Number(r.URL.Query(), "after", -1, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	log := excerpt{Task: t.Task, Whole: true}
	if after < 0 {
		log.Events, err = t.LastEvents(r.Context(), eventsPerPage)
	} else {
		log.Events, err = t.Events(r.Context(), after, eventsPerPage+1)
	}
	if err != nil {
		return err
	}
	if log.Past = len(log.Events) > eventsPerPage; log.Past {
		log.Events = log.Events[:eventsPerPage]
	}
	return ui.Render(w, r, http.StatusOK, transcriptPage(log, after < 0))
}

// plainTranscript sends the whole transcript, a part at a time.
func plainTranscript(w http.ResponseWriter, r *http.Request, t board.Task) error {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for after := int64(0); ; {
		events, err := t.Events(r.Context(), after, eventsPerPage)
		if err != nil || len(events) == 0 {
			return err
		}
		for _, e := range events {
			after = e.Seq
			fmt.Fprintln(w, prefix(e.Kind)+plain(e.Text))
			if e.ExitCode != 0 {
				fmt.Fprintf(w, "[exit %d]\n", e.ExitCode)
			}
		}
	}
}
