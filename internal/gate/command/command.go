// Package command drives a gate that a command line starts, over its standard input and output.
package command

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/child"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/wire"
	"github.com/fencesim/fencesim/model/fence"
)

const (
	// startUp is how many times its patience a gate gets for its first reply.
	startUp = 3
	// farewell is how long a gate may take to end after its input has.
	farewell = 500 * time.Millisecond
	// pipeRoom is what every system's pipe takes without waiting for its reader.
	pipeRoom = 4096
)

var (
	errHung     = errors.New("the gate hung")
	errLongLine = fmt.Errorf("the gate wrote a line of over %d MiB, which is the limit", wire.MaxLine>>20)
)

// Supply supplies the gate that a command line starts. Patience is how long one request may take.
func Supply(ctx context.Context, line string, patience time.Duration) *live.Supply {
	public := MakePublic("GATE", line)
	supply := &live.Supply{Line: public.Line, Scrub: public.Scrub, Identity: line, Reusable: true, Effort: live.Thorough}
	newDriver := func() *commandDriver {
		d := &commandDriver{ctx: ctx, line: line, patience: patience, environment: Environment(supply)}
		if ctx.Err() != nil { // What was found before a timeout must still be confirmed.
			d.ctx = context.WithoutCancel(ctx)
		}
		return d
	}
	var inspected inspection
	supply.Start = func(fence.Config) live.Driver {
		d := newDriver()
		d.amend = func(reply live.Response) live.Response { return inspected.amend(reply, newDriver) }
		return d
	}
	supply.StartLeaping = func() live.Driver {
		if l := withLeaps(newDriver()); l != nil {
			return l
		}
		return nil
	}
	return supply
}

// A commandDriver keeps one process of a gate, and starts another after a crash or a hang.
type commandDriver struct {
	ctx         context.Context
	line        string
	patience    time.Duration
	environment []string
	// amend, if set, completes each reply.
	amend func(live.Response) live.Response

	mu      sync.Mutex
	codec   wire.Codec
	process *gateProcess
}

type gateProcess struct {
	cmd      *child.Cmd
	ctx      context.Context
	kill     context.CancelCauseFunc
	input    io.WriteCloser
	output   *bufio.Reader
	watchdog *time.Timer
	limit    time.Duration
}

// Environment is that of a gate's process. FENCESIM lets a helper replace the clocks as soon as it is imported.
// What the user states is set by the flags alone, and never inherited.
func Environment(stated *live.Supply) []string {
	value := map[bool]string{true: "1"}
	return override(os.Environ(), []string{"FENCESIM=1", "FENCESIM_WHOLE_CALLS=" + value[stated.WholeCalls], "FENCESIM_REAL_CLOCK=" + value[stated.RealClock]})
}

func (d *commandDriver) start() error {
	p := &gateProcess{limit: startUp * d.patience}
	p.ctx, p.kill = context.WithCancelCause(d.ctx)
	p.cmd = child.Shell(p.ctx, d.line)
	p.cmd.Stderr = os.Stderr
	p.cmd.Env = d.environment
	input, inErr := p.cmd.StdinPipe()
	output, outErr := p.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	p.input = input
	p.output = bufio.NewReaderSize(output, wire.MaxLine)
	p.watchdog = time.AfterFunc(p.limit, func() { p.kill(errHung) })
	// A process that left the gate's family may hold the pipe open.
	context.AfterFunc(p.ctx, func() { output.Close() })
	d.process = p
	return nil
}

func (d *commandDriver) Exchange(requests []live.Request, ahead bool) (responses []live.Response, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.process == nil {
		if err := d.start(); err != nil {
			return nil, live.Stopped{Cause: cmp.Or(context.Cause(d.ctx), err)}
		}
	}
	defer d.process.watchdog.Stop()
	responses = make([]live.Response, 0, len(requests))
	for i, sent := 0, 0; i < len(requests); i++ {
		if i == sent {
			sent++
			if ahead {
				sent = len(requests)
			}
			d.send(requests[i:sent])
		}
		response, err := d.receive()
		if err != nil {
			d.stop()
			return responses, err
		}
		if d.amend != nil {
			response = d.amend(response)
		}
		responses = append(responses, response)
		if response.Error != "" {
			d.skip(sent - i - 1)
			break
		}
	}
	return responses, nil
}

// send leaves a failed write to be noticed by the read that follows.
func (d *commandDriver) send(requests []live.Request) {
	var lines []byte
	for _, request := range requests {
		lines = d.codec.AppendRequest(lines, request)
	}
	if input := d.process.input; len(lines) > pipeRoom {
		go input.Write(lines) //nolint:errcheck // see above
	} else {
		d.process.watchdog.Reset(d.process.limit)
		_, _ = input.Write(lines)
	}
}

func (d *commandDriver) receive() (live.Response, error) {
	p := d.process
	p.watchdog.Reset(p.limit)
	line, err := p.output.ReadSlice('\n')
	switch {
	case err == nil:
		p.limit = d.patience
		return d.codec.Response(line)
	case errors.Is(err, bufio.ErrBufferFull):
		return live.Response{}, errLongLine
	case d.ctx.Err() != nil:
		return live.Response{}, live.Stopped{Cause: context.Cause(d.ctx)}
	case errors.Is(context.Cause(p.ctx), errHung):
		d.stop()
		return live.Response{Hung: true, Error: fmt.Sprintf("it hung: no reply line came in %v (is it flushed? --gate-timeout allows more)", p.limit)}, nil
	}
	d.stop()
	return crash(p.cmd.ProcessState), nil
}

// crash is the answer of a process that has ended.
func crash(state *os.ProcessState) live.Response {
	// A signal gives no exit code, or one above 128 where a shell stands in between.
	code := state.ExitCode()
	return live.Response{Crashed: true, Killed: code < 0 || code > 128, Error: fmt.Sprintf("it crashed: its process ended (%v)", state)}
}

// skip reads the replies to requests that were sent ahead of an error.
func (d *commandDriver) skip(replies int) {
	for ; replies > 0 && d.process != nil; replies-- {
		if _, err := d.receive(); err != nil {
			d.stop()
		}
	}
}

func (d *commandDriver) stop() {
	if p := d.process; p != nil {
		d.process = nil
		p.input.Close()
		p.watchdog.Reset(farewell)
		_ = p.cmd.Wait()
		p.watchdog.Stop()
		p.kill(nil)
	}
}

func (d *commandDriver) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stop()
}
