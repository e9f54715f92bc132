package protocol_test

import (
	"encoding/json"
	"testing"

	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
)

// Any JSON must be read, or its delivery could never be settled, and a request
// must have a name by which its repeats are known.
func FuzzReadDelivery(f *testing.F) {
	f.Add([]byte(`{"delivery_id":"d","message":{"type":"skill_request","skill_name":"code_for_me","payload":"{}"}}`))
	f.Add([]byte(`{"result":{"delivery":{"delivery_id":"d"},"envelope":{"parts":[{"text":"{\"method\":\"tasks/cancel\"}"}]}}}`))
	f.Add([]byte(`{"delivery":[],"message":{"parts":7,"config":{}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := protocol.ReadDelivery(data)
		switch {
		case json.Valid(data) != (err == nil):
			t.Errorf("%q gives the error %v", data, err)
		case d.Intent == protocol.Request && d.ID != "" && d.Ticket.RequestID == "":
			t.Errorf("%q is a request with no name", data)
		case d.Intent != protocol.Request && d.Config != nil:
			t.Errorf("%q is no request, and has the config %q", data, d.Config)
		}
	})
}
