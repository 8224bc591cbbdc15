package gate

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
)

// Pause marks a place where another request can get in, such as between a read and a write.
// Pass it the call's context. Outside a check it does nothing. In a check, any other context
// is a fault, because the mark would be lost.
func Pause(ctx context.Context) {
	if s := scheduler(ctx); s != nil {
		s.Pause()
	}
}

// Choose leaves a choice to the check, which tries each of 0 to n-1. It is no pause. Pass it the
// call's context. Outside a check it returns 0.
func Choose(ctx context.Context, n int) int {
	if n < 1 {
		panic("gate.Choose needs an n of 1 or more")
	}
	if s := scheduler(ctx); s != nil {
		return s.Choose(n)
	}
	return 0
}

// A Mutex is a sync.Mutex that may be held across a Pause. In a check, taking it is a pause, and a
// call that waits for it is blocked and lets others run. Read goes past it.
type Mutex struct{ real sync.Mutex }

// Lock takes the mutex for the call that ctx belongs to.
func (m *Mutex) Lock(ctx context.Context) {
	if s := scheduler(ctx); s != nil {
		s.Lock(m)
		m.touch()
	} else {
		m.real.Lock()
	}
}

// Unlock releases the mutex.
func (m *Mutex) Unlock(ctx context.Context) {
	if s := scheduler(ctx); s != nil {
		m.touch()
		s.Unlock(m)
	} else {
		m.real.Unlock()
	}
}

// touch shows the race detector the order between a checked call and a timer, which takes the real lock.
func (m *Mutex) touch() {
	if m.real.TryLock() {
		m.real.Unlock()
	}
}

// A Scheduler decides which call runs. Only the checker needs this type.
type Scheduler interface {
	Pause()
	Choose(n int) int
	Lock(*Mutex)
	Unlock(*Mutex)
}

type schedulerKey struct{}

// checking spares production the search through a context.
var checking atomic.Bool

// WithScheduler returns the context of a call that the checker runs.
func WithScheduler(ctx context.Context, s Scheduler) context.Context {
	if !checking.Load() {
		checking.Store(true)
	}
	return context.WithValue(ctx, schedulerKey{}, s)
}

// ErrWrongContext is what a checked call panics with if it pauses or locks on a context other than its own.
var ErrWrongContext = errors.New("gate.Pause, gate.Choose and gate.Mutex need the context of the running call, or one made from it")

// RunCall runs a call for the checker, which alone needs this function. Its frame on the stack tells
// a checked call that has lost its context from ordinary use of the gate in the same test binary.
//
//go:noinline
func RunCall(call func()) { call() }

func scheduler(ctx context.Context) Scheduler {
	if !checking.Load() {
		return nil
	}
	s, found := ctx.Value(schedulerKey{}).(Scheduler)
	if !found && inCheckedCall() {
		panic(ErrWrongContext)
	}
	return s
}

func inCheckedCall() bool {
	runCall := reflect.ValueOf(RunCall).Pointer()
	var callers [64]uintptr
	for skip := 0; ; skip += len(callers) {
		n := runtime.Callers(skip, callers[:])
		for _, pc := range callers[:n] {
			if runtime.FuncForPC(pc-1).Entry() == runCall {
				return true
			}
		}
		if n < len(callers) {
			return false
		}
	}
}
