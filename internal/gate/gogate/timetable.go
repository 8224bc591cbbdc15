package gogate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/model/fence"
)

// A timetable has the timers of a service. Those of its clients' own goroutines, such as a pool's health check,
// are not in it and never fire.
type timetable struct {
	entries []*entry
	// passed is the sum of the jumps, by which timers run. The clock itself only jumps by whole seconds, and it ticks.
	passed time.Duration
	// behind is how long before now the last timer was due, if what it sets is to count from then.
	behind time.Duration
	now    time.Time
	// fired counts the timers that have fired since the last request or jump.
	fired int
}

// An entry is a pending timer.
type entry struct {
	bubble.Timer
	// deadline tells whether it has been set again.
	deadline int64
	due      time.Duration
	origin   string
	// setter is the call in whose step it was set, if any. It is the owner too until it ends.
	setter, owner *task
	// passing says that it belongs to the last request, which was no call.
	passing bool
	// nap says that a call which has nothing else to wait for need not wait for it.
	nap bool
	// jitters says that its length would never repeat. A dump leaves that out, and what it does is found as any threshold is.
	jitters bool
}

// noteTimers brings the timetable up to date, once the service rests after a step of a call.
func (s *service) noteTimers(after store.Silence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool { return e.Deadline() != e.deadline })
	for _, timer := range s.bubble.Timers() {
		known := slices.ContainsFunc(s.entries, func(e *entry) bool { return e.Timer == timer })
		if origin := timer.Origin(); !known && (!isClientCode(origin.Name()) || isBackoff(origin.Name())) {
			noteOrigin(origin)
			s.entries = append(s.entries, s.newEntry(timer, origin.Name(), s.begun[after.Call]))
		}
	}
	s.behind = 0
	for _, e := range s.entries {
		// A call that waited for one that has ended, as for its mutex, has gone on in the same step, and so may have set the timer.
		if e.owner != nil && s.tasks[e.owner.number] != e.owner {
			e.owner = s.tasks[after.Waiting]
		}
	}
	slices.SortStableFunc(s.entries, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.origin, b.origin)) })
}

func isClientCode(function string) bool {
	return isClient(function) || hasPrefix(function, "database/sql.")
}

func (s *service) newEntry(timer bubble.Timer, origin string, setter *task) *entry {
	e := &entry{Timer: timer, deadline: timer.Deadline(), origin: origin, setter: setter, owner: setter, passing: setter == nil}
	span := time.Duration(e.deadline - s.now.UnixNano())
	e.jitters = span%time.Millisecond != 0
	e.nap = !timer.RunsFunction() && (span <= bubble.Nap || e.jitters)
	if span > time.Second && span%(100*time.Millisecond) != 0 { // It was worked out from a time, whose ticks must not show.
		span = min(span, 2*fence.Horizon).Truncate(time.Second) + time.Second
	}
	e.due = s.passed - s.behind + min(span, 2*fence.Horizon)
	return e
}

func (e *entry) isTimeout() bool { return strings.HasPrefix(e.origin, "context.") }

func (s *service) isOverdue(t *task) bool {
	return slices.ContainsFunc(s.entries, func(e *entry) bool { return e.owner == t && e.due <= s.passed })
}

// HasTimers implements store.Transparent.
func (s *service) HasTimers() bool { return len(s.entries) > 0 }

// PastDeadline implements store.Transparent.
func (s *service) PastDeadline(call int) bool {
	t := s.begun[call]
	return t != nil && t.timedOut.Load() && t.expiredAt == s.passed
}

// Wake implements store.Transparent.
func (s *service) Wake(call int, which store.Timers) bool {
	switch {
	case s.bubble == nil:
		return false
	case call != 0:
		return s.begun[call] != nil && s.wakeCall(s.begun[call], which)
	case which == store.Naps:
		return s.wakeRequest()
	}
	e := s.fire(func(e *entry) bool { return e.owner == nil && e.due <= s.passed })
	if e != nil && s.fired < onTime {
		s.behind = s.passed - e.due
	}
	return e != nil
}

func (s *service) wakeCall(t *task, which store.Timers) bool {
	switch which {
	case store.Due: // That is how each of its steps begins.
		t.naps = 0
		s.bubble.Enter()
	case store.Naps:
		t.naps++
	}
	fired := s.fire(func(e *entry) bool {
		due := e.due <= s.passed && (which >= store.Due || e.isTimeout())
		return e.owner == t && (due || which == store.Naps && e.nap && t.naps <= bubble.MaxNaps)
	})
	return fired != nil
}

// wakeRequest helps on a request that is no call. It has no other to wait for, so its sleeps take no time.
func (s *service) wakeRequest() bool {
	givesUp := s.then != nil && s.fired >= bubble.MaxNaps
	if e := s.fire(func(e *entry) bool { return e.passing && !e.RunsFunction() && !givesUp }); e != nil {
		s.behind = s.passed - e.due // Otherwise a janitor could have every turn.
		return true
	}
	then := s.then
	if then == nil {
		return false
	}
	s.then = nil
	s.stopTimers(func(e *entry) bool { return e.passing })
	s.bubble.Do(then)
	return true
}

// fire has the first of some timers run out, and returns it.
func (s *service) fire(among func(*entry) bool) *entry {
	i := slices.IndexFunc(s.entries, among)
	if i < 0 {
		return nil
	}
	e := s.entries[i]
	s.entries = slices.Delete(s.entries, i, i+1)
	if e.owner != nil && e.isTimeout() {
		e.owner.timedOut.Store(true)
		e.owner.expiredAt = s.passed
	}
	s.bubble.Fire(e.Timer)
	s.fired++
	s.idlers = 0
	s.stirred = true
	s.interrupted = !e.nap
	return e
}

func (s *service) stopTimers(which func(*entry) bool) {
	for _, e := range s.entries {
		if which(e) {
			s.bubble.Stop(e.Timer)
		}
	}
	s.entries = slices.DeleteFunc(s.entries, which)
}

// endTimers is for a gate that is about to be replaced.
func (s *service) endTimers() {
	if s.bubble == nil {
		return
	}
	s.idlers = 0
	s.stopTimers(func(*entry) bool { return true })
	for _, timer := range s.bubble.Timers() { // Those of clients that are never closed would pile up.
		if !timer.RunsFunction() {
			s.bubble.Stop(timer)
		}
	}
}

// SetClock implements store.Transparent.
func (s *service) SetClock(now time.Time, passed time.Duration) {
	s.now = now
	s.passed = passed
	s.fired = 0
	if s.bubble != nil {
		s.bubble.Set(now)
	}
}

// waits words the timers for a dump, and returns the time that is left to each.
func (s *service) waits() (words []string, left []time.Duration) {
	for _, e := range s.entries {
		span := max(0, e.due-s.passed)
		switch polls := e.nap && e.owner != nil && e.owner.naps > bubble.MaxNaps; {
		case span > fence.Horizon:
			continue
		case polls, e.jitters:
			span = 0
		case span > 0:
			left = append(left, span)
		}
		word := fmt.Sprintf("%s in %v", e.origin, span)
		if e.setter != nil {
			word += fmt.Sprintf(" for %s, which %s", e.setter.request, e.setter.said)
		}
		words = append(words, word)
	}
	return words, left
}
