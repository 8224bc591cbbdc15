package explicit

import (
	"context"
	"math/bits"
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/numbering"
)

// An expander lists the successors of a key. Only one goroutine uses it, and with it the table.
type expander[K key] struct {
	ctx   context.Context
	table *sim.Table
	// codec has a field for each slot, one for the budget, and one that is always 0.
	codec   codec[K]
	slots   []slot[K]
	budgets numbering.List[string, *budget[K]]
	// restarts is by kind, and joint has the other steps of several parts, as they turn up.
	restarts [64]*joint[K]
	joint    []*joint[K]
	sleep
	// empty is the parcel that changes nothing. A move with no other has it, which spares expand a branch.
	empty  *parcel[K]
	undo   []undo
	states []sim.StateID // for partStates

	// idles says that some state has a step that changes nothing. Such steps are left out.
	idles bool
	// A transition with one of the wanted marks is added to marked.
	wanted sim.Marks
	marked []marked
}

type successor[K key] struct {
	key         K
	parent, hop uint32
}

type marked struct {
	at int // among the successors
	*report
}

// newExpander gives the start number 0 in every field, so the first key is all zeros.
func newExpander[K key](ctx context.Context, table *sim.Table, start *sim.State) *expander[K] {
	parts := len(table.Parts)
	x := &expander[K]{
		ctx: ctx, table: table, codec: newCodec[K](parts + 2), slots: make([]slot[K], parts), sleep: newSleep(table),
		empty: &parcel[K]{slot: parts + 1, arrivals: []arrival[K]{{simple: true}}},
	}
	for _, restart := range table.Restarts {
		x.restarts[kindOf(restart.Fault)] = x.newJoint(restart)
	}
	for i, part := range table.Parts {
		x.slots[i] = slot[K]{part: part, parcels: map[string]*parcel[K]{}}
		inbox := slices.DeleteFunc(slices.Clone(start.Network), func(m *sim.Input) bool { return m.To[0] != part })
		x.slots[i].value(start.Parts[i], inbox)
	}
	x.budgetID(start.Left)
	return x
}

// expand appends the successors of a state by the steps of the slots that are awake. A step that
// halts leads back to the state itself.
func (x *expander[K]) expand(out []successor[K], k K, index uint32, awake *awake) (_ []successor[K], quiet bool) {
	left := x.budgetOf(k)
	if left.spend == nil {
		x.learnSpending(left)
	}
	ids := x.codec.numbers
	// Most of a search's time goes in this loop, so a simple move makes no call.
	for _, i := range awake.slots {
		s := &x.slots[i]
		if s.menus[ids[i]].unlearned&left.allows != 0 {
			x.learnMenu(s, ids[i], left.allows)
		}
		menu := &s.menus[ids[i]]
		allowed := menu.offered & left.allows
		for j := range menu.moves {
			m := &menu.moves[j]
			fromHere := allowed >> (m.kind % 64)
			if fromHere == 0 {
				break
			}
			if fromHere&1 == 0 {
				continue
			}
			next := xor(xor(k, m.delta), left.spend[m.kind])
			arrivals, id := m.first.arrivals, int(ids[m.first.slot])
			if id < len(arrivals) && arrivals[id].simple && m.simple && m.marks&x.wanted == 0 {
				next = xor(next, arrivals[id].delta)
			} else {
				next = x.finish(m, k, next, len(out))
			}
			out = append(out, successor[K]{next, index, m.hop})
		}
	}
	for due := awake.restarts & left.allows; due != 0; due &= due - 1 {
		kind := bits.TrailingZeros64(uint64(due))
		out = x.together(out, k, xor(k, left.spend[kind]), index, x.restarts[kind])
	}
	quiet = x.slotsRest()
	for _, j := range x.joint {
		kind := kindOf(j.input.Fault)
		switch {
		case j.input.Fault == sim.NoFault:
			before := len(out)
			out = x.together(out, k, k, index, j)
			quiet = quiet && len(out) == before
		case left.allows>>kind&1 != 0 && awake.meets(j.slots):
			out = x.together(out, k, xor(k, left.spend[kind]), index, j)
		}
	}
	return out, quiet
}

// slotsRest says that no slot has a step of its own but faults, in the state being expanded. A slot that sleeps
// has the value that it had in the state before, so its menu is known too.
func (x *expander[K]) slotsRest() bool {
	for _, i := range x.ranking {
		if x.slots[i].menus[x.codec.numbers[i]].offered&faultless != 0 {
			return false
		}
	}
	return true
}

// finish adds to a move of one slot what it does to others, and notes its marks for the successor at this place.
func (x *expander[K]) finish(m *move[K], k, next K, at int) K {
	if m.marks&x.wanted != 0 {
		x.marked = append(x.marked, marked{at, &m.report})
	}
	for _, p := range m.parcels {
		next = xor(next, x.receive(p, at).delta)
	}
	if m.marks&sim.Halt != 0 {
		return k
	}
	return next
}

// receive is arrival, and notes its marks for the successor at this place.
func (x *expander[K]) receive(p *parcel[K], at int) *arrival[K] {
	a := x.arrival(p)
	if !a.simple && a.report.marks&x.wanted != 0 {
		x.marked = append(x.marked, marked{at, a.report})
	}
	return a
}

// stateOf returns a part's state in the key that was last decoded.
func (x *expander[K]) stateOf(slot int) sim.StateID {
	return x.slots[slot].values.Items[x.codec.numbers[slot]].state
}

// partStates is stateOf for all parts.
func (x *expander[K]) partStates() []sim.StateID {
	x.states = x.states[:0]
	for i := range x.slots {
		x.states = append(x.states, x.stateOf(i))
	}
	return x.states
}

// judgeState returns the marks of the state that was last expanded, as sim.State.Judge does.
func (x *expander[K]) judgeState(quiet bool) (marks sim.Marks) {
	states := x.partStates()
	for _, check := range x.table.Always {
		marks |= check.Judge(states).Marks
	}
	if !quiet {
		return marks
	}
	for i, part := range x.table.Parts {
		marks |= part.AtRest(states[i]).Marks
	}
	for _, check := range x.table.AtRest {
		marks |= check.Judge(states).Marks
	}
	return marks
}
