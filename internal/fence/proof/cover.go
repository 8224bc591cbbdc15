package proof

import (
	"slices"

	"github.com/fencesim/fencesim/internal/priority"
	"github.com/fencesim/fencesim/sim"
)

// maxCases is the limit on the cases of one cover.
const maxCases = 2_000_000

// A cover finds an inductive invariant of a slice: a list of cases, each a state of the parts with a
// stock, such that the start is in one of them, and every step from a state in one leads to a state in
// one. A property that no such step breaks holds in every history.
//
// It is enough to step from the fullest state of a case, because one more message or one more fault to
// spend never keeps a step from happening or changes what it does. For the same reason it is always
// safe to overstate a stock, so a message that has been sent often enough counts as endless.
type cover struct {
	*controls
	// goals are the properties in question. The work ends early once all of them may break.
	goals sim.Marks
	// many is the number of copies from which a message counts as endless.
	many      uint8
	keepGoing func()

	marks sim.Marks
	// judgesRest says that a goal is judged at rest. Only then does it matter which messages are sure.
	judgesRest bool
	queue      priority.Queue[*coverCase]
	cases      int
}

// A coverCase is one case of the invariant.
type coverCase struct {
	control *control
	stock   stock
	width   int
	number  int
	// dropped says that a later case includes this one.
	dropped bool
}

// run returns the marks that some history may raise. No history raises any other among the goals.
func (c *cover) run() sim.Marks {
	c.judgesRest = c.goals&c.table.OfKind(sim.AtRest) != 0
	var budgets stock
	for _, fault := range c.table.Faults {
		budgets = append(budgets, amount{most: uint8(min(fault.Limit, endless))})
	}
	c.follow(c.first(), c.flood(budgets))
	for len(c.queue) > 0 && c.goals&^c.marks != 0 {
		c.keepGoing()
		if next := c.queue.Take(); !next.dropped {
			c.expand(next.control, next.stock)
		}
	}
	return c.marks &^ sim.Halt
}

// expand takes every step that a case allows.
func (c *cover) expand(from *control, have stock) {
	spendable := func(budget int) bool { return budget != sim.NoFault && have[budget].most > 0 }
	for _, m := range c.ownMoves(from) {
		if m.fault == sim.NoFault {
			c.follow(m, have)
		} else if spendable(m.fault) {
			c.follow(m, have.take(m.fault))
		}
	}

	resting := !from.busy
	for place := len(c.table.Faults); place < len(have); place++ {
		if have[place].most == 0 || c.isLoose(c.message(place).To[0]) {
			continue
		}
		// A drop matters only in that it can leave the system at rest.
		if have[place].sure && c.message(place).Droppable && spendable(c.table.Drops) {
			c.add(from, have.take(place).take(c.table.Drops))
		}
		m := c.delivery(from, place)
		if m == nil {
			continue
		}
		resting = resting && !have[place].sure
		c.follow(m, have.take(place))
		if have[place].most != endless && spendable(c.table.Duplicates) {
			c.follow(m, have.take(c.table.Duplicates))
		}
	}
	if resting {
		c.marks |= c.restMarks(from)
	}
}

// follow adds the case that a move leads to.
func (c *cover) follow(m *move, have stock) {
	c.marks |= m.marks
	if m.marks&sim.Halt != 0 {
		return
	}
	if len(m.sends) > 0 {
		have = have.grown(c.places())
	}
	unlimited := func(budget int) bool { return budget != sim.NoFault && have[budget].most == endless }
	news := false
	for i, place := range m.sends {
		sent := &have[place]
		if c.isLoose(c.message(place).To[0]) {
			news = news || sent.most == 0
			sent.most = endless
			continue
		}
		// Two copies from one step may be one for each of many unfinished calls, of which a state shows two.
		if sent.most >= c.many-1 || unlimited(c.table.Duplicates) || slices.Contains(m.sends[:i], place) {
			sent.most = endless
		} else {
			sent.most++
		}
		freeToLose := c.message(place).Droppable && unlimited(c.table.Drops)
		sent.sure = c.judgesRest && !freeToLose
	}
	if news {
		have = c.flood(have)
	}
	c.add(m.to, have)
}

// add puts a case in the invariant, unless one that is there includes it.
func (c *cover) add(to *control, have stock) {
	width := have.width()
	for _, known := range slices.Backward(to.cases) {
		if known.width >= width && known.stock.includes(have) {
			return
		}
	}
	to.cases = slices.DeleteFunc(to.cases, func(known *coverCase) bool {
		known.dropped = known.width < width && have.includes(known.stock)
		return known.dropped
	})
	c.cases++
	if c.cases > maxCases {
		refuse(noBound, "the proof passed its limit of %d cases", maxCases)
	}
	fresh := &coverCase{control: to, stock: have, width: width, number: c.cases}
	to.cases = append(to.cases, fresh)
	c.queue.Add(fresh)
}

// Before puts the widest case first, as what follows from it will include most of the others.
func (c *coverCase) Before(other *coverCase) bool {
	if c.width != other.width {
		return c.width > other.width
	}
	return c.number < other.number
}
