package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/sourcegraph/conc"
	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"
)

// maxConnections keeps one jail from using up the server's descriptors.
const maxConnections = 256

// report is a message from a jail. The gateway's listener travels
// beside one that is otherwise empty.
type report struct {
	Ready   bool          `json:",omitempty"` // the command runs next
	Service *ServiceError `json:",omitempty"`
	// Starved is a container's last word, if a process was killed for want of memory.
	Starved bool `json:",omitempty"`
}

// control is the server's end of a jail's Unix socket.
//
// The jail opens the gateway's port on its own loopback and sends the listener
// through the socket; the server then accepts on it directly. A local jail's
// socket is one of a pair and has no name; a container's comes from its [door].
type control struct {
	conn        *net.UnixConn
	stopGateway func()
	starved     bool
}

func newControl() (_ *control, jailEnd *os.File, _ error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("open the jail's socket: %w", err)
	}
	serverEnd, jailEnd := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer serverEnd.Close()
	conn, err := net.FileConn(serverEnd)
	if err != nil {
		jailEnd.Close()
		return nil, nil, fmt.Errorf("open the jail's socket: %w", err)
	}
	return &control{conn: conn.(*net.UnixConn)}, jailEnd, nil
}

// awaitReady reads reports until the command is about to run, and returns io.EOF
// if the jail ends first. Descriptors are taken only until the gateway has its
// listener, which is before any untrusted code has run.
func (c *control) awaitReady(ctx context.Context, gateway http.Handler) error {
	message := make([]byte, 32<<10)
	for {
		var rights []byte
		if gateway != nil && c.stopGateway == nil {
			rights = make([]byte, unix.CmsgSpace(4))
		}
		n, rightsLen, _, _, err := c.conn.ReadMsgUnix(message, rights)
		if err != nil || n == 0 {
			return io.EOF
		}
		if rightsLen > 0 {
			listener, err := receiveListener(rights[:rightsLen])
			if err != nil {
				return fmt.Errorf("receive the gateway's listener: %w", err)
			}
			c.stopGateway = serve(ctx, listener, gateway)
		}
		var r report
		switch err := json.Unmarshal(message[:n], &r); {
		case err != nil:
			return fmt.Errorf("read the jail's report: %w", err)
		case r.Service != nil:
			return r.Service
		case r.Ready:
			return nil
		case r.Starved:
			c.starved = true
		}
	}
}

// awaitEnd reads reports until the jail ends.
func (c *control) awaitEnd(ctx context.Context) {
	for {
		if errors.Is(c.awaitReady(ctx, nil), io.EOF) {
			return
		}
	}
}

func (c *control) close() {
	c.conn.Close()
	if c.stopGateway != nil {
		c.stopGateway()
	}
}

func receiveListener(rights []byte) (net.Listener, error) {
	file, err := receiveFile(rights)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileListener(file)
}

func receiveFile(rights []byte) (*os.File, error) {
	header, data, _, err := unix.ParseOneSocketControlMessage(rights)
	if err != nil {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&unix.SocketControlMessage{Header: header, Data: data})
	if err != nil || len(fds) == 0 {
		return nil, errors.Join(errors.New("no descriptor"), err)
	}
	return os.NewFile(uintptr(fds[0]), "received"), nil
}

// serve runs gateway until stop, which waits for the requests in flight so that
// whatever they meter or note is complete when Run returns.
func serve(ctx context.Context, listener net.Listener, gateway http.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var inFlight sync.RWMutex
	server := &http.Server{
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if inFlight.TryRLock() {
				defer inFlight.RUnlock()
				gateway.ServeHTTP(w, r)
			}
		}),
	}
	var serving conc.WaitGroup
	serving.Go(func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) })
	return func() {
		cancel()
		server.Close()
		serving.Wait()
		inFlight.Lock()
	}
}
