package speech

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxAnswer bounds all that a server may send for one recording.
const maxAnswer = 1 << 20

var errGarbled = errors.New("the speech server's answer is not in the Wyoming protocol")

// Refusal is the server's own error.
type Refusal struct {
	// Reason may quote the recording, so it is for the speaker and not for a log.
	Reason string
}

func (Refusal) Error() string { return "the speech server refused the recording" }

// header is the line that begins an event. Its data and its payload follow.
type header struct {
	Type          string `json:"type"`
	DataLength    int64  `json:"data_length,omitempty"`
	PayloadLength int64  `json:"payload_length,omitempty"`
	// Older servers put the data in the line itself.
	Data data `json:"data,omitzero"`
}

type data struct {
	Language string `json:"language,omitempty"`
	Rate     int    `json:"rate,omitempty"`
	Width    int    `json:"width,omitempty"`
	Channels int    `json:"channels,omitempty"`
	Text     string `json:"text,omitempty"`
}

func sendRecording(to io.Writer, recording []byte, language string) error {
	w := bufio.NewWriter(to)
	send := func(kind string, d data, payload []byte) {
		// Neither value can fail to encode, and w keeps its first error for Flush.
		encoded, _ := json.Marshal(d)
		line, _ := json.Marshal(header{Type: kind, DataLength: int64(len(encoded)), PayloadLength: int64(len(payload))})
		_, _ = w.Write(slices.Concat(line, []byte("\n"), encoded, payload))
	}
	if language == "auto" {
		language = ""
	}
	format := data{Rate: Rate, Width: Width, Channels: 1}
	send("transcribe", data{Language: language}, nil)
	send("audio-start", format, nil)
	for second := range slices.Chunk(recording, Rate*Width) {
		send("audio-chunk", format, second)
	}
	send("audio-stop", data{}, nil)
	if err := w.Flush(); err != nil {
		return fmt.Errorf("send the recording: %w", err)
	}
	return nil
}

func readTranscript(from io.Reader) (string, error) {
	r := bufio.NewReader(io.LimitReader(from, maxAnswer))
	var chunks strings.Builder
	for {
		event, err := readEvent(r)
		if err != nil {
			return "", fmt.Errorf("read the transcript: %w", err)
		}
		switch event.Type {
		case "transcript":
			return event.Data.Text, nil
		case "transcript-chunk":
			chunks.WriteString(event.Data.Text)
		case "transcript-stop":
			return chunks.String(), nil
		case "error":
			return "", Refusal{event.Data.Text}
		}
	}
}

// readEvent returns the next event with its data in place, and skips its payload.
func readEvent(r *bufio.Reader) (event header, err error) {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return event, err
	}
	if json.Unmarshal(line, &event) != nil || event.DataLength < 0 || event.DataLength > maxAnswer {
		return event, errGarbled
	}
	encoded := make([]byte, event.DataLength)
	if _, err := io.ReadFull(r, encoded); err != nil {
		return event, err
	}
	if len(encoded) > 0 && json.Unmarshal(encoded, &event.Data) != nil {
		return event, errGarbled
	}
	_, err = io.CopyN(io.Discard, r, event.PayloadLength)
	return event, err
}
