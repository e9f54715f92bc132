package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/speech"
)

func TestSpeechVariables(t *testing.T) {
	for variables, want := range map[string]any{
		"": speech.Default(),
		"WHISPER_HOST=old WHISPER_SPEECH_HOST=new WHISPER_PORT=9 WHISPER_LANG=pt_BR WHISPER_SPEECH_TIMEOUT_SECONDS=30 WHISPER_SPEECH_DISABLED=Yes": speech.Server{
			Host: "new", Port: 9, Language: "pt", Timeout: 30 * time.Second, Disabled: true,
		},
		"WHISPER_SPEECH_PORT=70000":           "WHISPER_SPEECH_PORT",
		"WHISPER_SPEECH_LANGUAGE=english":     "WHISPER_SPEECH_LANGUAGE",
		"WHISPER_SPEECH_TIMEOUT_SECONDS=soon": "WHISPER_SPEECH_TIMEOUT_SECONDS",
		"WHISPER_SPEECH_DISABLED=perhaps":     "WHISPER_SPEECH_DISABLED",
	} {
		t.Run(variables, func(t *testing.T) {
			t.Setenv("MOLTENHUB_DATA_DIR", t.TempDir())
			for variable := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			cfg, err := config.Load("")
			if fault, ok := want.(string); ok {
				if err == nil || !strings.Contains(err.Error(), fault) {
					t.Errorf("got %v, want an error that names %s", err, fault)
				}
			} else if err != nil || cfg.Speech != want {
				t.Errorf("got %+v, %v; want %+v", cfg.Speech, err, want)
			}
		})
	}
}
