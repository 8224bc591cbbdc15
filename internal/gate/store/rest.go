package store

import (
	"net"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// glance is the longest wait for a Transparent process, since one that comes to rest says nothing.
const glance = time.Millisecond

// A Transparent process is part of ours, so it can be asked at any time. Its timers only fire by Wake.
type Transparent interface {
	// SetClock stands in for an advance. Passed is the sum of the jumps, by which timers run.
	SetClock(now time.Time, passed time.Duration)
	// Rests says that nothing in it will go on by itself.
	Rests(Silence) bool
	// Wake fires one timer of a call, or with 0 one of no call, and says whether there was any.
	Wake(call int, which Timers) bool
	HasTimers() bool
	// PastDeadline says that the deadline of a context has passed for a call since the last jump.
	PastDeadline(call int) bool
	// Patience is how long its client of Redis waits on the connection with a local address, or 0 for ever.
	Patience(local net.Addr) time.Duration
	// TimeOutRead ends that wait, and says whether there was any.
	TimeOutRead(local net.Addr) bool
}

// Timers says which may fire. Each kind includes those before it.
type Timers uint8

// The kinds of timers.
const (
	// Timeouts are the deadlines of contexts that have passed.
	Timeouts Timers = iota
	Due
	// Naps are short sleeps, which take no time for code that has nothing else to wait for.
	Naps
)

// A Silence is what is known of a process that has nothing more to say for now.
type Silence struct {
	// Call is the one whose step it is, and Waiting another that was waiting inside the process. Either may be 0.
	Call, Waiting int
	// Awaited counts the connections on which it is owed an answer, and Missing the calls or requests that are yet to be heard.
	Awaited, Missing int
	For              time.Duration
}

// awaitRest serves a process until it rests.
func (w *world) awaitRest(in *instance, step Silence, shared runner, missing func() int) error {
	heard := time.Now()
	for {
		silence := Silence{Call: step.Call, Waiting: step.Waiting, Missing: missing(), For: time.Since(heard)}
		for _, l := range in.links {
			if len(l.queue) > 0 && !l.deserted {
				silence.Awaited++
			}
		}
		rests := in.process.(Transparent).Rests(silence)
		patience := glance
		if rests {
			patience = 0
		}
		active, err := w.receive(in, patience)
		if err != nil {
			return err
		}
		served, err := w.serve(in, shared)
		if err != nil || rests && !active && !served {
			return err
		}
		if active || served {
			heard = time.Now()
		}
	}
}

// restAfterReply is serveUntilReply for a Transparent process.
func (w *world) restAfterReply(in *instance, process Transparent, shared runner) (live.Response, error) {
	missing := func() int {
		if in.reply == nil {
			return 1
		}
		return 0
	}
	for {
		if err := w.awaitRest(in, Silence{}, shared, missing); err != nil {
			return live.Response{}, err
		}
		if in.reply != nil {
			return *in.reply, nil
		}
		if process.Wake(0, Naps) {
			continue
		}
		if _, err := w.receive(in, longWait); err != nil { // It seems to hang.
			return live.Response{}, err
		}
	}
}

func nothingMissing() int { return 0 }

// moveClockOf is sendAdvance for a Transparent process. It rests, so any statement that follows is a timer's.
func (w *world) moveClockOf(in *instance, process Transparent) error {
	in.clock = w.clock
	in.readClock = true // Nothing shows that it has not.
	process.SetClock(w.clock.now(), w.clock.passed)
	for process.Wake(0, Due) {
		if err := w.awaitRest(in, Silence{}, w.runStray, nothingMissing); err != nil {
			return err
		}
	}
	return nil
}

// rewindClock comes before a reset.
func (in *instance) rewindClock() {
	in.clock = clock{}
	if process, is := in.process.(Transparent); is {
		process.SetClock(in.clock.now(), 0)
	}
}

// runDueTimers comes before the call's code is woken. So a timeout fires before the answer to its statement.
// The calls that wait inside the process time out first, since a client that finds a deadline passed by itself does so in no certain order.
func (t *turn) runDueTimers() error {
	process, is := t.in.process.(Transparent)
	// Whether a client has to prepare a statement must not decide whether that runs.
	prepared := func(l *link) bool { return l.queue[0].result != nil && l.queue[0].result.Prelude }
	if !is || slices.ContainsFunc(t.ready(t.call), prepared) {
		return nil
	}
	wakes := func(c *call) bool { return process.Wake(c.request.Call, Timeouts) }
	for slices.ContainsFunc(t.waiting(), wakes) || process.Wake(t.request.Call, Due) {
		if err := t.awaitRest(t.in, t.silence(), nil, nothingMissing); err != nil {
			return err
		}
	}
	return nil
}

// waiting returns the other calls that wait inside the process.
func (t *turn) waiting() []*call {
	return slices.DeleteFunc(t.unheard(t.in), func(c *call) bool { return c == t.call })
}

func (t *turn) silence() Silence {
	silence := Silence{Call: t.request.Call}
	if waiting := t.waiting(); len(waiting) > 0 {
		silence.Waiting = waiting[0].request.Call
	}
	return silence
}

// restAfterCode is awaitQuiet for a Transparent process.
func (t *turn) restAfterCode(process Transparent) (bool, error) {
	in := t.in
	missing := func() int { return len(t.unheard(in)) - len(in.claimable()) }
	if err := t.awaitRest(in, t.silence(), nil, missing); err != nil {
		return false, err
	}
	unheard := t.unheard(in)
	idle := unheard[min(len(in.claimable()), len(unheard)):]
	if slices.Contains(idle, t.call) && process.Wake(t.request.Call, Naps) {
		return false, nil
	}
	if len(idle) > 0 && t.isAlone() && !process.HasTimers() { // It may hang.
		_, err := t.receive(in, longWait)
		return false, err
	}
	return true, nil
}

// sleeps says that a call which waits inside its process may do so for a timer.
func (w *world) sleeps(c *call) bool {
	process, is := c.in.process.(Transparent)
	return is && process.HasTimers() && !c.hasStatement()
}

// lookAtClock lets a call that sleeps go on, if its time has come.
func (t *turn) lookAtClock() error {
	before := len(t.seen)
	t.woken = true
	err := t.runCode(func() error { return nil })
	if t.running() && !t.hasStatement() {
		t.forget(before, len(t.seen), before)
	}
	return err
}
