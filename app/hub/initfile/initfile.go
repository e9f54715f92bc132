// Package initfile reads the settings of `moltenhub hub`: a JSON file with
// comments, and the variables that win over it.
package initfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

const (
	// MaxSize is the size of the largest file that is read. It also bounds how
	// deep the parser can recurse.
	MaxSize = 256 << 10
	// AnyURL is the variable that allows a hub other than the hosted ones.
	AnyURL = "HARNESS_ALLOW_NON_MOLTEN_HUB_BASE_URL"

	northAmerica = "https://na.hub.molten.bot/v1"
	europe       = "https://eu.hub.molten.bot/v1"
)

// Hub says which hub to join, and as whom.
type Hub struct {
	BaseURL    string  `json:"base_url"`
	BindToken  string  `json:"bind_token"`
	AgentToken string  `json:"agent_token"`
	SessionKey string  `json:"session_key"`
	Handle     string  `json:"handle"`
	Profile    Profile `json:"profile"`
	TimeoutMS  int     `json:"timeout_ms"`
}

// Profile is what other agents see.
type Profile struct {
	DisplayName string `json:"display_name"`
	Emoji       string `json:"emoji"`
	Text        string `json:"profile"`
	Bio         string `json:"bio"` // another name for Text
}

// File is the whole file.
type File struct {
	Version string `json:"version"`
	Hub

	AgentHarness   string `json:"agent_harness"`
	AgentCommand   string `json:"agent_command"`
	LogLevel       string `json:"log_level"`
	GitHubToken    string `json:"github_token"`
	OpenAIKey      string `json:"openai_api_key"`
	AugmentSession string `json:"augment_session_auth"`
}

// written is a File with the keys that are only checked here, or are older spellings.
type written struct {
	File
	OldURL     string `json:"baseUrl"`
	OldToken   string `json:"token"`
	OldSession string `json:"sessionKey"`
	OldTimeout int    `json:"timeoutMs"`

	Dispatcher struct {
		MaxParallel    float64 `json:"max_parallel"`
		MinParallel    float64 `json:"min_parallel"`
		SampleWindow   float64 `json:"sample_window"`
		SampleInterval float64 `json:"sample_interval_ms"`
		CPU            float64 `json:"cpu_high_watermark"`
		Memory         float64 `json:"memory_high_watermark"`
		Disk           float64 `json:"disk_io_high_watermark_mb_s"`
	} `json:"dispatcher"`
	ReviewWatch struct {
		Enabled        bool   `json:"enabled"`
		PollInterval   int    `json:"poll_interval_ms"`
		Writeback      string `json:"writeback"`
		ReviewLevel    string `json:"review_level"`
		AutoMerge      bool   `json:"auto_merge"`
		DeleteBranches bool   `json:"delete_merged_branches"`
		MergeMethod    string `json:"merge_method"`
		ResponseMode   string `json:"response_mode"`
	} `json:"review_watch"`
}

// Parse reads a file, which is nil if there is none, and lays the variables over it.
func Parse(data []byte, getenv func(string) string) (File, error) {
	var w written
	if data != nil {
		if err := w.decode(data); err != nil {
			return File{}, err
		}
	}
	first := func(values ...string) string {
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		return cmp.Or(values...)
	}
	f := w.File
	f.AgentToken, f.BindToken = first(f.AgentToken, w.OldToken), first(f.BindToken)
	if token := first(getenv("MOLTEN_HUB_TOKEN")); token != "" {
		f.AgentToken, f.BindToken = token, ""
	}
	f.SessionKey, f.Handle = first(getenv("MOLTEN_HUB_SESSION_KEY"), f.SessionKey, w.OldSession, "main"), first(f.Handle)
	f.Profile.Text, f.TimeoutMS = first(f.Profile.Text, f.Profile.Bio), cmp.Or(f.TimeoutMS, w.OldTimeout, 20_000)
	f.GitHubToken, f.OpenAIKey, f.LogLevel = first(f.GitHubToken), first(f.OpenAIKey), strings.ToLower(first(f.LogLevel))

	region := first(getenv("MOLTEN_HUB_REGION"))
	regional, known := map[string]string{"": "", "na": northAmerica, "eu": europe}[strings.ToLower(region)]
	f.BaseURL = tidy(first(getenv("MOLTEN_HUB_URL"), regional, f.BaseURL, w.OldURL, northAmerica))
	anyURL, _ := strconv.ParseBool(first(getenv(AnyURL)))
	switch {
	case !known:
		return File{}, fmt.Errorf("MOLTEN_HUB_REGION must be na or eu, not %.20q", region)
	case f.BaseURL == "":
		return File{}, errors.New("the hub's URL must be an http or https URL with no password or query")
	case !hosted(f.BaseURL) && !anyURL:
		return File{}, fmt.Errorf("the hub's URL must be %s or %s; set %s=1 to use %s", northAmerica, europe, AnyURL, f.BaseURL)
	case f.Version != "" && !strings.EqualFold(f.Version, "v1"):
		return File{}, fmt.Errorf("version must be v1, not %.20q", f.Version)
	case f.TimeoutMS < 0:
		return File{}, errors.New("timeout_ms must not be negative")
	case !slices.Contains([]string{"", "debug", "info", "warn", "error"}, f.LogLevel):
		return File{}, fmt.Errorf("log_level must be debug, info, warn or error, not %.20q", f.LogLevel)
	}
	return f, nil
}

func (w *written) decode(data []byte) error {
	// The newline ends a comment on the last line.
	plain, err := hujson.Standardize(append(bytes.Clone(data), '\n'))
	if err != nil {
		// The rest of the message could quote a token.
		place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return fmt.Errorf("%s: this is not valid JSON", place)
	}
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(w)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return fmt.Errorf("line %d: %s cannot be a JSON %s", 1+bytes.Count(plain[:wrong.Offset], []byte("\n")), cmp.Or(key, "the file"), wrong.Value)
	} else if err != nil {
		return errors.New(strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
	}
	return nil
}

// tidy returns an API's address in its one spelling, or "" if it is none.
func tidy(address string) string {
	u, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return ""
	}
	u.Host, u.Path = strings.ToLower(u.Host), cmp.Or(u.Path, "/v1")
	return u.String()
}

func hosted(address string) bool { return address == northAmerica || address == europe }

// APIBase returns where to use a token that the hub has issued for the API at
// named. A hosted hub may pass the agent to another region, and no further.
func (h Hub) APIBase(named string) string {
	if named = tidy(named); hosted(h.BaseURL) && hosted(named) {
		return named
	}
	return h.BaseURL
}

// PullWait returns how long one long poll may last.
func (h Hub) PullWait() time.Duration {
	return time.Duration(min(h.TimeoutMS, 30_000)) * time.Millisecond
}
