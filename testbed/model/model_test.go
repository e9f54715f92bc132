package model_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func start(t *testing.T, script model.Script) *model.Server {
	t.Helper()
	server := model.Start("key", script)
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, server *model.Server, key, body string) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/responses", strings.NewReader(body))
	check.OK(t, err)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	check.OK(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return response.StatusCode, "cut"
	}
	return response.StatusCode, string(data)
}

func TestRefusesWhatTheProviderRefuses(t *testing.T) {
	t.Parallel()
	withField := func(field string) string {
		return `{"model":"m","input":"hi","text":{"format":{"strict":true,"schema":
			{"type":"object","additionalProperties":false,"required":["a"],"properties":{"a":` + field + `}}}}}`
	}
	for _, tt := range []struct {
		key, body string
		status    int
		reply     string
	}{
		{"key", withField(`{"type":["string","null"]}`), 200, "hello"},
		{"other", `{"model":"m","input":"hi"}`, 401, "invalid_api_key"},
		{"key", `{"model":`, 400, "invalid_json"},
		{"key", `{"input":"hi"}`, 400, "'model'"},
		{"key", `{"model":"m","text":{"format":{"strict":true,"schema":{"type":"string"}}}}`, 400, "root"},
		{"key", withField(`{}`), 400, "#/a: the schema must have a type"},
		{"key", withField(`{"oneOf":[]}`), 400, "not permitted"},
		{"key", withField(`{"type":"array"}`), 400, "must have items"},
		{"key", withField(`{"type":"array","items":{"type":"object"}}`), 400, "#/a/items: additionalProperties"},
		{"key", withField(`{"type":"object","additionalProperties":false,"properties":{"b":{"type":"string"}}}`), 400, "required"},
	} {
		status, reply := post(t, start(t, model.Always(model.Say("hello"))), tt.key, tt.body)
		if status != tt.status || !strings.Contains(reply, tt.reply) {
			t.Errorf("%s\ngot %d %s\nwant %d with %q", tt.body, status, reply, tt.status, tt.reply)
		}
	}
}

func TestConversationsTakeTheirOwnSteps(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	close(released)
	server := start(t, func(turn model.Turn) []model.Step {
		if turn.Prompt == "failing" {
			return []model.Step{model.Cut(), model.Fail(500, "server_error")}
		}
		return []model.Step{model.Shell("make"), model.Hold(released), model.Say("built")}
	})
	for _, tt := range []struct{ conversation, want string }{
		{"one", "make"}, {"two", "make"}, {"failing", "cut"}, {"one", "built"},
		{"failing", "server_error"}, {"failing", "server_error"}, {"two", "built"}, {"two", "script_ended"},
	} {
		body := fmt.Sprintf(`{"model":"m","prompt_cache_key":%[1]q,"input":%[1]q}`, tt.conversation)
		if _, reply := post(t, server, "key", body); !strings.Contains(reply, tt.want) {
			t.Errorf("%s: got %s, want %q", tt.conversation, reply, tt.want)
		}
	}
}

func TestUsageCachesWhatWasSentBefore(t *testing.T) {
	t.Parallel()
	server := start(t, model.Always(model.Shell("make"), model.Say("built")))
	body := fmt.Sprintf(`{"model":"m","input":%q}`, strings.Repeat("word", 1100))
	post(t, server, "key", body)
	_, reply := post(t, server, "key", body)
	want := model.Usage{Input: 1106, CachedInput: 1024, Output: 65}
	if got := server.Requests(); got[0].Usage.CachedInput != 0 || got[1].Usage != want || !strings.Contains(reply, `"cached_tokens":1024`) {
		t.Errorf("got %+v, then %+v in %s; want nothing cached, then %+v", got[0].Usage, got[1].Usage, reply, want)
	}
}
