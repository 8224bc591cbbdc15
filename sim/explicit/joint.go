package explicit

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A joint is a restart, or a step of several parts.
type joint struct {
	input *sim.Input
	index int // in expander.joint
	slots slotSet
	// lastHop is the one that it made the last time, which it mostly makes again.
	lastHop uint32
}

// An undo is the number that a slot had before a joint step.
type undo struct{ slot, id uint32 }

func (x *expander[K]) addJoint(input *sim.Input) {
	if !slices.ContainsFunc(x.joint, func(j *joint) bool { return j.input == input }) {
		x.joint = append(x.joint, &joint{input: input, index: len(x.joint), slots: slotsOf(input.To)})
	}
}

// together appends the successor by a joint step, if that is possible. Its parts may send to one slot,
// and to each other, so each sees the numbers as the one before left them.
func (x *expander[K]) together(out []successor[K], k, next K, index uint32, j *joint) []successor[K] {
	ids := x.codec.numbers
	step := sim.Step{Kind: j.input.Kind, Input: j.input}
	if j.input.Unanimous && !x.allAllow(step) {
		return out
	}
	made := hop{step: step}
	halted := false
	x.undo = x.undo[:0]
	for _, part := range j.input.To {
		m := x.share(&x.slots[part.Index], ids[part.Index], j)
		if m.outcome == nil {
			continue
		}
		made.awake |= x.hops[m.hop].awake
		next = xor(next, m.delta)
		x.renumber(part.Index, m.to)
		if m.marks&x.wanted != 0 {
			x.mark(len(out), m.marks, m.outcome.Findings)
		}
		halted = m.marks&sim.Halt != 0
		if halted {
			break
		}
		for _, to := range m.sends {
			a := x.arrival(to, ids[to.slot])
			next = xor(next, a.delta)
			x.renumber(int(to.slot), a.to)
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
	if halted {
		next = k
	}
	if x.hops[j.lastHop] != made {
		j.lastHop = x.hopID(made)
	}
	return append(out, successor[K]{next, index, j.lastHop})
}

func (x *expander[K]) allAllow(step sim.Step) bool {
	return !slices.ContainsFunc(step.Input.To, func(p *sim.Part) bool {
		return !p.Allows(x.slots[p.Index].values[x.codec.numbers[p.Index]].state, step)
	})
}

// renumber changes a slot's number until the end of a joint step.
func (x *expander[K]) renumber(slot int, id uint32) {
	x.undo = append(x.undo, undo{uint32(slot), x.codec.numbers[slot]})
	x.codec.numbers[slot] = id
}

// share returns a value's move in a joint step. It has no outcome if the slot takes no part.
func (x *expander[K]) share(s *slot[K], id uint32, j *joint) *move[K] {
	if shares := s.values[id].shares; j.index < len(shares) && shares[j.index] != nil {
		return shares[j.index]
	}
	return x.learnShare(s, id, j)
}

func (x *expander[K]) learnShare(s *slot[K], id uint32, j *joint) *move[K] {
	v := s.values[id]
	var m move[K]
	if step := (sim.Step{Kind: j.input.Kind, Input: j.input}); s.part.Allows(v.state, step) {
		m = x.learnMove(s, id, step)
	}
	v.shares = append(v.shares, make([]*move[K], len(x.joint)-len(v.shares))...)
	v.shares[j.index] = &m
	return &m
}
