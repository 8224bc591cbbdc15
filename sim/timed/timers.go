package timed

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// An event is an action that is due at a time.
type event struct {
	due      Time
	deadline Time // 0 if it has none
	action   *action
	next     *event // in the queue
	sibling  *event // among its cell's timers
	copy     int32
	kind     eventKind
}

type eventKind uint8

const (
	// These keep the state from being quiet.
	arrival eventKind = iota
	expiry
	// These do not.
	faultExpiry
	cancelled
)

func (s *Simulator) queueOf(copy int) *queue {
	if len(s.queues) == 1 {
		return &s.queues[0]
	}
	return &s.queues[uint32(copy)/uint32(s.plan.Batch)]
}

func (s *Simulator) schedule(kind eventKind, a *action, copy int, after Time) *event {
	q := s.queueOf(copy)
	e := q.fresh()
	*e = event{due: s.now + after, action: a, copy: int32(copy), kind: kind}
	q.push(e)
	if kind < faultExpiry {
		s.busy++
	}
	return e
}

func (s *Simulator) cancel(e *event) {
	if e.kind < faultExpiry {
		s.busy--
	}
	e.kind = cancelled
}

// take removes the first of a cell's timers that fits, and returns it or nil.
func (c *cell) take(fits func(*event) bool) *event {
	for link := &c.timers; *link != nil; link = &(*link).sibling {
		if e := *link; fits(e) {
			*link = e.sibling
			return e
		}
	}
	return nil
}

// setTimers gives a cell one timer for each of its offers. Those that were running go on.
func (s *Simulator) setTimers(c *cell, copy int) {
	old := *c
	link := &c.timers
	for _, offer := range c.at.offers {
		e := old.take(func(e *event) bool { return e.action.timer == offer.timer })
		if e == nil {
			e = s.arm(offer, copy)
		}
		e.action = offer
		*link = e
		link = &e.sibling
	}
	*link = nil
	for e := old.timers; e != nil; e = e.sibling {
		s.cancel(e)
	}
	if s.ages != nil {
		s.keepLimits(c, copy)
	}
}

func (s *Simulator) arm(offer *action, copy int) *event {
	switch fault, shared := offer.input.Fault, offer.timer; {
	case fault != sim.NoFault && s.strikes(fault, offer.chance):
		return s.schedule(faultExpiry, offer, copy, s.dice.delay(&offer.wait))
	case fault != sim.NoFault:
		// It is never due, and holds the place so that the chance is taken only once.
		e := s.queueOf(copy).fresh()
		*e = event{kind: cancelled}
		return e
	case offer.input.Together && len(s.queues) > 1:
		panic("timed: copies that take a step together cannot run in batches")
	case offer.input.Together:
		if shared.due < s.now {
			shared.due = s.now + s.dice.delay(&offer.wait)
		}
		shared.waiting = append(shared.waiting, copy*len(s.starts)+offer.part)
		return s.schedule(expiry, offer, copy, shared.due-s.now)
	}
	return s.schedule(expiry, offer, copy, s.dice.delay(&offer.wait))
}

// expire takes the own step whose timer has just been removed from its cell.
func (s *Simulator) expire(offer *action, copy int) {
	input := offer.input
	switch {
	case input.Fault != sim.NoFault && s.left[input.Fault] == 0:
		return
	case offer.oneOf != nil:
		input = s.dice.pick(offer.oneOf)
	case input.Together:
		s.expireTogether(offer, copy)
		return
	}
	s.step(sim.Own, input, copy)
	s.apply(copy, offer.part, input)
}

func (s *Simulator) expireTogether(offer *action, copy int) {
	shared := offer.timer
	cells := slices.DeleteFunc(shared.waiting, func(index int) bool {
		e := s.cells[index].take(func(e *event) bool { return e.action.timer == shared })
		if e != nil {
			s.cancel(e)
		}
		return e == nil
	})
	cells = append(cells, copy*len(s.starts)+offer.part)
	slices.Sort(cells) // an observer of several parts hears them in order
	// Whatever is armed from here on lands behind the cells of this step.
	shared.due = -1
	shared.waiting = cells
	s.step(sim.Own, offer.input, Every)
	for _, index := range cells {
		if copy := index / len(s.starts); s.history.ByCopy[copy]&sim.Halt == 0 {
			s.apply(copy, index%len(s.starts), offer.input)
		}
	}
	shared.waiting = slices.Delete(shared.waiting, 0, len(cells))
}
