package gogate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// A Call is one call of a gate's method.
type Call struct {
	in      *instance
	worker  *worker
	request live.Request
	// said is how its last step ended.
	said live.Response
	// stalled says that it is blocked where no gate.Pause is: in a sleep, or on a channel. Polls says that it
	// has slept again and again.
	stalled, polls, ended bool
	// unwinding says that the call was cut off, and must now come to an end.
	unwinding atomic.Bool
	// locked counts the locks taken, so that a call that gets one and waits for the next has moved.
	locked int
	// choice is what the last resume has chosen.
	choice int
}

// A worker is a goroutine that runs one call after another.
type worker struct {
	// turns brings the call whose turn it is, and replies how that ended.
	turns   chan *Call
	replies chan live.Response
	sleep   bubble.Timer
}

// unwound is the panic that ends a call that was cut off.
type unwound struct{}

func (in *instance) step(r live.Request) (live.Response, error) {
	if r.Op != live.Resume {
		in.calls = append(in.calls, &Call{in: in, worker: in.hire(), request: r})
	}
	i := slices.IndexFunc(in.calls, func(c *Call) bool { return c.request.Call == r.Call })
	if i < 0 { // it ended sooner than last time, which the response before this one has shown
		return live.Response{Error: "the call has ended already"}, nil
	}
	c := in.calls[i]
	c.choice = r.Choice
	if in.bubble == nil {
		response := in.run(c)
		return response, in.findHeldLock(c)
	}
	before, said := in.goroutines(), c.said
	response := in.run(c)
	// Nothing shows a look at the clock, so any step may have had one, unless it only found that it must still wait.
	response.Clock = !response.Blocked || response != said || c.polls
	err := in.afterStep(c, before)
	return response, cmp.Or(err, in.findHeldLock(c))
}

// findHeldLock looks for a sync.Mutex that a call holds while it waits, before a read hangs on it. Once for each pause is enough.
func (in *instance) findHeldLock(c *Call) error {
	if c.ended || !c.stalled && in.places[c.said.Did] {
		return nil
	}
	in.places[c.said.Did] = true
	if _, err := in.dumper.dump(reflect.ValueOf(in.gate)); errors.Is(err, errHeldLock) {
		return err
	}
	return nil
}

// run lets a call go on until it pauses, ends or stalls.
func (in *instance) run(c *Call) live.Response {
	in.running.Store(c)
	defer in.running.Store(nil)
	switch {
	case !c.stalled:
		c.worker.turns <- c
	case !c.woken() && !in.wake(c):
		return c.said
	}
	var stalls <-chan struct{}
	if in.bubble != nil {
		stalls = in.bubble.Stalls()
		in.bubble.SkipNaps(c.worker.sleep)
		defer in.bubble.SkipNaps(in.sleep)
	}
	select {
	case c.said = <-c.worker.replies:
		c.setStalled(false)
		c.ended = !c.said.Paused && !c.said.Blocked
	case <-stalls:
		c.said = live.Response{Blocked: true, Did: "waits for time or a channel"}
		c.setStalled(true)
		c.polls = in.bubble.Polls()
	}
	if c.ended {
		in.idle = append(in.idle, c.worker)
		in.calls = slices.DeleteFunc(in.calls, func(other *Call) bool { return other == c })
	}
	return c.said
}

func (c *Call) setStalled(stalled bool) {
	switch {
	case stalled == c.stalled:
		return
	case stalled:
		c.in.stalled = append(c.in.stalled, c)
	default:
		c.in.stalled = slices.DeleteFunc(c.in.stalled, func(other *Call) bool { return other == c })
	}
	c.stalled = stalled
	c.polls = false
}

// woken says that a stalled call has gone on by itself, as far as its next pause or its end.
func (c *Call) woken() bool { return len(c.worker.replies) > 0 }

func (in *instance) hire() *worker {
	if n := len(in.idle); n > 0 {
		w := in.idle[n-1]
		in.idle = in.idle[:n-1]
		return w
	}
	w := &worker{turns: make(chan *Call), replies: make(chan live.Response, 1)}
	in.others++
	go gate.RunCall(func() {
		if in.bubble != nil {
			w.sleep = in.bubble.Enrol()
		}
		w.replies <- live.Response{}
		for c := range w.turns {
			w.replies <- invoke(gate.WithScheduler(context.Background(), c), in.gate, c.request, ended)
		}
	})
	<-w.replies
	return w
}

