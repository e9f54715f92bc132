package event

import (
	"bytes"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// Explanation is what a delivery asks for.
type Explanation struct {
	Action      Action `json:"action"`
	Reason      string `json:"reason"`
	Instruction string `json:"instruction"`
}

// assumedLogin is the App's login where GitHub cannot be asked for it.
const assumedLogin = "moltenhub[bot]"

// Explain says what a delivery asks for, before authorisation and without the
// network. Where that depends on the repository's settings or on the App's
// name, it assumes the defaults, and the reason says so.
func Explain(name string, body []byte) (Explanation, error) {
	p := payload(bytes.TrimPrefix(body, []byte("\ufeff")))
	if !p.valid() {
		return Explanation{}, errNotJSON
	}
	d, err := Decide(name, p)
	if err != nil {
		return Explanation{}, err
	}
	if d.provided != nil {
		objection, err := d.provided(Surroundings{
			App:    github.Identity{Login: assumedLogin},
			Review: func() (settings.Review, error) { return settings.Default().Review, nil },
		})
		if err != nil {
			return Explanation{}, err
		}
		if objection != "" {
			d = d.Overruled(objection + " (assuming the default settings and the login " + assumedLogin + ")")
		}
	}
	return Explanation{Action: d.Action, Reason: d.Reason, Instruction: d.Order.Text}, nil
}
