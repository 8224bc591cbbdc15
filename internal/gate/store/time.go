package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// The stores and the gate's processes share one clock, which stands still. It jumps when the search lets
// time pass, and it ticks by a millisecond after each write and each reading, so that stamps are distinct and in order.
// Jumps are whole seconds and the ticks stay within one, so a state names each time by its second.
const (
	// maxTicks keeps a time that is rounded to a second within its own.
	maxTicks = 498
	// ticksInStep keeps a call that spins from using them all.
	ticksInStep = 8
)

// StartTime is where the clock begins: at the last second of a day, where the shortest jump takes it
// into a new minute, hour and date. It is near the real time, for the sake of what a set-up has stamped,
// but far enough ahead to tell the two clocks apart.
var StartTime = sync.OnceValue(func() time.Time {
	const day = 24 * time.Hour
	return time.Now().UTC().Add(2 * time.Hour).Truncate(day).Add(day - time.Second)
})

// A clock is how far time has come since a reset.
type clock struct {
	// passed is the sum of the jumps, by which timers run. Jumped is the same with each one rounded.
	passed, jumped time.Duration
	ticks          int
}

// now never falls on a whole second, so each time shows how precise its form is.
func (c clock) now() time.Time {
	return StartTime().Add(c.jumped + time.Duration(c.ticks+1)*time.Millisecond)
}

// setClock tells the stores at once. A process is told before its code next runs.
func (w *world) setClock(to clock) (err error) {
	w.clock = to
	for _, database := range w.databases {
		err = errors.Join(err, database.SetClock(w.ctx, to.now()))
	}
	return err
}

// advance lets time pass.
func (w *world) advance(span time.Duration) (response live.Response, err error) {
	grain := time.Second
	if !w.reader.hasClock() {
		grain = realGrain
	}
	jump := span.Truncate(grain)
	if jump < w.maxDelay && w.maxDelay <= span { // A threshold in this last grain may lie within the longest delay.
		jump += grain
	}
	if err := w.setClock(clock{w.clock.passed + span, w.clock.jumped + jump, w.clock.ticks}); err != nil {
		return response, err
	}
	w.endStreaks()
	expired, err := w.expire(span)
	if err != nil {
		return response, err
	}
	timedOut, err := w.timeOutSessions(span)
	if err != nil {
		return response, err
	}
	response.Did = w.names.Mask(strings.Join(append(expired, timedOut...), "; "))
	for _, in := range w.workers {
		in.skew.jump()
		in.memoryKnown = in.memoryKnown && !w.remembers && in.waits == ""
		if err := w.noteOverdue(in); err != nil {
			return response, err
		}
	}
	return response, nil
}

func (w *world) expire(span time.Duration) (did []string, err error) {
	for _, database := range w.databases {
		if expiring, can := database.(Expiring); can {
			w.stale = true
			words, err := expiring.Expire(span)
			if err != nil {
				return nil, err
			}
			if words != "" {
				did = append(did, words)
			}
		}
	}
	return did, nil
}

// timeOutSessions fires the timeouts of the servers.
func (w *world) timeOutSessions(span time.Duration) (did []string, err error) {
	for _, database := range w.databases {
		if impatient, can := database.(Impatient); can {
			fired, err := impatient.TimeOut(w.ctx, span)
			if err != nil {
				return nil, err
			}
			did = append(did, fired...)
		}
	}
	if did == nil {
		return nil, nil
	}
	w.stale = true // A commit may have waited for a lock that is free now.
	for _, in := range w.workers {
		for _, l := range in.links {
			if l.session.Holds().Unseen {
				l.journal = append(l.journal, fmt.Sprint("meanwhile, after ", w.clock.jumped, did))
			}
		}
	}
	return did, nil
}

// readTimers keeps what is known of the timers up to date where no dump follows a step. That also runs those that are due.
func (w *world) readTimers() error {
	if !w.setsTimers {
		return nil
	}
	return w.readMemories()
}

func (in *instance) hasClock() bool { return in.can.Has(live.CanClock) }

const aboutToSend = "is about to send a statement"

// glance words the step in which a call reads the clock, or for all we know has done so.
func (in *instance) glance() string {
	if in.can.Has(live.HidesReadings) {
		return aboutToSend
	}
	return "reads its clock"
}

// tellTime brings the clock of a process up to date.
func (w *world) tellTime(in *instance) error {
	if in.clock == w.clock {
		return nil
	}
	return w.sendAdvance(in)
}

// sendAdvance sets the clock of a process. The reply says whether that has been read since the last one.
func (w *world) sendAdvance(in *instance) error {
	if !in.hasClock() || w.occupied(in) {
		return nil
	}
	if process, is := in.process.(Transparent); is {
		return w.moveClockOf(in, process)
	}
	request := live.Request{Op: live.Advance, Millis: (w.clock.passed - in.clock.passed).Milliseconds(), Now: w.clock.now().UnixMilli()}
	in.clock = w.clock
	response, err := w.askAside(in, request, w.runStray)
	if err == nil && (response.Error != "" || response.Unsupported) {
		err = fmt.Errorf("on a store, a gate that names clock must take every advance, but this one %s", response)
	}
	return err
}

// noteClock follows a run of the call's code, which may have read the clock.
func (t *turn) noteClock(in *instance) error {
	// A library may read the clock only while its caches are cold. So the first answer stands for all
	// runs of the same code, which also spares the question.
	run := t.nameRun()
	read, known := t.readsClock.Load(run)
	if !known {
		if t.running() && !in.can.Has(live.CanSettle) {
			if err := t.sendAdvance(in); err != nil {
				return err
			}
		}
		read, _ = t.readsClock.LoadOrStore(run, in.readClock)
	}
	t.readClock = t.readClock || in.readClock
	if !read.(bool) {
		return nil
	}
	t.readClock = true
	t.holdsTime = true
	t.noteJumps()
	return t.tick()
}

// A sighting is a call's first reading of the clock after a jump. What it has read is in no dump, but
// follows from when that was.
type sighting struct {
	// learned counts the lines that the call had learned by then.
	learned int
	jumped  time.Duration
}

func (t *turn) noteJumps() {
	var last sighting
	if len(t.sightings) > 0 {
		last = t.sightings[len(t.sightings)-1]
	}
	if last.jumped != t.clock.jumped {
		t.sightings = append(t.sightings, sighting{len(t.seen), t.clock.jumped})
	}
}

// nameRun is equal for two runs of a call's code that start alike and end alike.
func (t *turn) nameRun() string {
	words := []string{t.request.String(), fmt.Sprint(t.clock.jumped, t.preludes)}
	if t.reply != nil {
		words = append(words, t.reply.String(), t.reply.Did)
	}
	for _, l := range t.ready(t.call) {
		words = append(words, t.names.Mask(l.queue[0].String()))
	}
	return digest(slices.Concat(words, t.masked)...)
}

func (t *turn) tick() error {
	next := t.clock
	next.ticks++
	t.ticks++
	if t.frozen || next.ticks > maxTicks || t.ticks > ticksInStep {
		return nil
	}
	return t.setClock(next)
}

// splitWaits takes the timers of its calls, which are no memory, out of the dump of a process.
func splitWaits(dump string) (memory, waits string) {
	var parts map[string]json.RawMessage
	if json.Unmarshal([]byte(dump), &parts) != nil || parts[live.UnfinishedKey] == nil || len(parts) != 2 {
		return dump, ""
	}
	waits = string(parts[live.UnfinishedKey])
	delete(parts, live.UnfinishedKey)
	for _, rest := range parts {
		memory = string(rest)
	}
	return memory, waits
}
