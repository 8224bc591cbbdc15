package retrycmd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/fencesim/fencesim/internal/child"
)

const (
	loopback = "127.0.0.1"

	// The partner's own calls. A request to any other path is an attempt.
	sleepPath = "/.fencesim/sleep"
	callPath  = "/.fencesim/call" // an attempt by the adapter, answered at once and as JSON
	donePath  = "/.fencesim/done" // the adapter's run is over; the answer starts another
)

// A process is one started program and the server that it talks to.
type process struct {
	server *http.Server
	trial  atomic.Pointer[trial]
	kill   context.CancelFunc

	reports chan report
	again   chan struct{}
	exited  chan struct{}
	failure string // set before exited closes
	stderr  *os.File
	output  chan string
}

// A report is how a run ended.
type report struct {
	Failure string // the candidate's own
	Broken  string // why there was no candidate to run
}

func start(c *Command, t *trial) (_ *process, err error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, fmt.Errorf("cannot serve the partner: %w", err)
	}
	ctx, kill := context.WithCancel(context.Background())
	p := &process{kill: kill, reports: make(chan report, 1), again: make(chan struct{}, 1), exited: make(chan struct{}), output: make(chan string, 1)}
	p.trial.Store(t)
	p.server = &http.Server{Handler: p, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = p.server.Serve(listener) }()
	defer func() {
		if err != nil {
			kill()
			p.server.Close()
		}
	}()

	url := "http://" + listener.Addr().String()
	argv, err := c.arguments(url, t.partner)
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
	cmd.Env, cmd.Stderr, p.stderr = environment(url, t.partner), pipe, stderr
	if c.Output != nil {
		cmd.Stdout = pipe
	}
	if err := cmd.Start(); err != nil {
		stderr.Close()
		return nil, err
	}
	go p.read(c.Output)
	go func() {
		if err := cmd.Wait(); err != nil {
			p.failure = err.Error()
		}
		close(p.exited)
	}()
	return p, nil
}

// read passes the program's output on or, with nowhere to pass it, keeps its end.
func (p *process) read(output io.Writer) {
	var kept child.Tail
	if output == nil {
		output = &kept
	}
	_, _ = io.Copy(output, p.stderr)
	p.output <- kept.String()
}

func (p *process) resume(t *trial) {
	p.trial.Store(t)
	p.again <- struct{}{}
}

// close ends the program and its server, and returns the end of what it wrote to standard error.
func (p *process) close() string {
	p.kill()
	<-p.exited
	p.server.Close()
	defer p.stderr.Close()
	select {
	case output := <-p.output:
		return output
	case <-time.After(time.Second): // a daemon that left the process group still holds the pipe
		return ""
	}
}

func (p *process) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch t := p.trial.Load(); r.URL.Path {
	case sleepPath:
		t.serveSleep(w, r)
	case callPath:
		t.serveAdapter(w, r)
	case donePath:
		p.serveDone(r)
	default:
		t.serveAttempt(w, r)
	}
}

func (p *process) serveDone(r *http.Request) {
	var ended report
	body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	_ = json.Unmarshal(body, &ended)
	select {
	case p.reports <- ended:
	default:
	}
	select {
	case <-p.again:
	case <-r.Context().Done():
	}
}
