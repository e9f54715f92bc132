package event

// statusEvent is a commit status, the older way for CI to report.
type statusEvent struct {
	envelope
	SHA   string `json:"sha"`
	State string `json:"state"`
}

func screenStatus(_ string, p payload) Screening { return p.keepIfWatched("sha") }

func decideStatus(e *statusEvent) Decision { return e.checksChanged(e.SHA, 0, e.State == "pending") }
