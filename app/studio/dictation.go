package studio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/speech"
)

func (s *Studio) speechStatus(w http.ResponseWriter, r *http.Request) error {
	type status struct {
		Enabled    bool   `json:"enabled"`
		Reachable  bool   `json:"reachable"`
		Host       string `json:"host,omitempty"`
		Port       int    `json:"port,omitempty"`
		Language   string `json:"language"`
		Rate       int    `json:"rate"`
		MaxSeconds int    `json:"max_seconds"`
	}
	now := status{
		Enabled: s.Speech.Enabled(), Reachable: s.Speech.Reachable(r.Context()),
		Language: s.Speech.Language, Rate: speech.Rate, MaxSeconds: speech.MaxSeconds,
	}
	if auth.ViewerOf(r.Context()).Admin {
		now.Host, now.Port = s.Speech.Host, s.Speech.Port
	}
	return auth.Respond(w, http.StatusOK, struct {
		OK     bool   `json:"ok"`
		Speech status `json:"speech"`
	}{true, now})
}

func (s *Studio) transcribe(w http.ResponseWriter, r *http.Request) error {
	refuse := func(status int, code, message string) error {
		return auth.Respond(w, status, struct {
			OK    bool   `json:"ok"`
			Code  string `json:"code"`
			Error string `json:"error"`
		}{false, code, message})
	}
	if !s.Speech.Enabled() {
		return refuse(http.StatusServiceUnavailable, "speech_disabled", "Dictation is off on this server.")
	}
	language, err := speech.ParseLanguage(cmp.Or(r.URL.Query().Get("language"), s.Speech.Language))
	if err != nil {
		return refuse(http.StatusBadRequest, "invalid_language", fmt.Sprintf("language %v.", err))
	}
	recording, err := readBody(r)
	switch {
	case errors.Is(err, errTooLarge):
		return refuse(http.StatusRequestEntityTooLarge, "audio_too_long", fmt.Sprintf("The recording is longer than %d seconds.", speech.MaxSeconds))
	case err != nil:
		return err
	case len(recording) == 0:
		return refuse(http.StatusBadRequest, "empty_audio", "The recording is empty.")
	case len(recording)%speech.Width != 0:
		return refuse(http.StatusBadRequest, "invalid_audio", "The recording ends in the middle of a sample. Send 16-bit mono PCM at 16 kHz.")
	}

	text, err := s.Speech.Transcribe(r.Context(), recording, language)
	if r.Context().Err() != nil {
		return r.Context().Err()
	} else if err != nil {
		zerolog.Ctx(r.Context()).Warn().Err(err).Msg("a dictation failed")
		return refuse(http.StatusBadGateway, "speech_failed", speechFault(err))
	}
	type audio struct {
		Bytes   int     `json:"bytes"`
		Rate    int     `json:"rate"`
		Seconds float64 `json:"seconds"`
	}
	return auth.Respond(w, http.StatusOK, struct {
		OK    bool   `json:"ok"`
		Text  string `json:"text"`
		Audio audio  `json:"audio"`
	}{true, text, audio{len(recording), speech.Rate, float64(len(recording)) / (speech.Rate * speech.Width)}})
}

func speechFault(err error) string {
	if refusal, ok := errors.AsType[speech.Refusal](err); ok {
		return fmt.Sprintf("The speech server refused the recording: %.300s", refusal.Reason)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "The speech server took too long. Try a shorter recording."
	}
	return "The speech server gave no transcript. The log of this server has the cause."
}
