package explicit

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// An expander lists the successors of a key. Only one goroutine uses it, and with it the table.
type expander[K key] struct {
	ctx     context.Context
	table   *sim.Table
	codec   codec[K]
	slots   []slot[K]
	budgets []*budget[K]
	byLeft  map[string]uint32
	joint   []*joint
	hopIDs  map[hop]uint32
	hops    []hop // the first is that of a start
	undo    []undo
	states  []sim.StateID // for partStates

	// withIdle keeps the steps that change nothing, which only a count of histories needs.
	withIdle bool
	// A transition with one of the wanted marks is added to marked.
	wanted sim.Marks
	marked []marked
}

// A budget is what is left of all the faults.
type budget[K key] struct {
	left   []int
	total  int
	allows uint64 // as value.offers
	after  []K    // by fault: the change in spending one, or zero until it is needed
}

type successor[K key] struct {
	key         K
	parent, hop uint32
}

type marked struct {
	at       int // among the successors
	marks    sim.Marks
	findings []sim.Finding
}

// newExpander gives the start number 0 in every field, so the first key is all zeros.
func newExpander[K key](ctx context.Context, table *sim.Table, start *sim.State) *expander[K] {
	x := &expander[K]{
		ctx: ctx, table: table, codec: newCodec[K](len(table.Parts) + 1), slots: make([]slot[K], len(table.Parts)),
		byLeft: map[string]uint32{}, hopIDs: map[hop]uint32{}, hops: []hop{{awake: allSlots}},
	}
	for _, restart := range table.Restarts {
		x.addJoint(restart)
	}
	for i, part := range table.Parts {
		x.slots[i] = slot[K]{part: part, ids: map[string]uint32{}, byItems: map[string]int{}}
		inbox := slices.DeleteFunc(slices.Clone(start.Network), func(m *sim.Input) bool { return m.To[0] != part })
		x.value(&x.slots[i], start.Parts[i], inbox)
	}
	x.budget(start.Left)
	return x
}

// expand appends the successors of a state by the steps of the slots that are awake. A step that
// halts leads back to the state itself.
func (x *expander[K]) expand(out []successor[K], k K, index uint32, awake slotSet) (_ []successor[K], quiet bool) {
	ids := x.codec.decode(k)
	left := x.budgets[ids[len(x.slots)]]
	var offers uint64
	for i := range x.slots {
		v := x.slots[i].values[ids[i]]
		if !v.listed {
			x.list(&x.slots[i], v)
		}
		offers |= v.offers
		if awake>>(i%64)&1 == 0 {
			continue
		}
		for kinds := v.offers & left.allows; kinds != 0; kinds &= kinds - 1 {
			kind := bits.TrailingZeros64(kinds)
			if v.moves[kind] == nil {
				x.learnMoves(&x.slots[i], ids[i], kind-1)
			}
			base := k
			if kind > 0 {
				base = xor(k, x.spend(left, kind-1))
			}
			moves := v.moves[kind]
			for j := range moves {
				m := &moves[j]
				if m.idle && !x.withIdle {
					break
				}
				next := xor(base, m.delta)
				if len(m.sends) > 0 || m.marks != 0 {
					next = x.finish(m, k, next, len(out))
				}
				out = append(out, successor[K]{next, index, m.hop})
			}
		}
	}
	quiet = offers&offerBit(sim.NoFault) == 0
	for _, j := range x.joint {
		fault := j.input.Fault
		switch {
		case fault == sim.NoFault:
			before := len(out)
			out = x.together(out, k, k, index, j)
			quiet = quiet && len(out) == before
		case left.left[fault] > 0 && (j.slots&awake != 0 || awake == allSlots):
			out = x.together(out, k, xor(k, x.spend(left, fault)), index, j)
		}
	}
	return out, quiet
}

// finish adds to a move of one slot what it does to others, and notes its marks for the successor at this place.
func (x *expander[K]) finish(m *move[K], k, next K, at int) K {
	if m.marks&x.wanted != 0 {
		x.mark(at, m.marks, m.outcome.Findings)
	}
	for _, to := range m.sends {
		a := x.arrival(to, x.codec.numbers[to.slot])
		next = xor(next, a.delta)
		if a.marks&x.wanted != 0 {
			x.mark(at, a.marks, *a.findings)
		}
	}
	if m.marks&sim.Halt != 0 {
		return k
	}
	return next
}

func (x *expander[K]) arrival(to send, id uint32) *arrival[K] {
	if received := x.slots[to.slot].values[id].received; int(to.parcel) < len(received) && received[to.parcel].known {
		return &received[to.parcel]
	}
	return x.learnArrival(to, id)
}

func (x *expander[K]) mark(at int, marks sim.Marks, findings []sim.Finding) {
	x.marked = append(x.marked, marked{at, marks, findings})
}

// partStates returns the parts' states in the key that was last decoded.
func (x *expander[K]) partStates() []sim.StateID {
	x.states = x.states[:0]
	for i := range x.slots {
		x.states = append(x.states, x.slots[i].values[x.codec.numbers[i]].state)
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

func (x *expander[K]) budget(left []int) uint32 {
	name := fmt.Sprint(left)
	if _, known := x.byLeft[name]; !known {
		b := &budget[K]{left: left, allows: offerBit(sim.NoFault), after: make([]K, len(left))}
		for fault, n := range left {
			b.total += n
			if n > 0 {
				b.allows |= offerBit(fault)
			}
		}
		x.byLeft[name] = uint32(len(x.budgets))
		x.budgets = append(x.budgets, b)
	}
	return x.byLeft[name]
}

// spend returns the change to the key being expanded, whose budget is b.
func (x *expander[K]) spend(b *budget[K], fault int) K {
	if b.after[fault] == *new(K) {
		x.learnSpend(b, fault)
	}
	return b.after[fault]
}

func (x *expander[K]) learnSpend(b *budget[K], fault int) {
	left := slices.Clone(b.left)
	left[fault]--
	b.after[fault] = x.codec.change(len(x.slots), x.codec.numbers[len(x.slots)], x.budget(left))
}

func (x *expander[K]) budgetOf(k K) *budget[K] { return x.budgets[x.codec.decode(k)[len(x.slots)]] }
