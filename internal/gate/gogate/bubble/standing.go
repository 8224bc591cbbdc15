package bubble

import (
	"bytes"
	"regexp"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A Standing bubble is for goroutines that wait on sockets. Those never count as blocked, so the runtime neither
// moves the clock nor fires a timer. Any goroutine outside the bubble may do both, but only one at a time.
type Standing struct {
	runtime *runtimeBubble
	layout  layout
	// work and done belong to no bubble, so the goroutine that waits for work does not count as blocked either.
	work chan func()
	done chan struct{}
	// name is in the first line of each of its goroutines' traces.
	name *regexp.Regexp
}

// Stand starts a bubble. It returns nil if this version of Go has a runtime that the package does not know.
func Stand() *Standing {
	b := &Standing{work: make(chan func()), done: make(chan struct{})}
	go func() {
		defer close(b.done)
		defer func() { _ = recover() }() // That is how synctest complains of goroutines that are left.
		synctest.Test(new(testing.T), b.keep)
	}()
	if _, known := <-b.done; !known {
		return nil
	}
	return b
}

func (b *Standing) keep(*testing.T) {
	b.runtime = locate()
	if b.runtime == nil || !b.layout.find(b.runtime) {
		return
	}
	tested.CompareAndSwap(nil, new(b.layout))
	b.runtime.reserve()
	b.name = regexp.MustCompile(string(regexp.MustCompile(`bubble \d+`).Find(TraceHeader())) + `\b`)
	b.done <- struct{}{}
	for work := range b.work {
		work()
		b.done <- struct{}{}
	}
	b.runtime.set(1) // The runtime takes over now, and an overdue timer would be fatal to it.
}

// Enter is called before the bubble's goroutines are set going. A pool must not hand them the timers of another bubble.
func (b *Standing) Enter() {
	if entered.Swap(b) != b {
		EmptyPools()
	}
}

var entered atomic.Pointer[Standing]

// Do calls a function in the bubble. It must not block.
func (b *Standing) Do(work func()) {
	b.work <- work
	<-b.done
}

// Close leaves behind the goroutines that have not ended.
func (b *Standing) Close() { close(b.work) }

// Set puts the clock on or back. No timer fires by that.
func (b *Standing) Set(now time.Time) { b.runtime.set(now.UnixNano()) }

// Busy counts the goroutines that run, or wait for a socket, a mutex or a channel from outside. All that
// the others have done happens before it returns.
func (b *Standing) Busy() int {
	_, running := b.runtime.census()
	b.runtime.acquire()
	return running - 1
}

// IsBusy says whether a trace is that of such a goroutine, or of the one that waits for work.
func (b *Standing) IsBusy(trace []byte) bool {
	header, _, _ := bytes.Cut(trace, []byte("\n"))
	return b.name.Match(header) && !bytes.Contains(header, []byte("(durable)"))
}

// Goroutines counts those that have not ended, with a few of the bubble's own.
func (b *Standing) Goroutines() int {
	all, _ := b.runtime.census()
	return all
}

// Timers lists those that are pending. It may miss one while a goroutine is setting another.
func (b *Standing) Timers() (timers []Timer) {
	for _, t := range b.runtime.pending() {
		timers = append(timers, Timer{t})
	}
	return timers
}

// Fire has a timer run out now.
func (b *Standing) Fire(t Timer) {
	b.Enter()
	b.Do(func() {
		if b.layout.disarm(t.runtime) {
			t.runtime.run()
		}
	})
}

// Stop ends a timer, so that whoever waits for it alone does so for ever.
func (b *Standing) Stop(t Timer) { b.Do(func() { b.layout.stop(t.runtime) }) }

// TraceHeader returns the first line of the caller's trace, such as "goroutine 7 [running]:".
func TraceHeader() []byte {
	trace := make([]byte, 80)
	header, _, _ := bytes.Cut(trace[:runtime.Stack(trace, false)], []byte("\n"))
	return header
}
