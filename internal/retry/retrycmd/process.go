package retrycmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/fencesim/fencesim/internal/child"
	"github.com/fencesim/fencesim/internal/retry/partner"
)

const loopback = "127.0.0.1"

// A process is one started program and the server that it talks to.
type process struct {
	server *http.Server
	trial  atomic.Pointer[partner.Server] // the run that is being served
	kill   context.CancelFunc
	stderr *os.File
	output child.Tail // whole once silent is closed

	done   chan string   // the adapter's run is over; a text says why there was no candidate to run
	again  chan string   // starts the adapter's next run, in this time zone
	exited chan string   // the program has exited, with this failure or with none
	silent chan struct{} // closed when neither it nor anything that it started holds its standard error
	gone   chan struct{} // closed when all of those have been killed
}

func start(c *Command, server *partner.Server) (_ *process, err error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, fmt.Errorf("cannot serve the partner: %w", err)
	}
	ctx, kill := context.WithCancel(context.Background())
	p := &process{
		kill: kill, done: make(chan string, 1), again: make(chan string, 1), exited: make(chan string, 1),
		silent: make(chan struct{}), gone: make(chan struct{}),
	}
	p.trial.Store(server)
	p.server = partner.HTTPServer(p)
	go func() { _ = p.server.Serve(listener) }()
	defer func() {
		if err != nil {
			kill()
			p.server.Close()
		}
	}()

	url := "http://" + listener.Addr().String()
	argv, err := c.arguments(url, server.Trace)
	if err != nil {
		return nil, err
	}
	// With a pipe of our own, Wait returns at the exit, however long others hold the pipe.
	stderr, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	cmd := child.Command(ctx, argv[0], argv[1:]...)
	cmd.Env = environment(url, server.Partner)
	cmd.Stderr = pipe
	p.stderr = stderr
	if c.Output != nil {
		cmd.Stdout = pipe
	}
	if err := cmd.Start(); err != nil {
		stderr.Close()
		return nil, err
	}
	cmd.Exited = func(err error) {
		if err != nil {
			p.exited <- err.Error()
		}
		close(p.exited)
		<-ctx.Done()
	}
	go func() {
		_, _ = io.Copy(cmp.Or[io.Writer](c.Output, &p.output), stderr)
		close(p.silent)
	}()
	go func() {
		_ = cmd.Wait()
		close(p.gone)
	}()
	return p, nil
}

func (p *process) resume(server *partner.Server) {
	p.trial.Store(server)
	p.again <- zoneName(server.UseZone())
}

// close ends the program and its server, and returns the end of what it wrote to standard error.
func (p *process) close() string {
	p.kill()
	<-p.gone
	p.server.Close()
	defer p.stderr.Close()
	select {
	case <-p.silent:
		return p.output.String()
	case <-time.After(time.Second): // a daemon that left the process group still holds the pipe
		return ""
	}
}
