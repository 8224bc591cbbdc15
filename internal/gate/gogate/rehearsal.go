package gogate

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// A service is searched on the real clock, because a bubble's timers cannot fire while any of its goroutines
// waits on a socket. One call at a time can run in a bubble, though, and that is enough for a rehearsal.

// maxNaps ends a call that waits for something which never comes.
const maxNaps = 1000

// A rehearsal runs a service's gate in a bubble.
type rehearsal struct {
	*service
	bubble   *bubble.Bubble
	requests chan live.Request
	now      time.Time
	// busy says that a request is being answered.
	busy atomic.Bool
	// active matches the trace of a goroutine of the bubble that is not blocked.
	active *regexp.Regexp
}

type rehearser struct{ *service }

// Rehearse implements store.Rehearser.
func (s rehearser) Rehearse(at time.Time) {
	r := &rehearsal{service: s.service, requests: make(chan live.Request, 1), now: at}
	s.rehearsal = r
	go func() {
		if !bubble.Run(new(testing.T), r.serve) {
			s.deliver(live.Response{Crashed: true, Error: "this version of fencesim cannot move the clock of " + runtime.Version()}, nil)
		}
	}()
}

func (r *rehearsal) send(request live.Request) {
	if !r.busy.Swap(true) {
		r.requests <- request
		return
	}
	// It is an advance, while the call waits for its store.
	for r.active.Match(allStacks()) {
		runtime.Gosched()
	}
	r.move(request)
	r.deliver(live.Response{}, nil)
}

func (r *rehearsal) move(advance live.Request) {
	r.now = r.now.Add(time.Duration(advance.Millis) * time.Millisecond)
	r.bubble.MoveTo(r.now.UnixNano())
}

func (r *rehearsal) serve(b *bubble.Bubble) {
	r.bubble = b
	_, name, _ := bytes.Cut(traceHeader(), []byte("running"))
	r.active = regexp.MustCompile(`\[(running|runnable|syscall)` + regexp.QuoteMeta(string(name)))
	<-b.Stalls()
	r.move(live.Request{})
	ours, _ := b.Goroutines()
	for request := range r.requests {
		var response live.Response
		if request.Op == live.Advance {
			r.runTimers(request)
		} else {
			response = r.finish(func() live.Response { return r.answer(request) })
		}
		r.busy.Store(false)
		r.deliver(response, nil)
	}
	if r.discard != nil {
		r.finish(func() live.Response {
			r.discard()
			return live.Response{}
		})
	}
	<-b.Stalls()
	if all, _ := b.Goroutines(); all > ours {
		bubble.StopFinalizers()
	}
}

func (r *rehearsal) runTimers(advance live.Request) {
	<-r.bubble.Stalls()
	r.move(advance)
	for _, timer := range r.bubble.Timers() {
		if timer.Deadline() != 0 && timer.Deadline() <= r.now.UnixNano()+1 {
			r.bubble.Fire(timer)
			<-r.bubble.Stalls()
		}
	}
}

// finish does some work, whose sleeps take no time.
func (r *rehearsal) finish(work func() live.Response) live.Response {
	done := make(chan live.Response, 1)
	go func() { done <- work() }()
	for range maxNaps {
		select {
		case response := <-done:
			return response
		case <-r.bubble.Stalls():
		}
		naps := slices.DeleteFunc(r.bubble.Timers(), bubble.Timer.RunsFunction)
		if len(naps) > 0 {
			r.bubble.Fire(slices.MinFunc(naps, func(a, b bubble.Timer) int { return cmp.Compare(a.Deadline(), b.Deadline()) }))
		}
	}
	return live.Response{Error: "it never ends"}
}

func (r *rehearsal) answer(request live.Request) (response live.Response) {
	_, works := r.gate.(gate.Worker)
	switch request.Op {
	case live.Reset, live.Read, live.Dump:
		response, _ = r.manage(request) // The search meets any such error again.
	case live.Background:
		if !works {
			break
		}
		fallthrough
	default:
		gate.RunCall(func() { response = invoke(gate.WithScheduler(context.Background(), soloist{}), r.gate, request) })
	}
	return response
}

// A soloist schedules a call that has no other beside it.
type soloist struct{ bystander }

func (soloist) Choose(int) int { return 0 }
