package timed

import (
	"slices"
	"time"

	"github.com/fencesim/fencesim/sim"
)

// This file keeps the drawn delays within the limits of a model's sim.Time. A delay that would pass
// a limit ends at the limit.

// Span converts a duration. One that is not 0 stays so.
func Span(d time.Duration) Time { return Time((d + time.Microsecond - 1) / time.Microsecond) }

// An age is a timer that is running, and when it started.
type age struct {
	timer *sim.Timer
	since Time
}

// messageDeadline is that of a message that is sent now, or 0 if there is none.
func (s *Simulator) messageDeadline() Time {
	if s.maxDelay == 0 {
		return 0
	}
	return s.now + s.maxDelay
}

// by brings a time forward to a deadline, unless that is 0.
func by(deadline, at Time) Time {
	if deadline == 0 {
		return at
	}
	return min(at, deadline)
}

// shiftAges follows a step's effect on the timers of its part's own steps.
func (s *Simulator) shiftAges(copy, part int, shift sim.Shift) {
	ages := &s.ages[copy*len(s.starts)+part]
	owner := s.starts[part].part
	var started []age
	for _, start := range shift.Starts {
		if start.Timer.Owner() == owner {
			started = append(started, age{start.Timer, s.since(*ages, start.From)})
		}
	}
	*ages = slices.DeleteFunc(*ages, func(a age) bool { return slices.Contains(shift.Ends, a.timer) })
	*ages = append(*ages, started...)
}

// since is when a timer started. For one that is not running, that is now.
func (s *Simulator) since(ages []age, timer *sim.Timer) Time {
	at := slices.IndexFunc(ages, func(a age) bool { return a.timer == timer })
	if at < 0 {
		return s.now
	}
	return ages[at].since
}

// startAges starts the timers of a part's first state.
func (s *Simulator) startAges(copy int, start *place) {
	ages := &s.ages[copy*len(s.starts)+start.part.Index]
	*ages = (*ages)[:0]
	for _, timer := range start.part.Timers(start.state) {
		*ages = append(*ages, age{timer, 0})
	}
}

// keepLimits moves each of a cell's events into the time in which its step may happen.
func (s *Simulator) keepLimits(c *cell, copy int) {
	part := c.at.part
	for link := &c.timers; *link != nil; link = &(*link).sibling {
		e := *link
		if e.kind == cancelled {
			continue
		}
		var earliest, deadline Time
		input := e.action.input
		if timer := input.Timer; timer != nil {
			since := s.since(s.ages[copy*len(s.starts)+part.Index], timer)
			earliest = since + Span(timer.After)
			if timer.Within > 0 {
				deadline = since + Span(timer.Within)
			}
		}
		if part.Picky() && !input.Waits() && s.maxDelay > 0 { // a message may be waiting for this step
			deadline = by(deadline, s.firstDeadline(copy))
		}
		if due := by(deadline, max(earliest, e.due)); due != e.due {
			*link = s.schedule(e.kind, e.action, copy, due-s.now)
			(*link).sibling = e.sibling
			s.cancel(e)
		}
		(*link).deadline = deadline
	}
}

// firstDeadline is the earliest of any message of a copy that may have to wait, sent or still to be sent.
func (s *Simulator) firstDeadline(copy int) Time {
	first := s.messageDeadline()
	for _, h := range s.holds[copy] {
		first = by(h.deadline, first)
	}
	return first
}

// outageEnd lets an outage end before any message that waits for that is overdue.
func (s *Simulator) outageEnd(drawn Time) Time {
	for copy := 0; copy < s.plan.Copies && s.maxDelay > 0; copy++ {
		drawn = min(drawn, s.firstDeadline(copy))
	}
	return drawn
}
