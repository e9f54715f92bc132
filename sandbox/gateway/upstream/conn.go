package upstream

import (
	"bufio"
	"bytes"
	"io"
	"net"

	"github.com/sourcegraph/conc"
)

// Resume returns conn with the bytes that reader has read ahead put back.
func Resume(conn net.Conn, reader *bufio.Reader) net.Conn {
	ahead, _ := reader.Peek(reader.Buffered()) // cannot fail for what is buffered
	return &resumed{conn, io.MultiReader(bytes.NewReader(bytes.Clone(ahead)), conn)}
}

type resumed struct {
	net.Conn
	reader io.Reader
}

func (r *resumed) Read(p []byte) (int, error) { return r.reader.Read(p) }

func (r *resumed) CloseWrite() error { return closeWrite(r.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// Splice copies both ways until the host has finished, and closes both ends.
// It calls answered before the first of the host's bytes reaches the jail.
func Splice(jail, host net.Conn, answered func()) {
	var sending conc.WaitGroup
	defer sending.Wait()
	defer jail.Close()
	defer host.Close()
	sending.Go(func() {
		_, _ = io.Copy(host, jail) // either end's error ends the tunnel, which both ends see
		_ = closeWrite(host)
	})
	reply := bufio.NewReaderSize(host, 32<<10)
	if _, err := reply.Peek(1); err == nil {
		answered()
		_, _ = io.Copy(jail, reply)
	}
}
