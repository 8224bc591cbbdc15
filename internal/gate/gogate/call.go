package gogate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// A Call is an unfinished call of a gate's method. Once it has ended, its coroutine serves another.
type Call struct {
	in      *instance
	ctx     context.Context
	request live.Request
	next    func() (live.Response, bool)
	stop    func()
	yield   func(live.Response) bool
	// unwinding says that the call was cut off, and must now come to an end.
	unwinding bool
	// locked counts the locks taken, so that a call that gets one and waits for the next has moved.
	locked int
	// choice is what the last resume has chosen.
	choice int
}

// unwound is the panic that ends a call that was cut off.
type unwound struct{}

func (in *instance) step(r live.Request) (live.Response, error) {
	if r.Op != live.Resume {
		in.calls = append(in.calls, in.newCall(r))
	}
	i := slices.IndexFunc(in.calls, func(c *Call) bool { return c.request.Call == r.Call })
	if i < 0 { // it ended sooner than last time, which the response before this one has shown
		return live.Response{Error: "the call has ended already"}, nil
	}
	c := in.calls[i]
	c.choice = r.Choice
	in.running = c
	response, _ := c.next()
	in.running = nil
	ended := !response.Paused && !response.Blocked
	if ended {
		in.calls = slices.Delete(in.calls, i, i+1)
		in.idle = append(in.idle, c)
		in.abandonLocks(c)
	}
	// At the first pause in each place, find a held sync.Mutex before a read hangs on it.
	if response.Paused && response.State == "" && !in.places[response.Did] {
		in.places[response.Did] = true
		if _, err := in.dumper.dump(reflect.ValueOf(in.gate)); errors.Is(err, errHeldLock) {
			return response, err
		}
	}
	return response, nil
}

// abandonLocks keeps locked what a call forgot to unlock, without tying it to the call's successor.
func (in *instance) abandonLocks(c *Call) {
	for mutex, holder := range in.locks {
		if holder == c {
			in.locks[mutex] = &Call{}
		}
	}
}

func (in *instance) newCall(r live.Request) (c *Call) {
	if n := len(in.idle); n > 0 {
		c = in.idle[n-1]
		in.idle = in.idle[:n-1]
	} else {
		c = &Call{in: in}
		c.ctx = gate.WithScheduler(context.Background(), c)
		c.next, c.stop = iter.Pull(func(yield func(live.Response) bool) {
			c.yield = yield
			gate.RunCall(func() {
				for yield(invoke(c.ctx, in.gate, c.request)) {
				}
			})
		})
	}
	c.request = r
	c.unwinding = false
	c.locked = 0
	return c
}

// invoke runs the method that a request names.
func invoke(ctx context.Context, g gate.Gate, r live.Request) (response live.Response) {
	defer recoverInto(&response)
	id := gate.ID{Attempt: r.Attempt, Generation: r.Generation}
	switch r.Op {
	case live.Open:
		return ended(response, g.Open(ctx, id, r.Hash))
	case live.Label:
		result, err := g.Label(ctx, id, r.Hash, r.Label)
		return ended(live.Response{Result: string(result)}, err)
	case live.Seal:
		auths, err := g.Seal(ctx, id)
		if errors.Is(err, gate.ErrDeclined) {
			return live.Response{Declined: true}
		}
		return ended(live.Response{Auths: live.Count{N: auths, Given: true}}, err)
	case live.Act:
		return ended(response, g.(gate.Actor).Actions()[r.Name](ctx, id))
	}
	return ended(response, g.(gate.Worker).Background(ctx))
}

// cut ends the running calls as a crash does, and with them their locks.
func (in *instance) cut() {
	in.cutOff = append(in.cutOff, in.calls...)
	in.calls = in.calls[:0]
	clear(in.locks)
}

func (in *instance) unwind() {
	for _, c := range in.cutOff {
		c.unwinding = true
		c.next()
	}
	in.idle = append(in.idle, in.cutOff...)
	in.cutOff = in.cutOff[:0]
}

// Wait lets other calls run until this one is resumed, and is false if it was cut off meanwhile.
// The response's State is what the call has learned since it last waited, other than from the dump.
func (c *Call) Wait(response live.Response) bool {
	return !c.unwinding && c.yield(response) && !c.unwinding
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
	if c.in.locks[m] == nil && !c.unwinding {
		c.waitOrUnwind(live.Response{Paused: true, Did: at.pauses})
	}
	for c.in.locks[m] != nil {
		c.waitOrUnwind(live.Response{Blocked: true, Did: at.blocks, State: strconv.Itoa(c.locked)})
	}
	if !c.unwinding {
		c.in.locks[m] = c
		c.locked++
	}
}

func (c *Call) waitOrUnwind(response live.Response) {
	c.in.mustRun(c)
	if !c.Wait(response) {
		panic(unwound{})
	}
}

// mustRun catches a call that uses the context that it kept from another call, a read or a restart.
func (in *instance) mustRun(owner *Call) {
	if in.running != nil && in.running != owner {
		panic(gate.ErrWrongContext)
	}
}

// Unlock implements gate.Scheduler.
func (c *Call) Unlock(m *gate.Mutex) {
	if c.in.locks[m] == nil && !c.unwinding {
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
