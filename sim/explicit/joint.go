package explicit

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A joint is a restart, or a step of several parts.
type joint[K key] struct {
	input *sim.Input
	slots slotSet
	// shares has, for each of its parts and by value, the move that the part makes in it.
	shares [][]share[K]
	// plainHop is the hop that it makes if it sends nothing. lastHop is the one that it made the last time otherwise.
	plainHop, lastHop uint32
}

// A share is one part's move in a joint step. It has no details if the part stays out.
type share[K key] struct {
	move[K]
	learned bool
	// plain says that the part is in, changes only itself, and does not halt.
	plain bool
}

// An undo is the number that a slot had before a joint step.
type undo struct{ slot, id uint32 }

func (x *expander[K]) newJoint(input *sim.Input) *joint[K] {
	step := sim.Step{Kind: input.Kind, Input: input}
	return &joint[K]{
		input: input, slots: slotsOf(input.To), shares: make([][]share[K], len(input.To)),
		plainHop: x.hopID(hop{step, touchedBy(step, &sim.Outcome{})}),
	}
}

func (x *expander[K]) addJoint(input *sim.Input) {
	if !slices.ContainsFunc(x.joint, func(j *joint[K]) bool { return j.input == input }) {
		x.joint = append(x.joint, x.newJoint(input))
	}
}

// together appends the successor by a joint step, if that is possible. Next is the key with the step's fault spent.
func (x *expander[K]) together(out []successor[K], k, next K, index uint32, j *joint[K]) []successor[K] {
	plain := next
	for at, part := range j.input.To {
		shares, id := j.shares[at], int(x.codec.numbers[part.Index])
		if id >= len(shares) || !shares[id].plain || shares[id].marks&x.wanted != 0 {
			return x.inTurn(out, k, next, index, j)
		}
		plain = xor(plain, shares[id].delta)
	}
	return append(out, successor[K]{plain, index, j.plainHop})
}

// inTurn is together for any shares. The parts may send to one slot, and to each other, so each sees the
// numbers as the one before left them.
func (x *expander[K]) inTurn(out []successor[K], k, next K, index uint32, j *joint[K]) []successor[K] {
	ids := x.codec.numbers
	step := sim.Step{Kind: j.input.Kind, Input: j.input}
	if j.input.Unanimous && !x.allAllow(step) {
		return out
	}
	made := hop{step: step}
	halted := false
	x.undo = x.undo[:0]
	for at, part := range j.input.To {
		id := ids[part.Index]
		if int(id) >= len(j.shares[at]) || !j.shares[at][id].learned {
			x.learnShare(j, at, step)
		}
		m := &j.shares[at][id]
		if m.details == nil {
			continue
		}
		made.touched |= x.hops.Items[m.hop].touched
		next = xor(next, m.delta)
		x.renumber(part.Index, m.to)
		if m.marks&x.wanted != 0 {
			x.marked = append(x.marked, marked{len(out), &m.report})
		}
		halted = m.marks&sim.Halt != 0
		if halted {
			break
		}
		for _, p := range m.parcels {
			a := x.receive(p, len(out))
			next = xor(next, a.delta)
			x.renumber(p.slot, a.to)
		}
	}
	if len(x.undo) == 0 {
		return out
	}
	for i := len(x.undo) - 1; i >= 0; i-- {
		ids[x.undo[i].slot] = x.undo[i].id
	}
	if halted {
		next = k
	}
	if x.hops.Items[j.lastHop] != made {
		j.lastHop = x.hopID(made)
	}
	return append(out, successor[K]{next, index, j.lastHop})
}

func (x *expander[K]) allAllow(step sim.Step) bool {
	return !slices.ContainsFunc(step.Input.To, func(p *sim.Part) bool { return !p.Allows(x.stateOf(p.Index), step) })
}

// renumber changes a slot's number until the end of a joint step.
func (x *expander[K]) renumber(slot int, id uint32) {
	x.undo = append(x.undo, undo{uint32(slot), x.codec.numbers[slot]})
	x.codec.numbers[slot] = id
}

// learnShare learns the share of a joint step's part at this place, for the value that the part has now.
func (x *expander[K]) learnShare(j *joint[K], at int, step sim.Step) {
	part := j.input.To[at]
	id := x.codec.numbers[part.Index]
	s := share[K]{learned: true}
	if part.Allows(x.stateOf(part.Index), step) {
		s.move = x.learnMove(&x.slots[part.Index], id, step)
		s.plain = s.simple && len(s.parcels) == 0 && s.hop == j.plainHop
	}
	j.shares[at] = grown(j.shares[at], id)
	j.shares[at][id] = s
}
