package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
)

// Follow judges a live stream, and returns at its end or at the first violation that later lines cannot undo.
func Follow(options Options, source Source) (*Summary, error) {
	a, err := newAuditor(options, source)
	if err != nil {
		return nil, err
	}
	a.summary.MaxDelay = options.MaxDelay.String()
	s := stream{auditor: a, horizon: never, live: map[uint64]*generation{}, settled: map[uint64]settled{}, endedSince: map[uint64]int64{}}
	err = a.feed([]Source{source}, s.take)
	if err == nil {
		s.horizon = forever
	} else if !a.stopped(err) {
		return nil, err
	}
	s.drain()
	return a.finish(), nil
}

// A stream knows a generation by the 64-bit hash of its name.
type stream struct {
	*auditor
	// horizon is the time before which no unread line starts. The line at newest put it there.
	horizon int64
	newest  position
	unripe  queue
	live    map[uint64]*generation
	settled map[uint64]settled
	// endedSince keeps that field of each settled generation, if tombstones expire.
	endedSince map[uint64]int64
	spare      []*generation
}

// settled is all that is kept of a sealed generation that has no call near the horizon.
// A label may come for it at any time.
type settled struct {
	answered int64
	lineLow  uint32
	hash     uint32
	standing
	lineHigh uint8
	outcome  outcome
	auths    uint8
}

// What a stream holds for each, with the room that its maps and queue take while they grow.
const (
	bytesPerUnripe  = 200
	bytesPerLive    = 1000
	bytesPerSettled = 80
	bytesPerID      = 24
)

// take judges one more call, and moves the horizon as far as its time allows.
func (s *stream) take(r *record) error {
	c := &r.call
	g := s.generation(r)
	if c.start < s.horizon {
		s.tooLate(g, c)
	}
	if err := s.arrive(g, c); err != nil {
		return err
	}
	g.waiting++
	s.unripe.push(waiting{*c, g})

	horizon := c.start + 1
	if s.summary.Timed {
		horizon = c.start - int64(s.MaxDelay+s.Skew)
	}
	if horizon > s.horizon {
		s.horizon = horizon
		s.newest = c.position
	}
	violated := s.judge.bad(g, s.certain(s.horizon))
	for !violated && s.unripe.size() > 0 && s.unripe.first().ripeAt() < s.horizon {
		g := s.ripenNext()
		// Its other calls may be ripe too, and must be in the digest before it is settled.
		violated = s.judge.bad(g, s.certain(s.horizon))
		if !violated && g.waiting == 0 {
			s.settle(g)
		}
	}
	if violated {
		return fmt.Errorf("%w: it was followed up to the first violation", errStopped)
	}
	return s.checkMemory(int64(s.unripe.size())*bytesPerUnripe + int64(len(s.live))*bytesPerLive +
		int64(len(s.settled)+len(s.endedSince))*bytesPerSettled + int64(len(s.board.ids))*bytesPerID)
}

// tooLate lets the guard go on, without trusting what was concluded in the call's absence.
func (s *stream) tooLate(g *generation, c *call) {
	s.summary.Lines.TooLate++
	if s.summary.Lines.TooLate == 1 {
		place := s.place(c.position)
		s.miss(verdict.Gap(fmt.Sprintf("%s:%d starts %v before line %d, which is more than the --max-delay of %v allows",
			place.File, place.Line, time.Duration(s.horizon-c.start)+s.MaxDelay+s.Skew, s.newest.line(), s.MaxDelay)))
	}
	if seal := g.digest.seal(); g.ifOpened != absent && c.start <= seal.end {
		g.ifOpened, g.otherwise = anyState, anyState
	}
}

func (s *stream) ripenNext() *generation {
	next := s.unripe.pop()
	next.of.waiting--
	s.ripen(next.of, &next.call)
	return next.of
}

func (s *stream) generation(r *record) *generation {
	g := s.live[r.key]
	if g != nil {
		return g
	}
	if last := len(s.spare) - 1; last >= 0 {
		g, s.spare = s.spare[last], s.spare[:last]
	} else {
		g = new(generation)
	}
	if old, known := s.settled[r.key]; known {
		g.reset(r.name, r.position)
		g.hash = old.hash
		g.standing = old.standing
		if since, expires := s.endedSince[r.key]; expires {
			g.endedSince = since
		}
		g.digest.add(&call{
			class: class{op: opSeal, outcome: old.outcome, auths: int32(old.auths)},
			start: old.answered - s.skew(), end: old.answered, position: position(old.lineHigh)<<32 | position(old.lineLow),
		})
	} else {
		s.begin(g, r.name, r.position)
	}
	g.key = r.key
	s.live[r.key] = g
	return g
}

// settle shrinks a sealed generation with no call near the horizon to what later calls are judged by.
func (s *stream) settle(g *generation) {
	seal := g.digest.seal()
	if seal == nil {
		return
	}
	// The count that reads have shown survives only in the states of the specification. Where that is
	// waived, a generation can shrink only if its seal gave a count that fits.
	if s.Contract.Waives(fence.Linearizable) && (!seal.hasCount() || seal.auths > math.MaxUint8) {
		return
	}
	if s.TombstoneTTL > 0 {
		s.endedSince[g.key] = g.endedSince
	}
	g.ifOpened = s.judge.ends(g, g.ifOpened)
	if !g.opened {
		g.otherwise = s.judge.ends(g, g.otherwise)
	}
	if s.incomplete {
		// A call that was not understood may have left the record with either count.
		g.ifOpened = sealedUnauthorized | sealedAuthorized
		g.otherwise = g.ifOpened
	}
	s.settled[g.key] = settled{seal.end, uint32(seal.position), g.hash, g.standing, uint8(seal.position >> 32), seal.outcome, uint8(seal.auths)}
	delete(s.live, g.key)
	s.spare = append(s.spare, g)
}

// drain counts the calls that are not yet ripe, and records the bad generations.
func (s *stream) drain() {
	for s.unripe.size() > 0 {
		s.ripenNext()
	}
	var bad []*generation
	for _, g := range s.live {
		if s.judge.bad(g, s.certain(s.horizon)) {
			bad = append(bad, g)
		}
	}
	slices.SortFunc(bad, func(a, b *generation) int { return cmp.Compare(a.first, b.first) })
	for _, g := range bad {
		s.condemn(g, s.certain(s.horizon))
	}
}
