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
	joint   []*sim.Input // steps of a whole node
	stepIDs map[sim.Step]uint32
	named   []sim.Step
	undo    []undo
	states  []sim.StateID // for partStates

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
	key          K
	parent, step uint32
}

type marked struct {
	at       int // among the successors
	marks    sim.Marks
	findings []sim.Finding
}

type undo struct{ slot, id uint32 }

// newExpander gives the start number 0 in every field, so the first key is all zeros.
func newExpander[K key](ctx context.Context, table *sim.Table, start *sim.State) *expander[K] {
	x := &expander[K]{
		ctx: ctx, table: table, codec: newCodec[K](len(table.Parts) + 1), slots: make([]slot[K], len(table.Parts)),
		byLeft: map[string]uint32{}, stepIDs: map[sim.Step]uint32{}, joint: slices.Clone(table.Restarts),
	}
	for i, part := range table.Parts {
		x.slots[i] = slot[K]{part: part, ids: map[string]uint32{}, byItems: map[string]int{}}
		inbox := slices.DeleteFunc(slices.Clone(start.Network), func(m *sim.Input) bool { return m.To[0] != part })
		x.value(&x.slots[i], start.Parts[i], inbox)
	}
	x.budget(start.Left)
	return x
}

// expand appends the successors of a state. A step that halts leads back to the state itself.
func (x *expander[K]) expand(out []successor[K], k K, index uint32) (_ []successor[K], quiet bool) {
	ids := x.codec.decode(k)
	left := x.budgets[ids[len(x.slots)]]
	quiet = true
	for i := range x.slots {
		v := x.slots[i].values[ids[i]]
		if !v.listed {
			x.list(&x.slots[i], v)
		}
		quiet = quiet && v.offers&offerBit(sim.NoFault) == 0
		for kinds := v.offers & left.allows; kinds != 0; kinds &= kinds - 1 {
			kind := bits.TrailingZeros64(kinds)
			if v.moves[kind] == nil {
				x.learnMoves(&x.slots[i], ids[i], kind-1)
			}
			base, moves := k, v.moves[kind]
			if kind > 0 {
				base = xor(k, x.spend(left, kind-1))
			}
			for j := range moves {
				m := &moves[j]
				next := xor(base, m.delta)
				if m.marks&x.wanted != 0 {
					x.mark(len(out), m.marks, m.outcome.Findings)
				}
				for _, to := range m.sends {
					a := x.arrival(to, ids[to.slot])
					next = xor(next, a.delta)
					if a.marks&x.wanted != 0 {
						x.mark(len(out), a.marks, *a.findings)
					}
				}
				if m.marks&sim.Halt != 0 {
					next = k
				}
				out = append(out, successor[K]{next, index, m.step})
			}
		}
	}
	for _, input := range x.joint {
		if input.Fault == sim.NoFault {
			before := len(out)
			out = x.together(out, k, k, index, input)
			quiet = quiet && len(out) == before
		} else if left.left[input.Fault] > 0 {
			out = x.together(out, k, xor(k, x.spend(left, input.Fault)), index, input)
		}
	}
	return out, quiet
}

// together appends the successor by a step of a whole node. Its parts may send to one slot, and to
// each other, so each sees the numbers as the one before left them.
func (x *expander[K]) together(out []successor[K], k, next K, index uint32, input *sim.Input) []successor[K] {
	ids := x.codec.numbers
	if input.Unanimous && slices.ContainsFunc(input.To, func(p *sim.Part) bool {
		return !p.Allows(x.slots[p.Index].values[ids[p.Index]].state, sim.Step{Kind: sim.Own, Input: input})
	}) {
		return out
	}
	var step uint32
	var marks sim.Marks
	x.undo = x.undo[:0]
	set := func(slot int, id uint32, delta K) {
		x.undo = append(x.undo, undo{uint32(slot), ids[slot]})
		ids[slot] = id
		next = xor(next, delta)
	}
	for _, part := range input.To {
		if marks&sim.Halt != 0 {
			break
		}
		m := x.share(&x.slots[part.Index], ids[part.Index], input)
		if m == nil {
			continue
		}
		set(part.Index, m.to, m.delta)
		step = m.step
		marks |= m.marks
		if m.marks&x.wanted != 0 {
			x.mark(len(out), m.marks, m.outcome.Findings)
		}
		for _, to := range m.sends {
			a := x.arrival(to, ids[to.slot])
			set(int(to.slot), a.to, a.delta)
			if a.marks&x.wanted != 0 {
				x.mark(len(out), a.marks, *a.findings)
			}
		}
	}
	if len(x.undo) == 0 {
		return out
	}
	for i := len(x.undo) - 1; i >= 0; i-- {
		ids[x.undo[i].slot] = x.undo[i].id
	}
	if marks&sim.Halt != 0 {
		next = k
	}
	return append(out, successor[K]{next, index, step})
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

func (x *expander[K]) addJoint(input *sim.Input) {
	if !slices.Contains(x.joint, input) {
		x.joint = append(x.joint, input)
	}
}

func (x *expander[K]) stepID(step sim.Step) uint32 {
	if _, known := x.stepIDs[step]; !known {
		x.stepIDs[step] = uint32(len(x.named))
		x.named = append(x.named, step)
	}
	return x.stepIDs[step]
}
