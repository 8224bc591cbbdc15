package symbolic

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// asksHandler says that learning an arc runs the model's code, which must only ever see what a
// history reaches. The levels above have let the step through, but those below must be asked first.
func (r *relation) asksHandler(o *op, value uint32) bool {
	part := r.levels[o.level].part
	switch {
	case part == nil || o.reading.probe != nil:
		return false
	case o.handle.Input == nil || o.handle.Kind == sim.Deliver:
		return true
	}
	return part.Allows(sim.StateID(value), o.handle)
}

func (r *relation) learn(o *op, value uint32) arc {
	level := &r.levels[o.level]
	state := sim.StateID(value)
	switch part := level.part; {
	case o.reading.probe != nil:
		return r.learnReading(o.reading, value)
	case part == nil:
		return r.learnNetwork(o, level.bags.items(batch(value)))
	case o.handle.Input == nil:
		heard := arc{kind: passes, to: value, next: o.next}
		for _, signal := range r.batches.items(o.give) {
			outcome := part.Apply(sim.StateID(heard.to), signal)
			heard.to = uint32(outcome.Next)
			heard.marks |= outcome.Marks
		}
		return heard
	case !part.Allows(state, o.handle):
		if o.handle.Input.Together && len(o.handle.Input.To) > 1 && o.above == 0 {
			return arc{kind: passes, to: value} // it sits out a step of its node
		}
		return arc{kind: blocked}
	case !o.handle.Handled() && !o.handle.Input.Watched:
		return arc{kind: passes, to: value, next: o.next}
	default:
		return r.learnOutcome(o, part, part.Take(state, o.handle))
	}
}

func (r *relation) learnNetwork(o *op, bag []*sim.Input) arc {
	bag = slices.Clone(bag)
	if o.take.Input != nil {
		if !slices.Contains(slices.Collect(sim.Heads(bag)), o.take.Input) {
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
	v := variant{part, o.handle.Input, r.batches.number(above)}
	r.register(v)
	if v.above != o.above {
		return arc{kind: blocked}
	}
	actions := r.gifts(below)
	if o.next != nil {
		actions = append(actions, action{level: o.next.level, take: o.next.take})
	}
	return arc{passes, uint32(outcome.Next), outcome.Marks, r.chain(actions)}
}
