package bubble

import (
	"cmp"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"
)

// Package synctest neither lists a bubble's timers nor lets its clock skip one, and a ticker of a second
// would fire 31 million times in the longest jump. So this file reaches into the runtime. Its types have
// the layout of those in runtime/time.go and runtime/synctest.go, which locate tests before it trusts them.
// This file only writes them while every other goroutine of the bubble is blocked, so no lock is needed.

type runtimeTimer struct {
	_                  uintptr
	sharedState, state uint8
	isChan, isFake     bool
	_                  [2]uint32
	when, period       int64
	function           func(argument any, sequence uintptr, delay int64)
	// argument is the function of an AfterFunc.
	argument any
	_        uintptr
	bubble   *runtimeBubble
}

// The bits of a timer's state.
const (
	heaped = 1 << iota
	modified
	zombie
)

type heapEntry struct {
	timer *runtimeTimer
	when  int64
}

type runtimeBubble struct {
	_                        uintptr
	heap                     []heapEntry
	length                   uint32
	zombies                  int32
	_                        uintptr
	_                        [0]atomic.Int64
	earliest, earliestChange int64
	_                        uint64
	now                      int64
	_                        [3]unsafe.Pointer
	_                        [2]bool
	goroutines, running      int
}

// locate returns the caller's bubble, which must be new, or nil if the runtime has another layout.
//
//go:nocheckptr
//go:norace
func locate() (found *runtimeBubble) {
	defer func() { _ = recover() }()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	const span = 12345
	probe := time.AfterFunc(span, func() {})
	defer probe.Stop()
	now := time.Now().UnixNano()
	t := timerOf(probe)
	if t.when != now+span || t.period != 0 || t.state != heaped || t.sharedState != heaped || t.isChan || !t.isFake || !t.runsFunction() {
		return nil
	}
	b := t.bubble
	const root, main, test = 1, 1, 1
	if b.now != now || b.length != 1 || b.earliest != t.when || b.goroutines != root+main+test || b.running < 1 || b.running > b.goroutines {
		return nil
	}
	probe.Stop()
	if len(b.heap) != 1 || b.heap[0] != (heapEntry{t, now + span}) || b.zombies != 1 || t.state != heaped|modified|zombie {
		return nil
	}
	return b
}

//go:nocheckptr
func timerOf(public *time.Timer) *runtimeTimer {
	return (*runtimeTimer)(unsafe.Add(unsafe.Pointer(public), unsafe.Sizeof(*public)))
}

//go:norace
func (t *runtimeTimer) runsFunction() bool {
	_, is := t.argument.(func())
	return is
}

// deadline is 0 for a timer that has been stopped, or that nobody waits for.
//
//go:norace
func (t *runtimeTimer) deadline() int64 {
	if t.state&(heaped|zombie) != heaped {
		return 0
	}
	return t.when
}

//go:norace
func (b *runtimeBubble) pending() (timers []*runtimeTimer) {
	for _, entry := range b.heap {
		if t := entry.timer; t != nil && t.deadline() != 0 {
			timers = append(timers, t)
		}
	}
	return timers
}

// reschedule sets the clock, and gives each pending timer the deadline that a function returns. With 0 it is stopped.
//
//go:norace
func (b *runtimeBubble) reschedule(now int64, deadline func(*runtimeTimer) int64) {
	b.now = now
	kept := b.heap[:0]
	for _, entry := range b.heap {
		t := entry.timer
		if t.deadline() != 0 {
			t.when = deadline(t)
		}
		if t.deadline() != 0 {
			t.state = heaped
			kept = append(kept, heapEntry{t, t.when})
		} else {
			t.state = 0
			t.bubble = nil
		}
		t.sharedState = t.state
	}
	// A sorted list is a heap.
	slices.SortFunc(kept, func(a, b heapEntry) int { return cmp.Compare(a.when, b.when) })
	for i := len(kept); i < len(b.heap); i++ {
		b.heap[i] = heapEntry{}
	}
	b.heap = kept
	b.length = uint32(len(kept))
	b.zombies = 0
	b.earliestChange = 0
	b.earliest = 0
	if len(kept) > 0 {
		b.earliest = kept[0].when
	}
}

//go:norace
func (b *runtimeBubble) census() (goroutines, running int) { return b.goroutines, b.running }
