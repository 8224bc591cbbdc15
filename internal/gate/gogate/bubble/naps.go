package bubble

import (
	"context"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// A retry loop seldom calls time.Sleep. It waits for a timer's channel, or for that and the end of its context.
// Such a wait is a sleep too. One that also listens to any other channel is a timeout, which must take its time.

// runtimeWait is how a sudog begins in runtime/runtime2.go. A goroutine has one for each channel that it waits for.
type runtimeWait struct {
	goroutine *runtimeGoroutine
	_         [4]uintptr
	_         [3]uint64
	_         uintptr
	next      *runtimeWait
	_         uintptr
	channel   unsafe.Pointer
}

// IsSleepOf says that the goroutine with an enrolled timer sleeps on this one.
//
//go:norace
func (t Timer) IsSleepOf(enrolled Timer) bool {
	if t == enrolled || enrolled.runtime == nil || !t.runtime.isChan {
		return t == enrolled
	}
	return t.runtime.waiter() == enrolled.runtime.waiter() && tested.Load().onlySleeps(t.runtime)
}

// onlySleeps says that whoever waits for a timer's channel waits for nothing else but deadlines.
//
//go:nocheckptr
//go:norace
func (l *layout) onlySleeps(t *runtimeTimer) bool {
	timed := []unsafe.Pointer{t.subject()}
	for _, other := range t.bubble.pending() {
		if l.origin(other) == l.expire {
			ctx := reflect.NewAt(l.deadline, other.captured()).Interface().(context.Context)
			timed = append(timed, reflect.ValueOf(ctx.Done()).UnsafePointer())
		}
	}
	// One word lies between a goroutine's function and the list of its waits.
	wait := *(**runtimeWait)(unsafe.Add(unsafe.Pointer(t.waiter()), l.start+2*unsafe.Sizeof(l.start)))
	for ; wait != nil; wait = wait.next {
		if !slices.Contains(timed, wait.channel) {
			return false
		}
	}
	return true
}

// captured is the first variable in the closure of an AfterFunc.
//
//go:nocheckptr
//go:norace
func (t *runtimeTimer) captured() unsafe.Pointer { return (*[2]unsafe.Pointer)(t.subject())[1] }

// findDeadlines learns how a context's deadline is laid out, and tries onlySleeps both ways. No timer may be pending.
//
//go:nocheckptr
//go:norace
func (l *layout) findDeadlines(b *runtimeBubble) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	expiry := b.pending()[0]
	l.expire = l.origin(expiry)
	l.deadline = reflect.TypeOf(ctx).Elem()
	if expiry.captured() != reflect.ValueOf(ctx).UnsafePointer() {
		return false
	}
	sleeps := func(other <-chan struct{}) bool {
		timer := time.NewTimer(time.Minute)
		defer timer.Stop()
		go func() {
			select {
			case <-timer.C:
			case <-other:
			}
		}()
		b.awaitOthers()
		defer timerOf(timer).run()
		return l.onlySleeps(timerOf(timer))
	}
	return sleeps(ctx.Done()) && !sleeps(make(chan struct{}))
}
