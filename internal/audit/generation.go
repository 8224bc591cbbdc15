package audit

import "slices"

// A generation is what is known of one while its calls are being read.
type generation struct {
	standing
	hash   uint32
	name   name
	first  position
	digest digest
	// unstamped are the yeses in the digest that an open's hash may yet show to be misstamped.
	unstamped []call
	// sealedSince is the start of the first seal that is not the lane's.
	sealedSince           int64
	laneSeal, compensated *call
	// endedSince is the start of the first call that may have sealed the record, if tombstones expire.
	endedSince int64
	// In a stream, waiting counts the calls that are not yet ripe.
	key     uint64
	waiting int
}

// standing is what a generation's earlier calls have come to.
type standing struct {
	// ifOpened and otherwise are the states before the digest's calls, if the log has an open and if it has none.
	ifOpened, otherwise        states
	opened, lateLabel, lateYes bool
}

// reset keeps the generation's buffers for the next one.
func (g *generation) reset(n name, first position) {
	*g = generation{
		standing: standing{ifOpened: absent, otherwise: anyState}, first: first, sealedSince: forever, endedSince: forever,
		name: append(g.name[:0], n...), digest: g.digest[:0], unstamped: g.unstamped[:0],
	}
}

func (g *generation) starts() states {
	if g.opened {
		return g.ifOpened
	}
	return g.otherwise
}

// conflicts says that the call is an open with another hash than the generation's.
func (g *generation) conflicts(c *call) bool {
	return c.op == opOpen && c.hash != 0 && g.hash != 0 && c.hash != g.hash
}

// arrive takes in all of a call that no other line can make harmless.
func (g *generation) arrive(c call) {
	switch {
	case c.op == opOpen:
		g.open(c.hash)
	case c.outcome == declined:
	case c.op == opSeal && !c.byLane:
		g.sealedSince = min(g.sealedSince, c.start)
	case c.op == opSeal && (g.laneSeal == nil || c.end < g.laneSeal.end):
		g.laneSeal = new(c)
	case c.compensatedAgain && g.compensated == nil:
		g.compensated = new(c)
	case c.outcome == rejected:
		return
	case c.answer == yes && g.hash == 0:
		g.unstamped = append(g.unstamped, c)
	}
	g.stamp(&c)
	g.digest.add(&c)
}

func (g *generation) open(hash uint32) {
	g.opened = true
	if hash == 0 || g.hash != 0 {
		return
	}
	g.hash = hash
	g.digest = slices.DeleteFunc(g.digest, func(e entry) bool { return e.answer == yes && e.outcome != rejected })
	for i := range g.unstamped {
		g.stamp(&g.unstamped[i])
		g.digest.add(&g.unstamped[i])
	}
	g.unstamped = g.unstamped[:0]
}

func (g *generation) stamp(c *call) {
	if c.answer == yes && c.hash != 0 && g.hash != 0 && c.hash != g.hash {
		c.answer = misstamped
	}
}

// ripen takes in the rest of a call, once every call that started before its end has arrived.
//
// A rejected yes is the one class that is allowed, then forbidden, then allowed again, so the digest
// keeps apart those that may have come before the record did.
func (g *generation) ripen(c *call) {
	g.stamp(c)
	// With no open to compare with, a yes that has a hash may have been rejected as misstamped.
	if c.outcome == rejected && c.answer == yes && (g.opened || c.hash == 0) {
		c.early = !g.digest.existsBefore(c.start)
		g.digest.add(c)
	}
}
