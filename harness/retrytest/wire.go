package retrytest

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/fencesim/fencesim/internal/retry/partner"
)

// A wire is a network in memory with one HTTP server on it. A real socket would keep a bubble's clock
// from moving, and a fake transport would hide what net/http does by itself, such as sending a request again.
type wire struct {
	server   *http.Server
	incoming chan net.Conn
	closed   chan struct{}
}

func newWire(handler http.Handler) *wire {
	w := &wire{
		server:   partner.HTTPServer(handler),
		incoming: make(chan net.Conn),
		closed:   make(chan struct{}),
	}
	go func() { _ = w.server.Serve(w) }()
	return w
}

// dial connects to the server, whatever the address. Once that has closed it blocks for good, which
// is the only way to stop a client that would retry for ever.
func (w *wire) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	wasReset := new(atomic.Bool)
	w.incoming <- end{server, wasReset}
	return end{client, wasReset}, nil
}

// Accept implements net.Listener.
func (w *wire) Accept() (net.Conn, error) {
	select {
	case connection := <-w.incoming:
		return connection, nil
	case <-w.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener. The server calls it once.
func (w *wire) Close() error {
	close(w.closed)
	return nil
}

// Addr implements net.Listener.
func (w *wire) Addr() net.Addr { return &net.TCPAddr{} }

// An end is one end of a connection that can be reset, as a TCP connection can.
type end struct {
	net.Conn
	wasReset *atomic.Bool
}

// SetLinger makes the next Close a reset.
func (e end) SetLinger(int) error {
	e.wasReset.Store(true)
	return nil
}

func (e end) Read(data []byte) (int, error) {
	n, err := e.Conn.Read(data)
	if err != nil && e.wasReset.Load() {
		err = &net.OpError{Op: "read", Net: "tcp", Err: os.NewSyscallError("read", syscall.ECONNRESET)}
	}
	return n, err
}
