package gate

import (
	"context"
	"sync"
	"sync/atomic"
)

// Pause marks a place where another request can get in, such as between a read and a write.
// Pass it the call's context. Outside a check it does nothing.
func Pause(ctx context.Context) {
	if s := scheduler(ctx); s != nil {
		s.Pause()
	}
}

// A Mutex is a sync.Mutex that may be held across a Pause: in a check, a call that waits for it is
// blocked and lets others run. Read goes past it.
type Mutex struct{ real sync.Mutex }

// Lock takes the mutex for the call that ctx belongs to.
func (m *Mutex) Lock(ctx context.Context) {
	if s := scheduler(ctx); s != nil {
		s.Lock(m)
	} else {
		m.real.Lock()
	}
}

// Unlock releases the mutex.
func (m *Mutex) Unlock(ctx context.Context) {
	if s := scheduler(ctx); s != nil {
		s.Unlock(m)
	} else {
		m.real.Unlock()
	}
}

// A Scheduler decides which call runs. Only the checker needs this type.
type Scheduler interface {
	Pause()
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

func scheduler(ctx context.Context) (s Scheduler) {
	if checking.Load() {
		s, _ = ctx.Value(schedulerKey{}).(Scheduler)
	}
	return s
}
