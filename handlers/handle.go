package handlers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/handlers/event"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// reactionTimeout bounds how long a courtesy may hold up the next command.
const reactionTimeout = 5 * time.Second

func ignored(reason string) inbox.Outcome {
	return inbox.Outcome{State: inbox.Ignored, Action: string(event.Ignore), Reason: reason}
}

func outcomeOf(d event.Decision) inbox.Outcome {
	if d.Action == event.Ignore {
		return ignored(d.Reason)
	}
	return inbox.Outcome{State: inbox.Done, Action: string(d.Action), Reason: d.Reason, Act: d.Order.Key}
}

// handle takes one stored delivery from its payload to its outcome.
func (h *Handlers) handle(ctx context.Context, m inbox.Message) (inbox.Outcome, error) {
	d, err := event.Decide(m.Event, m.Payload)
	if err != nil {
		return ignored(""), failure.Wrap(err, failure.User, "The payload does not have the shape of its event.", "Check what sends it.")
	}
	if m.Ahead {
		return inbox.Outcome{}, h.endAhead(ctx, d, m.GUID)
	}
	if d.CheckApp != 0 {
		app, err := h.github.Identity(ctx)
		if err != nil {
			return outcomeOf(d), err
		}
		if d.CheckApp == app.AppID {
			return ignored(event.OwnCheck), nil
		}
	}
	if !d.IsOrder() {
		return outcomeOf(d), h.passOn(ctx, d)
	}
	// The order goes first, or an approval that asks for one more change would bring a merge without it.
	outcome, err := h.takeOrder(ctx, d, m)
	if failure.Is(err, failure.Transient) && !m.LastTry {
		return outcome, err
	}
	return outcome, cmp.Or(err, h.passOn(ctx, d))
}

// takeOrder carries an order out, if it is new and counts.
func (h *Handlers) takeOrder(ctx context.Context, d event.Decision, m inbox.Message) (inbox.Outcome, error) {
	repeated, err := h.inbox.CarriedOut(ctx, d.Order.Key)
	if err != nil {
		return outcomeOf(d), err
	}
	if repeated {
		again, err := h.givenAgain(ctx, d)
		if err != nil {
			return outcomeOf(d), err
		}
		if !again {
			return ignored("an earlier delivery brought the same order"), nil
		}
		d.Order.Key += "/" + m.GUID
	}
	objection, err := h.authorise(ctx, d)
	if err != nil {
		return outcomeOf(d), err
	}
	if objection != "" {
		return outcomeOf(d.Overruled(objection)), nil
	}
	if d.Order.At.IsZero() {
		d.Order.At = m.ReceivedAt
	}
	return h.carryOut(ctx, &d, m)
}

// passOn tells the runner the news in a decision.
func (h *Handlers) passOn(ctx context.Context, d event.Decision) error {
	for _, which := range d.Lost {
		which.Active = true
		if _, err := h.runner.Stop(ctx, which, d.Reason); err != nil {
			return err
		}
	}
	if d.Signal == (task.Signal{}) {
		return h.resync(ctx, d.Changed)
	}
	return h.runner.Signal(ctx, d.Signal)
}

// carryOut obeys an authorised order, or tells its giver why not.
func (h *Handlers) carryOut(ctx context.Context, d *event.Decision, m inbox.Message) (inbox.Outcome, error) {
	var reacting conc.WaitGroup
	defer reacting.Wait()
	if repo, eyes := h.github.Repo(d.Repo), d.Eyes; eyes != (github.Reactable{}) {
		reacting.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, reactionTimeout)
			defer cancel()
			if err := repo.React(ctx, eyes); err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("the command got no reaction")
			}
		})
	}

	taskID, err := h.obey(ctx, d, m.ReceivedAt)
	outcome := outcomeOf(*d)
	outcome.TaskID = taskID
	if err == nil || ctx.Err() != nil || database.Unavailable(err) || failure.Is(err, failure.Transient) && !m.LastTry {
		return outcome, err
	}
	if replyErr := h.reply(ctx, d, report.Refusal(err)); replyErr != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the refusal was not posted")
		return outcome, replyErr
	}
	return outcome, err
}

// reply answers an order where it was given. Repeating it edits the same comment.
func (h *Handlers) reply(ctx context.Context, d *event.Decision, body string) error {
	if d.Unasked || d.Order.Place.Number == 0 {
		return nil
	}
	_, err := h.github.Repo(d.Repo).Post(ctx, d.Order.Place, replyKey(d.Order), body, d.Order.At)
	return err
}

// replyKey is safe inside an HTML comment, whatever the order's key holds.
func replyKey(order task.Order) string {
	return fmt.Sprintf("reply-%.12x", sha256.Sum256([]byte(order.Key)))
}
