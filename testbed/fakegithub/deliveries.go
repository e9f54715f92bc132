package fakegithub

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/webhook"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// loggedAttempt is an entry of the App's delivery log.
type loggedAttempt struct {
	ID             int64     `json:"id"`
	GUID           string    `json:"guid"`
	DeliveredAt    time.Time `json:"delivered_at"`
	Redelivery     bool      `json:"redelivery"`
	Duration       float64   `json:"duration"`
	Status         string    `json:"status"`
	StatusCode     int       `json:"status_code"`
	Event          string    `json:"event"`
	Action         wire.Text `json:"action"`
	InstallationID int64     `json:"installation_id"`
	RepositoryID   wire.Null `json:"repository_id"`

	payload json.RawMessage
}

// deliveryLog returns the attempts that have ended, newest first. One that was
// dropped shows as a failure to connect.
func (s *Server) deliveryLog() (log []loggedAttempt) {
	for i, d := range slices.Backward(s.Webhooks.Deliveries()[s.registration.earlier:]) {
		status := "failed to connect to host"
		switch {
		case d.State == webhook.Pending, d.State == webhook.Held:
			continue
		case d.Status/100 == 2:
			status = "OK"
		case d.Status != 0:
			status = fmt.Sprint("Invalid HTTP Response: ", d.Status)
		}
		log = append(log, loggedAttempt{
			ID: 1<<40 + int64(i), GUID: d.GUID, DeliveredAt: d.Made.UTC(), Redelivery: d.Redelivery, Duration: d.Took.Seconds(),
			Status: status, StatusCode: d.Status, Event: d.Event, Action: wire.Text(d.Action), InstallationID: s.InstallationID, payload: d.Payload,
		})
	}
	return log
}

func listDeliveries(c *call) reply {
	size, _ := strconv.Atoi(c.query("per_page"))
	if size <= 0 {
		size = 30
	}
	size = min(size, 100)
	log := c.s.deliveryLog()
	if c.query("cursor") != "" {
		var from int64
		if _, err := fmt.Sscanf(c.query("cursor"), "v1_%d", &from); err != nil {
			return refuse(http.StatusBadRequest, "Invalid cursor")
		}
		log = where(log, func(a loggedAttempt) bool { return a.ID <= from })
	}
	if len(log) > size {
		c.header.Set("Link", fmt.Sprintf(`<%s/app/hook/deliveries?per_page=%d&cursor=v1_%d>; rel="next"`, c.s.APIURL, size, log[size].ID))
	}
	return ok(append([]loggedAttempt{}, log[:min(size, len(log))]...))
}

func getDelivery(c *call) reply {
	type message struct {
		Headers struct{}        `json:"headers"`
		Payload json.RawMessage `json:"payload"`
	}
	for _, attempt := range c.s.deliveryLog() {
		if attempt.ID == c.id("delivery_id") {
			return ok(struct {
				loggedAttempt
				Request  message `json:"request"`
				Response message `json:"response"`
			}{attempt, message{Payload: attempt.payload}, message{}})
		}
	}
	return notFound()
}
