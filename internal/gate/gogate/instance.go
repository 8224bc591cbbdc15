package gogate

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// An instance answers the requests of a session, with one gate after another.
type instance struct {
	*session
	host    *Host
	newGate func() gate.Gate
	gate    gate.Gate
	loan    loan
	// named is the reply to a reset, once the gate's methods have been looked at.
	named *live.Response
	// gap goes with every response from when it is found, since a search may start again or have another follow it.
	gap string
	// outside is the context of a read or a restart, which neither pauses nor waits.
	outside context.Context
	dumper  dumper

	// calls are the unfinished ones. Stalled has those that wait for time or a channel, the longest waiting first.
	calls, stalled []*Call
	// running is the call that is taking a step.
	running atomic.Pointer[Call]
	// cutOff calls are unwound only at the next reset, because a crash runs no deferred function.
	cutOff []*Call
	locks  map[*gate.Mutex]*Call
	idle   []*worker
	// places are those at which a call has waited.
	places map[string]bool

	// bubble is nil if the gate keeps the real clock. Sleep is the timer of the instance's own goroutine.
	bubble *bubble.Bubble
	sleep  bubble.Timer
	alarms []alarm
	// skippedTicks says that the longest jump has left some out since the reset. MadeUpFor has the statuses for which findCountedTicks has run.
	skippedTicks bool
	madeUpFor    map[string]bool
	crowd
}

func newInstance(host *Host, newGate func() gate.Gate, s *session) *instance {
	in := &instance{session: s, host: host, newGate: newGate, locks: map[*gate.Mutex]*Call{}, places: map[string]bool{}, madeUpFor: map[string]bool{}}
	in.outside = gate.WithScheduler(context.Background(), onlooker{in})
	in.dumper.locks = in.locks
	return in
}

func (in *instance) enter(b *bubble.Bubble) {
	in.bubble = b
	in.sleep = b.Enrol()
	in.others = in.goroutines()
	in.processor.narrow()
}

// serve answers these requests, and all that follow.
func (in *instance) serve(requests []live.Request) {
	for ; requests != nil; requests = <-in.requests {
		in.finished <- in.answerAll(requests)
	}
	defer in.processor.widen()
	defer recoverInto(new(live.Response))
	_ = in.discard() // No more gates are made.
	for _, w := range in.idle {
		close(w.turns)
	}
}

func (in *instance) answerAll(requests []live.Request) error {
	for i, request := range requests {
		response, err := in.answer(request)
		if err != nil {
			return err
		}
		response.Gap = in.gap
		in.responses[i] = response
		in.beats.Add(1)
		in.answered.Add(1)
		if response.Error != "" {
			break
		}
	}
	return nil
}

func (in *instance) answer(r live.Request) (response live.Response, err error) {
	defer recoverInto(&response)
	if in.bubble != nil {
		in.bubble.SkipNaps(in.sleep)
	}
	switch r.Op {
	case live.Read:
		response, err = read(in.outside, in.gate, r)
		return in.afterLook(response), err
	case live.Invariant, live.AtRest:
		return in.afterLook(hold(in.outside, in.gate, r.Op)), nil
	case live.Dump:
		state, err := in.dumpFields()
		return in.withWaits(state), err
	case live.Reset:
		return in.reset()
	}
	in.history = append(in.history, r)
	switch r.Op {
	case live.Restart:
		return in.restart(), nil
	case live.Advance:
		return in.advance(time.Duration(r.Millis) * time.Millisecond), nil
	case live.Background:
		if _, works := in.gate.(gate.Worker); !works {
			return live.Response{Unsupported: true}, nil
		}
	}
	return in.step(r)
}

// afterLook completes the response of a method that ran on the instance's own goroutine.
func (in *instance) afterLook(response live.Response) live.Response {
	if in.bubble == nil {
		return response
	}
	if in.notice() {
		in.settle()
	}
	in.noteAlarms(nil, false)
	response.Clock = true
	return response
}

func (in *instance) reset() (live.Response, error) {
	in.gap = cmp.Or(in.gap, in.findCountedTicks())
	in.history = append(in.history[:0], live.Request{Op: live.Reset})
	if err := in.discard(); err != nil {
		return live.Response{}, err
	}
	if in.bubble == nil {
		in.gate = in.newGate()
	} else {
		in.loan.take(in.host, func() { in.gate = in.newGate() })
	}
	if in.named == nil {
		fewer := in.bubble != nil && in.goroutines() < in.atFirst
		named, err := inspect(in.gate)
		if err != nil {
			return named, err
		}
		if in.bubble != nil {
			named.Can |= live.CanClock
			if fewer || hasInitGoroutine(in.gate) {
				in.gap = outsiderGap
			} else if holdsRealTimer(in.gate) {
				in.gap = sharedTimerGap
			}
		}
		in.named = &named
	}
	return in.afterLook(*in.named), nil
}

func (in *instance) discard() error {
	in.cut()
	in.unwind()
	if in.bubble == nil {
		return nil
	}
	return in.dismiss()
}

func (in *instance) restart() live.Response {
	in.cut()
	if len(in.alarms) > 0 {
		in.stopAlarmsOfCalls()
	}
	restarter, can := in.gate.(gate.Restarter)
	if !can {
		return live.Response{Unsupported: true}
	}
	err := restarter.Restart(in.outside)
	if errors.Is(err, errors.ErrUnsupported) {
		return live.Response{Unsupported: true}
	}
	// A gate that reloads in the background would seem to be ready at once.
	if in.bubble != nil && in.notice() && in.changesWhileSettling(live.Request{}) {
		in.gap = leavesWork(live.Restart)
	}
	return in.afterLook(ended(live.Response{}, err))
}

func (in *instance) dumpFields() (string, error) {
	dumper, custom := in.gate.(gate.Dumper)
	if !custom {
		return in.dumper.dump(reflect.ValueOf(in.gate))
	}
	state, err := in.dumper.dump(reflect.ValueOf(dumper.Dump()))
	if len(in.alarms) > 0 { // The gate's own locks tell the race detector that its timers come after this.
		_, _ = in.dumper.dump(reflect.ValueOf(in.gate))
	}
	return state, err
}
