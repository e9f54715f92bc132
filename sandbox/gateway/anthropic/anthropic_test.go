package anthropic_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/anthropic"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

func TestInspect(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]struct{ network, refusal string }{
		`{"tools":[{"name":"Bash","input_schema":{"properties":{"url":"x"}}},{"type":"bash_20250124"}]}`: {},
		`{"messages":[{"content":[{"type":"tool_use","input":{"url":"https://example.test"}}]}]}`:        {},
		`{"tools":[{"type":"web_search_20250305"}]}`:                                                     {network: "web_search"},
		`{"TOOLS":[{"Type":"not_yet_invented"}]}`:                                                        {network: "not_yet_invented"},
		`{"mcp_servers":[{"type":"url","url":"https://example.test"}]}`:                                  {network: "example.test"},
		`{"messages":[{"content":[{"content":[{"source":{"url":"https://example.test"}}]}]}]}`:           {network: "example.test"},
		`{"messages":[{"content":[{"source":{"type":"file","file_id":"f"}}]}]}`:                          {refusal: "file_id"},
		`{"container":"c"}`:       {refusal: "container"},
		`{"tools":[],"Tools":[]}`: {refusal: "repeated"},
	} {
		got, err := anthropic.Protocol{}.Inspect([]byte(body))
		if (err != nil) != (want.refusal != "") || err != nil && !strings.Contains(err.Error(), want.refusal) ||
			(got.Network != "") != (want.network != "") || !strings.Contains(got.Network, want.network) {
			t.Errorf("%s: got %q, %v; want %+v", body, got.Network, err, want)
		}
	}
}

func TestUsageOfAStream(t *testing.T) {
	t.Parallel()
	var reply wire.Reply
	for _, step := range []struct {
		event  string
		output int64
	}{
		{`{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_creation_input_tokens":20,"cache_read_input_tokens":300,"output_tokens":1}}}`, 1},
		{`{"type":"content_block_delta","delta":{"text":"twelve bytes"}}`, 3},
		{`{"type":"message_delta","usage":{"output_tokens":7}}`, 7},
	} {
		anthropic.Protocol{}.ReadEvent([]byte(step.event), &reply)
		if diff := cmp.Diff(&wire.Usage{Input: 321, CachedInput: 300, Output: step.output}, reply.Usage); diff != "" || reply.Ended {
			t.Errorf("after %s: ended %t, usage (-want +got):\n%s", step.event, reply.Ended, diff)
		}
	}
}

func TestOnlyTheOperatorsCredentialIsSent(t *testing.T) {
	t.Parallel()
	jail := http.Header{"X-Api-Key": {"placeholder"}, "Authorization": {"Bearer placeholder"}, "Cookie": {"a=b"}}
	for credential, want := range map[wire.Credential]http.Header{
		{Key: "key", Variable: anthropic.KeyVariable}:         {"X-Api-Key": {"key"}},
		{Key: "token", Variable: anthropic.BearerVariable}:    {"Authorization": {"Bearer token"}},
		{Key: "sk-ant-oat1", Variable: anthropic.KeyVariable}: {"Authorization": {"Bearer sk-ant-oat1"}},
	} {
		want.Set("Content-Type", "application/json")
		if diff := cmp.Diff(want, anthropic.Protocol{}.RequestHeader(jail, credential)); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", credential, diff)
		}
	}
}
