package openai_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/openai"
)

// What passes as needing no network must need none to another JSON parser either.
func FuzzInspect(f *testing.F) {
	f.Add([]byte(`{"model":"m","tools":[{"type":"function","parameters":{"url":1}}],"background":false,"input":[{"content":[{"image_url":"data:,a"}]}]}`))
	f.Add([]byte(`{"TOOLS":[{"t\u0079pe":"web_search"}],"previous_response_id":null,"input":[{"content":[{"image_url":"https://example.com"}]}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := openai.Protocol{}.Inspect(body)
		if err != nil || request.Network != "" {
			return
		}
		var seen struct {
			Background bool
			Previous   string `json:"previous_response_id"`
			Tools      []struct{ Type string }
			Input      []struct {
				Content []struct {
					URL string `json:"image_url"`
				}
			}
		}
		_ = json.NewDecoder(bytes.NewReader(body)).Decode(&seen) // a lenient provider would use what fits
		online := seen.Background || seen.Previous != ""
		for _, tool := range seen.Tools {
			online = online || tool.Type == "web_search"
		}
		for _, item := range seen.Input {
			for _, part := range item.Content {
				online = online || part.URL != "" && !bytes.HasPrefix([]byte(part.URL), []byte("data:"))
			}
		}
		if online || request.Tokens < 0 {
			t.Errorf("%q passes as %+v, and reads as %+v", body, request, seen)
		}
	})
}
