// Package gogate drives a gate that is written in Go. Each call is a coroutine, so only one runs at a time.
package gogate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// NewDriver returns the driver of the gates that newGate makes. A gate is given up when
// a request takes longer than patience.
func NewDriver(newGate func() gate.Gate, patience time.Duration) live.Driver {
	return &driver{newGate: newGate, patience: patience}
}

type driver struct {
	newGate  func() gate.Gate
	patience time.Duration
	*instance
}

// An instance runs the user's code on a goroutine of its own, which can be left behind if it hangs.
type instance struct {
	newGate func() gate.Gate
	gate    gate.Gate
	// outside is the context of a read or a restart, which neither pauses nor waits.
	outside context.Context
	calls   []*Call
	// running is the call that is taking a step.
	running *Call
	// inspected says that the gate's methods have been looked at, and named is what that found.
	inspected bool
	named     live.Response
	// cutOff calls are unwound only at the next reset, because a crash runs no deferred function.
	cutOff []*Call
	locks  map[*gate.Mutex]*Call
	idle   []*Call
	places map[string]bool
	dumper dumper

	requests chan []live.Request
	finished chan error
	// responses has room for all of a batch, and answered says how many are there.
	responses []live.Response
	answered  atomic.Int64
	timer     *time.Timer
}

func (d *driver) Exchange(requests []live.Request, _ bool) ([]live.Response, error) {
	if d.instance == nil {
		d.instance = &instance{
			newGate: d.newGate, locks: map[*gate.Mutex]*Call{}, places: map[string]bool{},
			requests: make(chan []live.Request), finished: make(chan error, 1), timer: time.NewTimer(d.patience),
		}
		d.outside = gate.WithScheduler(context.Background(), onlooker{d.instance})
		d.dumper.locks = d.locks
		go d.serve()
	}
	if len(d.responses) < len(requests) {
		d.responses = make([]live.Response, 2*len(requests))
	}
	d.answered.Store(0)
	d.requests <- requests
	for seen := int64(0); ; seen = d.answered.Load() {
		d.timer.Reset(d.patience)
		select {
		case err := <-d.finished:
			return d.responses[:d.answered.Load()], err
		case <-d.timer.C:
		}
		if d.answered.Load() == seen {
			hung := d.instance
			d.instance = nil
			close(hung.requests)
			return append(hung.responses[:seen:seen], live.Response{Hung: true, Error: fmt.Sprintf(
				"it hung for %v (a lock that is held across a Pause must be a gate.Mutex)", d.patience)}), nil
		}
	}
}

func (d *driver) Close() {
	if d.instance != nil {
		d.requests <- nil
		<-d.finished //nolint:errcheck // an empty batch has no error
		close(d.requests)
		d.instance = nil
	}
}

func (in *instance) serve() {
	for requests := range in.requests {
		if requests == nil {
			in.cut()
			in.unwind()
			for _, call := range in.idle {
				call.stop()
			}
		}
		in.finished <- in.answerAll(requests)
	}
}

func (in *instance) answerAll(requests []live.Request) error {
	for i, request := range requests {
		response, err := in.answer(request)
		if err != nil {
			return err
		}
		in.responses[i] = response
		in.answered.Add(1)
		if response.Error != "" {
			break
		}
	}
	return nil
}

func (in *instance) answer(r live.Request) (response live.Response, err error) {
	defer recoverInto(&response)
	switch r.Op {
	case live.Reset:
		in.cut()
		in.unwind()
		in.dumper.past = past{}
		in.gate = in.newGate()
		if !in.inspected {
			in.named, err = inspect(in.gate)
			in.named.Can |= live.CanClock | live.CanAge
			in.inspected = err == nil
		}
		return in.named, err
	case live.Restart:
		in.cut()
		restarter, ok := in.gate.(gate.Restarter)
		if !ok {
			return live.Response{Unsupported: true}, nil
		}
		err = restarter.Restart(in.outside)
		if errors.Is(err, errors.ErrUnsupported) {
			return live.Response{Unsupported: true}, nil
		}
		return ended(response, err), nil
	case live.Advance:
		span := live.Aging(time.Duration(r.Millis) * time.Millisecond)
		in.dumper.past.age(in.gate, span)
		in.dumper.past = past{in.dumper.past.total + span, time.Now()}
		return response, nil
	case live.Read:
		return read(in.outside, in.gate, r)
	case live.Invariant, live.AtRest:
		return hold(in.outside, in.gate, r.Op), nil
	case live.Dump:
		return in.dump()
	case live.Background:
		if _, ok := in.gate.(gate.Worker); !ok {
			return live.Response{Unsupported: true}, nil
		}
	}
	return in.step(r)
}

func read(ctx context.Context, g gate.Gate, r live.Request) (live.Response, error) {
	record, err := g.Read(ctx, gate.ID{Attempt: r.Attempt, Generation: r.Generation})
	if err != nil {
		return live.Response{Error: "it returned an error: " + err.Error()}, nil
	}
	response := live.Response{
		Status: string(record.Status), Auths: live.Count{N: record.Auths, Given: true},
		Compensations: live.Count{N: record.Compensations, Given: record.Compensations != 0},
	}
	if record.Status == "" {
		response.Status = string(gate.Absent)
	}
	if record.Outcome != nil {
		outcome, err := json.Marshal(record.Outcome)
		if err != nil {
			return response, fmt.Errorf("the record's Outcome is not JSON: %w", err)
		}
		if string(outcome) != "null" {
			response.Outcome = string(outcome)
		}
	}
	return response, nil
}

// hold runs the gate's Invariant or its AtRest. Either may also fail by a panic.
func hold(ctx context.Context, g gate.Gate, op live.Op) (response live.Response) {
	defer func() { response = live.Response{Broken: response.Error} }()
	defer recoverInto(&response)
	var err error
	if op == live.Invariant {
		err = g.(gate.Keeper).Invariant(ctx)
	} else {
		err = g.(gate.Finisher).AtRest(ctx)
	}
	if err != nil {
		response.Error = "it returned an error: " + err.Error()
	}
	return response
}

func (in *instance) dump() (live.Response, error) {
	var value any = in.gate
	dumper, custom := in.gate.(gate.Dumper)
	if custom {
		value = dumper.Dump()
	}
	state, err := in.dumper.dump(reflect.ValueOf(value))
	if err == nil && (custom || in.dumper.skipped) {
		state = in.dumper.past.age(in.gate, 0).addTo(state)
	}
	return live.Response{State: state}, err
}

// ended adds to a response what a method's error means.
func ended(response live.Response, err error) live.Response {
	if err == nil {
		return response
	}
	var sql interface{ SQLState() string }
	const serializationFailure, deadlock = "40001", "40P01"
	if errors.Is(err, gate.ErrFailed) || errors.As(err, &sql) && (sql.SQLState() == serializationFailure || sql.SQLState() == deadlock) {
		return live.Response{Failed: true, Did: "fails, and is sent again: " + err.Error()}
	}
	return live.Response{Error: "it returned an error: " + err.Error()}
}

func recoverInto(response *live.Response) {
	if cause := recover(); cause != nil && cause != (unwound{}) {
		*response = live.Response{Error: fmt.Sprintf("it panicked at %s: %v", userPlace(), cause)}
	}
}
