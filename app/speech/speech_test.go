package speech_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/speech"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakespeech"
)

func start(t *testing.T, answer string) (*fakespeech.Server, speech.Server) {
	t.Helper()
	fake, err := fakespeech.Start(func(fakespeech.Recording) string { return answer })
	check.OK(t, err)
	t.Cleanup(fake.Close)
	return fake, speech.Server{Host: fake.Host, Port: fake.Port, Timeout: time.Minute}
}

func TestTranscribe(t *testing.T) {
	t.Parallel()
	event := fakespeech.Event
	for name, tc := range map[string]struct{ answer, text, fault string }{
		"whole":      {answer: event("transcript", " private wörds\n"), text: "private wörds"},
		"in chunks":  {answer: event("transcript-start", "") + event("transcript-chunk", "pri") + event("transcript-chunk", "vate") + event("transcript-stop", ""), text: "private"},
		"both":       {answer: event("transcript-chunk", "pri") + event("transcript", "private") + event("transcript-stop", ""), text: "private"},
		"inline":     {answer: `{"type": "transcript", "data": {"text": "private"}, "payload_length": null}` + "\r\n", text: "private"},
		"a payload":  {answer: `{"type": "other", "payload_length": 3}` + "\n\n{\n" + event("transcript", "private"), text: "private"},
		"silence":    {answer: event("transcript", "")},
		"refused":    {answer: event("error", "private"), fault: "refused"},
		"cut short":  {answer: event("transcript-chunk", "private"), fault: "EOF"},
		"not JSON":   {answer: "private\n", fault: "Wyoming"},
		"negative":   {answer: `{"type": "transcript", "data_length": -1}` + "\n", fault: "Wyoming"},
		"huge":       {answer: `{"type": "transcript", "data_length": 99999999999}` + "\n", fault: "Wyoming"},
		"never ends": {answer: strings.Repeat("private", 1<<18), fault: "EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, server := start(t, tc.answer)
			text, err := server.Transcribe(t.Context(), []byte{1, 2}, "en")
			if text != tc.text || (err != nil) != (tc.fault != "") {
				t.Fatalf("got %q, %v; want %q, %q", text, err, tc.text, tc.fault)
			}
			if err != nil && (!strings.Contains(err.Error(), tc.fault) || strings.Contains(err.Error(), "private")) {
				t.Errorf("got the error %q, want %q and nothing that the server sent", err, tc.fault)
			}
		})
	}
}

func TestARecordingGoesASecondAtATime(t *testing.T) {
	t.Parallel()
	fake, server := start(t, fakespeech.Event("transcript", "words"))
	audio := bytes.Repeat([]byte("\n{"), 2*speech.Rate+1)
	for _, language := range []string{"de", "auto"} {
		if _, err := server.Transcribe(t.Context(), audio, language); err != nil {
			t.Fatal(err)
		}
	}
	want := []fakespeech.Recording{{Language: "de", Chunks: 3, Audio: audio}, {Chunks: 3, Audio: audio}}
	if diff := cmp.Diff(want, fake.Heard()); diff != "" {
		t.Error(diff)
	}
}

func TestAServerThatIsSilentOrGone(t *testing.T) {
	t.Parallel()
	fake, server := start(t, "")
	server.Timeout = 50 * time.Millisecond
	if _, err := server.Transcribe(t.Context(), []byte{1, 2}, "en"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
	disabled := server
	disabled.Disabled = true
	if !server.Reachable(t.Context()) || disabled.Reachable(t.Context()) {
		t.Error("want a server that listens to be reachable, unless it is disabled")
	}
	fake.Close()
	if server.Reachable(t.Context()) {
		t.Error("a closed server is reachable")
	}
}
