package anthropic_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/anthropic"
)

// What passes as needing no network must need none to another JSON parser either.
func FuzzInspect(f *testing.F) {
	f.Add([]byte(`{"model":"m","tools":[{"type":"bash_2025","input_schema":{"url":1}}],"messages":[{"content":[{"source":{"type":"base64","data":"AA"}}]}]}`))
	f.Add([]byte(`{"TOOLS":[{"t\u0079pe":"web_search_2025"}],"container":null,"mcp_servers":[{"url":"https://example.com"}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := anthropic.Protocol{}.Inspect(body)
		if err != nil || request.Network != "" {
			return
		}
		var seen struct {
			Container string
			Tools     []struct{ Type string }
			Servers   []struct{ URL string } `json:"mcp_servers"`
		}
		_ = json.Unmarshal(body, &seen) // a lenient provider would use what fits
		online := seen.Container != ""
		for _, tool := range seen.Tools {
			online = online || strings.HasPrefix(tool.Type, "web_")
		}
		for _, server := range seen.Servers {
			online = online || server.URL != ""
		}
		if online || request.Tokens < 0 {
			t.Errorf("%q passes as %+v, and reads as %+v", body, request, seen)
		}
	})
}
