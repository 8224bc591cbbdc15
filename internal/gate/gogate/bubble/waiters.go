package bubble

import (
	"reflect"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Standing bubble reaches further into the runtime, to see who waits for a timer and to fire it. Other goroutines
// may be running meanwhile, so it leaves the list of timers to the runtime's own Stop and Reset, which lock it.

// runtimeChannel and runtimeGoroutine are how the types in runtime/chan.go and runtime/runtime2.go begin.
type runtimeChannel struct {
	_        [3]uintptr
	_        [2]uint32
	timer    *runtimeTimer
	_        [3]uintptr
	receiver *runtimeWait
	_        [3]uintptr
	bubble   unsafe.Pointer
}

type runtimeGoroutine struct {
	_      [6]uintptr
	thread uintptr
	_      [2]uintptr
	self   uintptr
	_      [8]uintptr
	status uint32
	_      uint32
	_      uint64
	_      uintptr
	_      int64
	reason uint8
}

// waiting is the status of a goroutine that is blocked. Scanned is added while the collector looks at it.
const waiting, scanned = 4, 0x1000

// A layout is what differs too often between versions of Go to be written down.
type layout struct {
	// start is the offset at which a goroutine has the function that it began with.
	start uintptr
	// sleeping is a goroutine's reason to wait while it is in time.Sleep.
	sleeping uint8
	// expire is the function that ends a context at its deadline, and deadline the type of such a context.
	expire   uintptr
	deadline reflect.Type
}

// tested is the layout, once a Standing bubble has found it.
var tested atomic.Pointer[layout]

// find looks at a goroutine that waits for a timer's channel and then sleeps. It says whether all is as expected.
//
//go:nocheckptr
//go:norace
func (l *layout) find(b *runtimeBubble) (known bool) {
	defer func() { _ = recover() }()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	probe := func() {
		<-time.After(time.Hour)
		time.Sleep(time.Hour)
	}
	go probe()
	awaited := func() *runtimeTimer {
		b.awaitOthers()
		return b.pending()[0]
	}
	t := awaited()
	if channel := (*runtimeChannel)(t.subject()); channel.timer != t || channel.bubble != b.address() {
		return false
	}
	g := t.waiter()
	const size = 56 * unsafe.Sizeof(l.start)
	for l.start < size && l.origin(t) != reflect.ValueOf(probe).Pointer() {
		l.start += unsafe.Sizeof(l.start)
	}
	if own, _ := Lineage(); l.start == size || g.self != uintptr(unsafe.Pointer(g)) || l.starter(g) != own {
		return false
	}
	l.disarm(t)
	t.run()
	t = awaited()
	l.sleeping = g.reason
	if t.waiter() != g || g.status&^scanned != waiting || !l.disarm(t) {
		return false
	}
	t.run()
	return l.findDeadlines(b)
}

// awaitOthers waits until every other goroutine is blocked.
func (b *runtimeBubble) awaitOthers() {
	for _, running := b.census(); running > 1; _, running = b.census() {
		runtime.Gosched()
	}
}

// subject is the channel or the goroutine that a timer wakes, or the closure that it runs.
//
//go:norace
func (t *runtimeTimer) subject() unsafe.Pointer {
	return (*[2]unsafe.Pointer)(unsafe.Pointer(&t.argument))[1]
}

//go:nocheckptr
//go:norace
func (t *runtimeTimer) waiter() *runtimeGoroutine {
	if !t.isChan {
		return (*runtimeGoroutine)(t.subject())
	}
	if receiver := (*runtimeChannel)(t.subject()).receiver; receiver != nil {
		return receiver.goroutine
	}
	return nil
}

//go:nocheckptr
//go:norace
func (l *layout) origin(t *runtimeTimer) uintptr {
	if t.runsFunction() {
		return *(*uintptr)(t.subject())
	}
	if g := t.waiter(); g != nil {
		return *(*uintptr)(unsafe.Add(unsafe.Pointer(g), l.start))
	}
	return 0
}

// starter is the number of the goroutine that started one. Two words lie between that and its function.
//
//go:nocheckptr
//go:norace
func (l *layout) starter(g *runtimeGoroutine) uint64 {
	return *(*uint64)(unsafe.Add(unsafe.Pointer(g), l.start-2*unsafe.Sizeof(l.start)-unsafe.Sizeof(uint64(0))))
}

// public is the time.Timer or time.Ticker that a timer is part of. A sleep has none.
//
//go:nocheckptr
func (t *runtimeTimer) public() unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(t), -int(unsafe.Sizeof(time.Timer{})))
}

// disarm does to a timer what the runtime does before it runs one. It is false if the timer was not pending.
//
//go:nocheckptr
//go:norace
func (l *layout) disarm(t *runtimeTimer) bool {
	if t.period == 0 || t.deadline() == 0 {
		return l.stop(t)
	}
	(*time.Ticker)(t.public()).Reset(time.Duration(t.period))
	return true
}

//go:nocheckptr
//go:norace
func (l *layout) stop(t *runtimeTimer) bool {
	if t.deadline() == 0 {
		return false
	}
	if t.isChan || t.runsFunction() {
		return (*time.Timer)(t.public()).Stop()
	}
	// A sleep is listed before its goroutine stops, and that counts as blocked before its thread has let go of it.
	// To wake it any sooner is fatal. From then on, nobody touches the timer until its shared state says so.
	for g := t.waiter(); g.status != waiting || g.reason != l.sleeping || g.thread != 0; {
		runtime.Gosched()
	}
	t.when = 0
	t.state |= modified | zombie
	atomic.AddInt32(&t.bubble.zombies, 1)
	t.sharedState = t.state
	return true
}

//go:norace
func (t *runtimeTimer) run() { t.function(t.argument, 0, 0) }

//go:norace
func (b *runtimeBubble) set(now int64) { b.now = now }

// reserve keeps the list of timers from moving while it is read.
//
//go:norace
func (b *runtimeBubble) reserve() { b.heap = append(make([]heapEntry, 0, 1<<12), b.heap...) }

// acquire tells the race detector what synctest.Wait would: a goroutine that blocks or ends releases the bubble's address.
func (b *runtimeBubble) acquire() { atomic.LoadUint32((*uint32)(b.address())) }

// address is where the runtime's own type begins, with a lock that runtimeBubble leaves out.
//
//go:nocheckptr
func (b *runtimeBubble) address() unsafe.Pointer {
	const lock = 8 // Where words have 32 bits, half of that is padding.
	return unsafe.Add(unsafe.Pointer(b), -lock)
}
