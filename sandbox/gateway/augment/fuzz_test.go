package augment_test

import (
	"encoding/json"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/augment"
)

// What passes as self-contained must be so to another JSON parser too.
func FuzzInspect(f *testing.F) {
	f.Add([]byte(`{"model":"m","blobs":{"checkpoint_id":null},"external_source_ids":[]}`))
	f.Add([]byte(`{"BLOBS":{"checkpoint_\u0069d":"a"}}`))
	f.Add([]byte(`{"External_Source_IDs":["a"],"third_party_override":{"base_url":"https://example.com"}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := augment.Protocol{}.Inspect(body)
		if err != nil || request.Network != "" {
			return
		}
		var seen struct {
			Blobs struct {
				Checkpoint string `json:"checkpoint_id"`
			}
			Sources  []string                   `json:"external_source_ids"`
			Override map[string]json.RawMessage `json:"third_party_override"`
		}
		_ = json.Unmarshal(body, &seen) // a lenient provider would use what fits
		if seen.Blobs.Checkpoint != "" || len(seen.Sources)+len(seen.Override) > 0 {
			t.Errorf("%q passes as %+v, and reads as %+v", body, request, seen)
		}
	})
}
