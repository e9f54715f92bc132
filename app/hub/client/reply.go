package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
)

var uuid = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// Reply sends a message to a ticket's recipient or, if the hub will not take it
// there, to its sender. The hub delivers one message for each id.
func (c *Client) Reply(ctx context.Context, t protocol.Ticket, id string, message []byte) error {
	err := c.reply(ctx, t, t.Recipient(), id, message)
	if sender := t.Sender.Address(); Final(err) && sender != "" && sender != t.Recipient() {
		return c.reply(ctx, t, sender, id, message)
	}
	return err
}

func (c *Client) reply(ctx context.Context, t protocol.Ticket, to, id string, message []byte) error {
	field, endpoint := "to_agent_id", "/a2a"
	if uuid.MatchString(to) {
		field, endpoint = "to_agent_uuid", "/a2a/agents/"+to
	} else if strings.Contains(to, "://") {
		field = "to_agent_uri"
	}
	var viaA2A error
	if !c.noA2A.Load() {
		wrapped := t.A2A(id, "application/json", string(message))
		wrapped.Metadata = map[string]string{field: to}
		if viaA2A = c.sendMessage(ctx, endpoint, wrapped); viaA2A == nil {
			return nil
		}
	}
	answer, err := c.messages(ctx, callTimeout, http.MethodPost, "publish", map[string]any{field: to, "client_msg_id": id, "message": json.RawMessage(message)})
	if err != nil {
		return err
	}
	if statusOf(viaA2A) == http.StatusNotFound { // it was not the recipient that is unknown
		c.noA2A.Store(true)
	}
	if fate, _ := result[struct{ Status, Reason string }](answer); fate.Status == "dropped" {
		return &Refusal{Route: "publish", Status: http.StatusAccepted, Reason: "dropped: " + fate.Reason}
	}
	return nil
}

func (c *Client) sendMessage(ctx context.Context, endpoint string, message protocol.A2AMessage) error {
	type configuration struct {
		ReturnImmediately bool `json:"returnImmediately"`
	}
	type params struct {
		Message       protocol.A2AMessage `json:"message"`
		Configuration configuration       `json:"configuration"`
		Metadata      map[string]string   `json:"metadata"`
	}
	answer, err := c.call(ctx, http.MethodPost, endpoint, struct {
		Version string `json:"jsonrpc"`
		ID      string `json:"id"`
		Method  string `json:"method"`
		Params  params `json:"params"`
	}{"2.0", message.MessageID, "SendMessage", params{message, configuration{true}, message.Metadata}})
	if err != nil {
		return err
	}
	// JSON-RPC answers 200 to a failure too.
	var outcome struct{ Result json.RawMessage }
	if json.Unmarshal(answer, &outcome) != nil || outcome.Result == nil {
		return errors.New("SendMessage gave no result")
	}
	return nil
}
