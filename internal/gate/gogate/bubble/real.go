package bubble

import (
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"
	"unsafe"
)

// An Origin is the function that an AfterFunc runs, or else that with which the goroutine began that waits for a timer.
type Origin uintptr

// Name is the function's, with the path of its package.
func (o Origin) Name() string { return runtime.FuncForPC(uintptr(o)).Name() }

// Place tells functions apart better than their names do, since a closure gets a new name wherever it is inlined.
func (o Origin) Place() string {
	file, line := runtime.FuncForPC(uintptr(o)).FileLine(uintptr(o))
	if strings.HasPrefix(file, "<") { // The compiler has made it, as for a method value.
		return o.Name()
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Origin is 0 if nobody waits for the timer.
func (t Timer) Origin() Origin { return Origin(tested.Load().origin(t.runtime)) }

// A RealTimer is a pending one that belongs to no bubble.
type RealTimer struct {
	Origin
	// Starter is the number of the goroutine that started the one that waits for it. An AfterFunc has 0.
	Starter uint64
	// Stuck says that it was last set from inside a bubble, and so never fires.
	Stuck bool
}

// Known says whether this version of Go has a runtime that the package knows. It must first be called outside any bubble.
var Known = sync.OnceValue(func() bool {
	b := Stand()
	if b != nil {
		b.Close()
	}
	return b != nil
})

// RealTimers lists those that package time has set in the whole process. Known must be true.
//
//go:nocheckptr
//go:norace
func RealTimers() (timers []RealTimer) {
	const bubbleTime, forever = 1e18, 4e18 // The real clock of timers starts near 0.
	probe := time.AfterFunc(time.Hour, func() {})
	defer probe.Stop()
	alone(func() {
		// The one processor has all timers, in a list that is laid out as a bubble's is.
		for _, t := range timerOf(probe).bubble.pending() {
			switch Origin(reflect.ValueOf(t.function).Pointer()).Name() {
			case "time.goFunc":
				timers = append(timers, RealTimer{Origin: Timer{t}.Origin(), Stuck: bubbleTime < t.when && t.when < forever})
			case "time.sendTime", "runtime.goroutineReady":
				if g := t.waiter(); g != nil {
					timers = append(timers, RealTimer{Origin: Timer{t}.Origin(), Starter: tested.Load().starter(g)})
				}
			}
		}
	})
	return timers
}

// IsReal says that a time.Timer or a time.Ticker was made outside any bubble.
//
//go:nocheckptr
//go:norace
func IsReal(timer unsafe.Pointer) bool {
	public := (*struct {
		_    <-chan time.Time
		made bool
	})(timer)
	return public.made && !timerOf((*time.Timer)(timer)).isFake
}

// Lineage returns the numbers of the calling goroutine and of the one that started it.
func Lineage() (own, starter uint64) {
	trace := string(debug.Stack())
	_, _ = fmt.Sscanf(trace, "goroutine %d", &own) // Either stays 0 if it is not there.
	_, _ = fmt.Sscanf(trace[strings.LastIndex(trace, " in goroutine ")+1:], "in goroutine %d", &starter)
	return own, starter
}
