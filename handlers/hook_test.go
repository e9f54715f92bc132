package handlers_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/handlers"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
)

func TestAnEmptySecretIsRefused(t *testing.T) {
	t.Parallel()
	if _, err := handlers.New(handlers.Options{}); err == nil || !strings.Contains(err.Error(), "webhook_secret") {
		t.Errorf("New: %v", err)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	body := []byte(`{"action":"closed","issue":{"number":1}}`)
	old := hmac.New(sha1.New, []byte(w.WebhookSecret))
	old.Write(body)
	sha1Signature := fmt.Sprintf("sha1=%x", old.Sum(nil))
	for name, headers := range map[string]map[string]string{
		"unsigned":            {"X-Hub-Signature-256": ""},
		"wrongly signed":      {"X-Hub-Signature-256": "sha256=00"},
		"SHA-1":               {"X-Hub-Signature-256": "", "X-Hub-Signature": sha1Signature},
		"SHA-1 in new header": {"X-Hub-Signature-256": sha1Signature},
		"no delivery id":      {"X-GitHub-Delivery": ""},
		"no event":            {"X-GitHub-Event": ""},
	} {
		r := w.signed("issues", "guid", body)
		for header, value := range headers {
			r.Header.Set(header, value)
		}
		equal(t, name, w.post(r), http.StatusBadRequest)
	}
	equal(t, "not JSON", w.post(w.signed("issues", "guid", []byte("<html>"))), http.StatusBadRequest)
	w.expect("after the refusals")
	equal(t, "the sound request", w.post(w.signed("issues", "guid", body)), http.StatusOK)
	w.expect("after it", "signal issue closed #1")
}

func TestAHugeBodyIsNotReadWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	huge := make([]byte, 26<<20)
	for length, unread := range map[int]int{len(huge): len(huge), -1: 1<<20 - 1} {
		r, body := w.signed("issues", "guid", nil), bytes.NewReader(huge)
		r.Body, r.ContentLength = io.NopCloser(body), int64(length)
		equal(t, "status", w.post(r), http.StatusRequestEntityTooLarge)
		equal(t, "bytes unread", body.Len(), unread)
	}
}

func TestWhatCannotMatterIsNotWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for event, c := range map[string]struct{ body, reason string }{
		"ping":          {`{}`, "GitHub is testing the webhook"},
		"push":          {`{}`, "the App has no use for this event"},
		"issue_comment": {`{"action":"created","comment":{"body":"Thanks"}}`, "the comment does not contain /agent"},
		"issues":        {`{"action":"labeled","label":{"name":"bug"}}`, "the label is not moltenhub"},
		"status":        {`{"sha":"abc"}`, "no task is watching this commit"},
	} {
		equal(t, event+": status class", w.post(w.signed(event, event, []byte(c.body)))/100, 2)
		equal(t, event, w.outcome(event), inbox.Outcome{State: inbox.Ignored, Action: "ignore", Reason: c.reason})
	}
	var rows int
	if err := w.db.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM deliveries`).Scan(&rows); err != nil || rows != 0 {
		t.Errorf("%d deliveries are stored (%v)", rows, err)
	}
}
