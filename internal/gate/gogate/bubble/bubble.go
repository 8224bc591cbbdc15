// Package bubble runs goroutines on a clock that only moves when it is told to. It is a testing/synctest
// bubble whose timers can be listed, and fired one at a time in any order.
package bubble

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Epoch is the time at which the clock starts. The Python and Node helpers use the same. Ten years on,
// its seconds still fit 32 bits.
var Epoch = time.Unix(1_830_000_000, 0)

const (
	// Nap is the longest sleep that takes no time.
	Nap = time.Second
	// MaxNaps is how many of those in a row make a goroutine one that polls.
	MaxNaps = 50
	// enrolment is the length of the sleep by which a goroutine shows its timer.
	enrolment = 1<<60 + 1
)

// A Bubble is driven by the function that Run is given. No other goroutine may call its methods, but for Enrol.
type Bubble struct {
	runtime *runtimeBubble
	stalls  chan struct{}
	// outside belongs to no bubble, so the clock does not run on while a goroutine waits for it.
	outside chan struct{}
	// stirred says that a timer has been fired, so the runtime may still be at work on the list of them.
	stirred, ended atomic.Bool
	// napper is the goroutine whose naps take no time, and naps counts them.
	napper atomic.Pointer[runtimeTimer]
	naps   atomic.Int32
}

// Run calls drive in a new bubble, and leaves behind the goroutines that are then still blocked. If this
// version of Go has a runtime that the package does not know, it returns false at once.
func Run(t *testing.T, drive func(*Bubble)) (known bool) {
	if !Known() {
		return false
	}
	b := &Bubble{outside: make(chan struct{})}
	defer func() { _ = recover() }() // That is how synctest complains of goroutines that are left.
	synctest.Test(t, func(*testing.T) {
		b.runtime = locate()
		known = b.runtime != nil
		if !known {
			return
		}
		b.stalls = make(chan struct{})
		b.Rewind()
		go b.watch()
		defer b.ended.Store(true)
		drive(b)
	})
	return known
}

// watch wakes whenever all other goroutines are blocked, which keeps synctest from moving the clock.
func (b *Bubble) watch() {
	for synctest.Wait(); !b.ended.Load(); synctest.Wait() {
		if b.endNap() {
			continue
		}
		b.stirred.Store(false)
		select {
		case b.stalls <- struct{}{}:
		default: // The driver itself is blocked for good. Only real time can tell of that.
			<-b.outside
		}
	}
}

func (b *Bubble) endNap() bool {
	now := time.Now().UnixNano()
	for _, t := range b.runtime.pending() {
		left := time.Duration(t.deadline() - now)
		if left == enrolment {
			b.napper.Store(t)
		}
		if left == enrolment || left <= Nap && (Timer{t}).IsSleepOf(Timer{b.napper.Load()}) && b.naps.Add(1) <= MaxNaps {
			b.stirred.Store(true)
			b.set(Timer{t}, now)
			return true
		}
	}
	return false
}

// Stalls delivers whenever every goroutine is blocked, the receiver included.
func (b *Bubble) Stalls() <-chan struct{} { return b.stalls }

// Enrol returns the timer on which the calling goroutine sleeps. The driver must be waiting meanwhile.
func (b *Bubble) Enrol() Timer {
	time.Sleep(enrolment)
	return Timer{b.napper.Load()}
}

// SkipNaps has the short sleeps on an enrolled timer take no time, in place of those on any other.
func (b *Bubble) SkipNaps(t Timer) {
	b.napper.Store(t.runtime)
	b.naps.Store(0)
}

// Polls says that the naps were so many that the last was not skipped.
func (b *Bubble) Polls() bool { return b.naps.Load() > MaxNaps }

// Goroutines counts those that have not ended, and among them those that are not blocked.
func (b *Bubble) Goroutines() (all, running int) { return b.runtime.census() }

// The rest may only be called while all other goroutines are blocked. They wait for the runtime's own.

func (b *Bubble) awaitRuntime() {
	if b.stirred.Load() {
		<-b.stalls
	}
}

// A Timer is a sleep, an AfterFunc, or a timer or a ticker on whose channel a goroutine waits.
type Timer struct{ runtime *runtimeTimer }

// Deadline is when the timer fires, in Unix nanoseconds. For one that has been passed over, it is just after now.
func (t Timer) Deadline() int64 { return t.runtime.deadline() }

// RunsFunction says that the timer is an AfterFunc.
func (t Timer) RunsFunction() bool { return t.runtime.runsFunction() }

// Timers lists those that are pending, in no certain order.
func (b *Bubble) Timers() (timers []Timer) {
	b.awaitRuntime()
	for _, t := range b.runtime.pending() {
		timers = append(timers, Timer{t})
	}
	return timers
}

// MoveTo moves the clock on. It passes over the timers on the way, which wait for Fire.
func (b *Bubble) MoveTo(now int64) {
	b.awaitRuntime()
	b.runtime.reschedule(now, func(t *runtimeTimer) int64 { return max(t.deadline(), now+1) })
}

// Fire has a timer run out as soon as the driver waits.
func (b *Bubble) Fire(t Timer) {
	b.awaitRuntime()
	b.stirred.Store(true)
	b.set(t, time.Now().UnixNano())
}

// Stop ends a timer, so that whoever waits for it alone does so for ever.
func (b *Bubble) Stop(t Timer) {
	b.awaitRuntime()
	b.set(t, 0)
}

func (b *Bubble) set(t Timer, deadline int64) {
	b.runtime.reschedule(time.Now().UnixNano(), func(other *runtimeTimer) int64 {
		if other == t.runtime {
			return deadline
		}
		return other.deadline()
	})
}

// Rewind stops all timers, and puts the clock back to the Epoch.
func (b *Bubble) Rewind() {
	b.awaitRuntime()
	b.runtime.reschedule(Epoch.UnixNano(), func(*runtimeTimer) int64 { return 0 })
}
