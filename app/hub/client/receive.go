package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/coder/websocket"
	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
	"github.com/moltenhub-app/moltenhub/runner/clock"
	"github.com/moltenhub-app/moltenhub/runner/fan"
)

const (
	pingEvery    = 15 * time.Second
	longestPause = 30 * time.Second
	// briefPull is also the least time between two pulls that bring nothing.
	briefPull = time.Second
)

// Backoff returns the pauses between tries to reach the hub.
func Backoff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 3 * time.Second, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: 0.2}
}

// Receiver takes an agent's messages from the hub.
type Receiver struct {
	*Client
	Session  string
	PullWait time.Duration // of one long poll
	// Keep stores a delivery. Only if it returns nil is that acknowledged.
	Keep func(context.Context, protocol.Delivery) error
}

// Run receives until ctx ends or the token is rejected. It prefers the
// WebSocket, and polls while it waits to try that again.
func (r Receiver) Run(ctx context.Context) error {
	log, pauses := zerolog.Ctx(ctx), Backoff()
	for polling := false; ; {
		// A pull finds the hub's prefix, and tells a rejected token from a broken socket.
		began := time.Now()
		_, err := r.pull(ctx, time.Millisecond)
		if err == nil {
			opened, broken := r.stream(ctx)
			if time.Since(began) > longestPause {
				pauses.Reset()
			}
			if ctx.Err() == nil && (opened || !polling) {
				log.Warn().Err(broken).Msg("polling the hub until its WebSocket opens")
			}
			polling = true
		}
		again := time.Now().Add(pauses.NextBackOff())
		if err == nil {
			err = r.poll(ctx, again)
		}
		if errors.Is(err, ErrRejected) {
			return err
		} else if err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Time("retry_at", again).Msg("cannot receive from the hub")
		}
		if err := clock.Sleep(ctx, time.Until(again)); err != nil {
			return err
		}
	}
}

func (r Receiver) poll(ctx context.Context, until time.Time) error {
	for time.Now().Before(until) {
		next := time.Now().Add(briefPull)
		got, err := r.pull(ctx, max(briefPull, min(r.PullWait, time.Until(until))))
		if err == nil && !got {
			err = clock.Sleep(ctx, time.Until(next))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Receiver) pull(ctx context.Context, wait time.Duration) (got bool, err error) {
	answer, err := r.messages(ctx, wait+callTimeout, http.MethodGet, fmt.Sprint("pull?timeout_ms=", wait.Milliseconds()), nil)
	if err != nil || len(answer) == 0 {
		return false, err
	}
	return r.settle(ctx, answer)
}

// stream receives over the WebSocket until that fails.
func (r Receiver) stream(ctx context.Context) (opened bool, err error) {
	address := r.base + messageRoutes(r.openClaw.Load()) + "ws?session_key=" + url.QueryEscape(r.Session)
	dialing, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, _, err := websocket.Dial(dialing, address, &websocket.DialOptions{HTTPClient: r.http, HTTPHeader: r.header()}) //nolint:bodyclose // Dial closes it.
	if err != nil {
		return false, err
	}
	defer conn.CloseNow() //nolint:errcheck // It has failed already.
	conn.SetReadLimit(maxAnswer)
	zerolog.Ctx(ctx).Info().Msg("receiving from the hub over its WebSocket")

	both := fan.Out(ctx)
	both.Go(func(ctx context.Context) error { return keepAlive(ctx, conn) })
	both.Go(func(ctx context.Context) error {
		for {
			_, frame, err := conn.Read(ctx)
			if err == nil {
				_, err = r.settle(ctx, frame)
			}
			if err != nil {
				return err
			}
		}
	})
	return true, both.Wait()
}

// keepAlive returns when the other end has gone silent.
func keepAlive(ctx context.Context, conn *websocket.Conn) error {
	for {
		if err := clock.Sleep(ctx, pingEvery); err != nil {
			return err
		}
		waiting, cancel := context.WithTimeout(ctx, callTimeout)
		err := conn.Ping(waiting)
		cancel()
		if err != nil {
			return err
		}
	}
}

// settle has a frame's delivery kept, if it holds one, and tells the hub.
func (r Receiver) settle(ctx context.Context, frame []byte) (got bool, err error) {
	delivery, err := protocol.ReadDelivery(frame)
	if err != nil || delivery.ID == "" {
		return false, err
	}
	route, kept := "ack", r.Keep(ctx, delivery)
	if kept != nil {
		route = "nack"
	}
	_, err = r.messages(ctx, callTimeout, http.MethodPost, route, map[string]string{"delivery_id": delivery.ID})
	if Final(err) && !errors.Is(err, ErrRejected) {
		err = nil // the lease has run out, so the message will come again
	}
	return true, errors.Join(kept, err)
}
