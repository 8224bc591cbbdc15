// Package gogate drives a gate that is written in Go. Only one of its calls runs at a time, and its clock
// and timers are those of a bubble.
package gogate

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// A Driver is the live.Driver of the gates that NewGate makes.
type Driver struct {
	Host    *Host
	NewGate func() gate.Gate
	// Patience is how long a request may take before its gate is given up.
	Patience time.Duration
	// RealClock keeps the gate out of a bubble, so that no time passes for it.
	RealClock bool
	// Test is told of a data race in the bubble. It may be nil.
	Test *testing.T

	*session
}

const causesOfHangs = "a lock that is held across a Pause must be a gate.Mutex, a channel or a context that is waited for must be made by the gate, " +
	"and a gate that uses the network needs fencetest.RealClock"

var unknownRuntime = "this version of fencesim cannot move the clock of " + runtime.Version() +
	"; update it, or state with fencetest.RealClock() that time decides nothing"

// A session runs the user's code on a goroutine of its own, which can be left behind if it hangs.
type session struct {
	requests chan []live.Request
	finished chan error
	// responses has room for all of a batch, and answered says how many are there.
	responses []live.Response
	answered  atomic.Int64
	// beats counts the responses and any other signs of life.
	beats     atomic.Int64
	timer     *time.Timer
	processor processor
}

// Exchange implements live.Driver.
func (d *Driver) Exchange(requests []live.Request, _ bool) ([]live.Response, error) {
	if d.session == nil {
		d.session = &session{requests: make(chan []live.Request), finished: make(chan error, 1), timer: time.NewTimer(d.Patience)}
		go d.serve(d.session)
	}
	if len(d.responses) < len(requests) {
		d.responses = make([]live.Response, 2*len(requests))
	}
	d.answered.Store(0)
	d.requests <- requests
	for {
		beats := d.beats.Load()
		d.timer.Reset(d.Patience)
		select {
		case err := <-d.finished:
			return d.responses[:d.answered.Load()], err
		case <-d.timer.C:
		}
		if answered := d.answered.Load(); d.beats.Load() == beats {
			responses := d.responses[:answered:answered]
			d.leave()
			return append(responses, live.Response{Hung: true, Error: fmt.Sprintf("it hung for %v (%s)", d.Patience, causesOfHangs)}), nil
		}
	}
}

// Close implements live.Driver.
func (d *Driver) Close() {
	if d.session == nil {
		return
	}
	s := d.session
	d.leave()
	s.timer.Reset(d.Patience)
	select {
	case <-s.finished: //nolint:errcheck // It is closed, or has the error of a batch that was given up.
	case <-s.timer.C:
	}
}

func (d *Driver) leave() {
	close(d.requests)
	d.processor.widen()
	d.session = nil
}

// serve makes a first gate outside any bubble. That shows whether it can run in one, and has all that is
// only made once, such as a package's channel, stay usable in other tests.
func (d *Driver) serve(s *session) {
	defer close(s.finished)
	requests := <-s.requests
	in := newInstance(d.Host, d.NewGate, s)
	if d.RealClock {
		in.serve(requests)
		return
	}
	first := d.Host.makeFirst(d.NewGate)
	if isConnected(first.gate) {
		in.gap = "the gate holds a database or network connection, so its clock cannot be moved; " +
			"check it with fencetest.CheckStores, or state with fencetest.RealClock() that time decides nothing"
		in.serve(requests)
		return
	}
	in.atFirst = first.started
	d.Host.prepare(first.gate)
	known := bubble.Run(cmp.Or(d.Test, new(testing.T)), func(b *bubble.Bubble) {
		in.enter(b)
		in.serve(requests)
	})
	if !known {
		in.gap = unknownRuntime
		in.serve(requests)
	}
	if in.crowded && !first.cleansUp {
		defer recoverInto(new(live.Response))
		closeGate(first.gate)
	}
}

// A processor holds the process to one of them, or does not.
type processor struct {
	mu      sync.Mutex
	release func()
}

func (p *processor) narrow() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.release == nil {
		p.release = bubble.OneProcessor()
	}
}

func (p *processor) widen() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.release != nil {
		p.release()
		p.release = nil
	}
}
