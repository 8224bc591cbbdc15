package symbolic

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// asksHandler says that learning an arc runs the model's code, which must only ever see what a
// history reaches. The levels above have let the step through, but those below must be asked first.
func (r *relation) asksHandler(o *op, value uint32) bool {
	part := r.levels[o.level].part
	return part != nil && (!o.rest || part.Idle(sim.StateID(value))) && (o.handle == nil || part.Handles(sim.StateID(value), o.handle))
}

func (r *relation) learn(o *op, value uint32) arc {
	level, state := &r.levels[o.level], sim.StateID(value)
	switch part := level.part; {
	case o.rest && part == nil && value == 0:
		return arc{kind: passes, next: o.next}
	case o.rest && part != nil && part.Idle(state):
		return arc{passes, value, part.AtRest(state).Marks, o.next}
	case o.rest:
		return arc{kind: blocked}
	case part == nil:
		return r.learnNetwork(o, level.bags.items(batch(value)))
	case o.handle == nil:
		heard := arc{kind: passes, to: value, next: o.next}
		for _, signal := range r.batches.items(o.give) {
			outcome := part.Apply(sim.StateID(heard.to), signal)
			heard.to, heard.marks = uint32(outcome.Next), heard.marks|outcome.Marks
		}
		return heard
	case part.Handles(state, o.handle):
		return r.learnOutcome(o, part, part.Apply(state, o.handle))
	case len(o.handle.To) > 1 && o.above == 0:
		return arc{kind: passes, to: value} // it sits out a step of its node
	}
	return arc{kind: blocked}
}

func (r *relation) learnNetwork(o *op, bag []*sim.Input) arc {
	if bag = slices.Clone(bag); o.take.Input != nil {
		if !slices.Contains(bag, o.take.Input) {
			return arc{kind: blocked}
		}
		bag = r.table.Take(bag, o.take)
	}
	for _, message := range r.batches.items(o.give) {
		bag = r.table.Send(bag, message)
	}
	return arc{kind: passes, to: uint32(r.levels[o.level].bags.number(bag)), next: o.next}
}

func (r *relation) learnOutcome(o *op, part *sim.Part, outcome *sim.Outcome) arc {
	if outcome.Marks&sim.Halt != 0 {
		return arc{kind: halts, marks: outcome.Marks, next: o.next}
	}
	var above, below []*sim.Input
	if !r.place(outcome.Sends) {
		return arc{kind: blocked} // until the next layout
	}
	for _, input := range slices.Concat(outcome.Sends, outcome.Signals) {
		if r.levelOf(input) < o.level {
			above = append(above, input)
		} else {
			below = append(below, input)
		}
	}
	r.meetState(part, outcome.Next)
	for _, message := range outcome.Sends {
		r.meetInput(message)
	}
	v := variant{part, o.handle, r.batches.number(above)}
	if r.register(v); v.above != o.above {
		return arc{kind: blocked}
	}
	actions := r.gifts(below)
	if o.next != nil {
		actions = append(actions, action{level: o.next.level, take: o.next.take})
	}
	return arc{passes, uint32(outcome.Next), outcome.Marks, r.chain(actions)}
}