// cut ends the running calls as a crash does, and with them their locks.
func (in *instance) cut() {
	in.cutOff = append(in.cutOff, in.calls...)
	in.calls = in.calls[:0]
	in.stalled = in.stalled[:0]
	clear(in.locks)
}

// unwind frees the workers of the calls that were cut off, but for those that are stalled.
func (in *instance) unwind() {
	for _, c := range in.cutOff { // One may wake another, so all are told first.
		c.unwinding.Store(true)
	}
	in.cutOff = slices.DeleteFunc(in.cutOff, func(c *Call) bool {
		for !c.ended && (!c.stalled || c.woken()) {
			in.run(c)
		}
		return c.ended
	})
	in.stalled = in.stalled[:0]
}

// Pause implements gate.Scheduler.
func (c *Call) Pause() {
	c.waitOrUnwind(live.Response{Paused: true, Did: pausePlace().pauses})
}

// Choose implements gate.Scheduler.
func (c *Call) Choose(n int) int {
	c.waitOrUnwind(live.Response{Paused: true, Choices: n, Did: pausePlace().chooses})
	return c.choice
}

// Lock implements gate.Scheduler. Another call can get in before a lock is taken, so that is a
// pause. Where the lock is held, being blocked serves as the pause.
func (c *Call) Lock(m *gate.Mutex) {
	at := pausePlace()
	if !c.hasTurn() || c.unwinding.Load() {
		return
	}
	if c.in.locks[m] == nil || c.stalled {
		c.waitOrUnwind(live.Response{Paused: true, Did: at.pauses})
	}
	for c.in.locks[m] != nil {
		c.waitOrUnwind(live.Response{Blocked: true, Did: at.blocks, State: strconv.Itoa(c.locked)})
	}
	c.in.locks[m] = c
	c.locked++
}

// waitOrUnwind lets other calls run until this one is resumed.
func (c *Call) waitOrUnwind(response live.Response) {
	if !c.hasTurn() {
		return
	}
	if !c.unwinding.Load() {
		c.worker.replies <- response
		<-c.worker.turns
	}
	if c.unwinding.Load() {
		panic(unwound{})
	}
}

// hasTurn is false for a timer or a goroutine that uses the call's context between its steps.
func (c *Call) hasTurn() bool {
	if c.in.running.Load() == c || c.stalled {
		return true
	}
	c.in.mustRun(c)
	return false
}

// mustRun catches a call that uses the context that it kept from another call, a read or a restart.
func (in *instance) mustRun(owner *Call) {
	if running := in.running.Load(); running != nil && running != owner {
		panic(gate.ErrWrongContext)
	}
}

// Unlock implements gate.Scheduler.
func (c *Call) Unlock(m *gate.Mutex) {
	if !c.hasTurn() || c.unwinding.Load() {
		return
	}
	if c.in.locks[m] == nil {
		panic("unlock of an unlocked gate.Mutex")
	}
	delete(c.in.locks, m)
}

var errChoiceOutside = errors.New("gate.Choose works only in Open, Label, Seal, Background and actions")

// An onlooker schedules a read or a restart.
type onlooker struct{ in *instance }

func (o onlooker) Pause()           { o.in.mustRun(nil) }
func (onlooker) Choose(int) int     { panic(errChoiceOutside) }
func (o onlooker) Lock(*gate.Mutex) { o.in.mustRun(nil) }
func (onlooker) Unlock(*gate.Mutex) {}

type place struct{ pauses, blocks, chooses string }

var places sync.Map // by program counter

// pausePlace words the line that called gate.Pause or Mutex.Lock.
func pausePlace() *place {
	var pc [1]uintptr
	runtime.Callers(4, pc[:])
	known, ok := places.Load(pc[0])
	if !ok {
		frame, _ := runtime.CallersFrames([]uintptr{pc[0]}).Next()
		at := fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		known, _ = places.LoadOrStore(pc[0], &place{"pauses at " + at, "is blocked at " + at, "chooses at " + at})
	}
	return known.(*place)
}

// userPlace is the line at which the panic that is being recovered began.
func userPlace() string {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	for {
		frame, more := frames.Next()
		if !more || !isPlumbing(frame.Function) {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
}

// isPlumbing says whether a function belongs to the runtime or to the checker, and not to the user.
func isPlumbing(function string) bool {
	prefixes := []string{"runtime.", "internal/", reflect.TypeFor[gate.Mutex]().PkgPath() + ".", reflect.TypeFor[Call]().PkgPath() + "."}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}
