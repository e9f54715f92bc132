// Package wan makes loopback connections behave like a long, narrow link.
package wan

import (
	"net"
	"sync"
	"time"

	"github.com/sourcegraph/conc"
)

// handshakes is how many round trips TCP and TLS 1.3 spend before the first request.
const handshakes = 2

// Link is one network path. All its connections share its bandwidth.
type Link struct {
	roundTrip time.Duration
	up, down  wire
}

// New returns a link with that round trip, and that many bits a second each way.
func New(roundTrip time.Duration, bitsPerSecond int) *Link {
	return &Link{roundTrip: roundTrip, up: wire{rate: bitsPerSecond}, down: wire{rate: bitsPerSecond}}
}

// OneWay returns how long a message is under way. A nil link takes no time.
func (l *Link) OneWay() time.Duration {
	if l == nil {
		return 0
	}
	return l.roundTrip / 2
}

// Listen puts the link in front of a listener. A nil link leaves it as it is.
func (l *Link) Listen(inner net.Listener) net.Listener {
	if l == nil {
		return inner
	}
	return listener{inner, l}
}

type listener struct {
	net.Listener
	link *Link
}

func (l listener) Accept() (net.Conn, error) {
	client, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go func() { // ends when either side hangs up
		time.Sleep(handshakes * l.link.roundTrip)
		var both conc.WaitGroup
		both.Go(func() { l.link.up.carry(far, client, l.link.OneWay()) })
		both.Go(func() { l.link.down.carry(client, far, l.link.OneWay()) })
		both.Wait()
	}()
	return near, nil
}

// wire is one direction of a link.
type wire struct {
	rate int // bits a second

	mu   sync.Mutex
	free time.Time // when it has sent all that it was given
}

// send returns when the last of n more bytes will have left.
func (w *wire) send(n int) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now(); w.free.Before(now) {
		w.free = now
	}
	w.free = w.free.Add(time.Duration(n) * 8 * time.Second / time.Duration(w.rate))
	return w.free
}

// carry copies until from ends, and then closes to.
func (w *wire) carry(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data    []byte
		arrival time.Time
	}
	const window = 4096 // packets in flight, enough to keep the link full
	var (
		flight   = make(chan packet, window)
		arriving conc.WaitGroup
	)
	arriving.Go(func() {
		defer to.Close()
		for p := range flight {
			time.Sleep(time.Until(p.arrival))
			_, _ = to.Write(p.data) // a side that has hung up ends the other direction too
		}
	})
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			flight <- packet{append([]byte(nil), buffer[:n]...), w.send(n).Add(delay)}
		}
		if err != nil {
			break
		}
	}
	close(flight)
	arriving.Wait()
}
