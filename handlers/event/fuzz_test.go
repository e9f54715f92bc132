package event

import "testing"

func FuzzScreen(f *testing.F) {
	const common = `"installation":{"id":1},"repository":{"id":2,"name":"w","owner":{"login":"acme"}},"sender":{"login":"maintainer","type":"User"}`
	for _, seed := range []string{
		`"action":"created","issue":{"number":3},"pull_request":{"number":3},"comment":{"id":4,"body":"/agent fix this"}`,
		`"action":"labeled","issue":{"number":3},"pull_request":{"number":3},"label":{"name":"moltenhub-review"}`,
		`"action":"submitted","pull_request":{"number":3},"review":{"id":5,"state":"changes_requested","body":"/agent"}`,
		`"action":"review_requested","pull_request":{"number":3},"requested_team":{"slug":"moltenhub"}`,
		`"action":"requested_action","check_run":{"head_sha":"a","external_id":"b","app":{"id":6}},"requested_action":{"identifier":"stop"}`,
		`"action":"completed","sha":"a","check_suite":{"head_sha":"a","pull_requests":[{"number":3}]}`,
		`"action":"removed","repositories_removed":[{"id":2}]`,
	} {
		f.Add([]byte("{" + seed + "," + common + "}"))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, name := range Names() {
			verdict, err := Screen(name, body)
			if err == nil && verdict.Dropped == "" && verdict.Stream == "" {
				t.Errorf("%s %q is kept in no stream", name, body)
			}
			if d, err := Decide(name, body); err == nil && d.IsOrder() && (d.Order.Key == "" || d.Sender.IsBot()) {
				t.Errorf("%s %q is an order from a bot, or has no key: %+v", name, body, d)
			}
		}
	})
}
