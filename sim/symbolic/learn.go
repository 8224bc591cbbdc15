package symbolic

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// needsPass says that an arc can only be learned once the levels below have let its step through, as those
// above have. Learning it runs the model's code, which must only ever see what a history reaches.
func (r *relation) needsPass(o *op, value uint32) bool {
	level := &r.levels[o.level]
	switch {
	case o.next == nil:
		return false
	case o.handle.Input == nil:
		return o.give != 0 && r.batches.items(o.give)[0].From == nil
	}
	return o.handle.Input.From != nil || level.part.Allows(level.contents.Items[value].state, o.handle)
}

// mayApply is a quick look at whether the first op of an event is worth learning for a value.
func (r *relation) mayApply(o *op, value uint32) bool {
	level := &r.levels[o.level]
	c := level.contents.Items[value]
	if o.take.Input != nil {
		return isHead(c.bag, o.take.Input)
	}
	return o.handle.Input == nil || o.handle.Input.From != nil || level.part.Allows(c.state, o.handle)
}

// learn works out what an op does to a value.
func (r *relation) learn(o *op, value uint32) arc {
	if o.reading.probe != nil {
		return r.learnReading(o.reading, value)
	}
	level := &r.levels[o.level]
	c := level.contents.Items[value]
	c.bag = slices.Clip(c.bag)
	if o.take.Input != nil {
		if !isHead(c.bag, o.take.Input) {
			return arc{kind: blocked}
		}
		c.bag = r.table.Take(slices.Clone(c.bag), o.take)
	}
	a := arc{kind: passes, next: o.next}
	gifts := r.batches.items(o.give)
	if o.handle.Input != nil {
		a, gifts = r.learnHandling(o, &c)
	}
	if a.kind != passes {
		return a
	}
	for _, gift := range gifts {
		if gift.From != nil {
			c.bag = r.table.Send(c.bag, gift)
			continue
		}
		outcome := level.part.Apply(c.state, gift)
		c.state = outcome.Next
		a.marks |= outcome.Marks
	}
	a.to = level.number(c)
	return a
}

func isHead(bag []*sim.Input, message *sim.Input) bool {
	for head := range sim.Heads(bag) {
		if head == message {
			return true
		}
	}
	return false
}

// learnHandling moves a content to the state that its part's handler returns. It also returns the
// messages that the handler sends to this same level.
func (r *relation) learnHandling(o *op, c *content) (_ arc, here []*sim.Input) {
	part := r.levels[o.level].part
	input := o.handle.Input
	switch allowed := part.Allows(c.state, o.handle); {
	case !allowed && input.Together && len(input.To) > 1 && o.above == 0:
		return arc{kind: passes}, nil // it sits out a step of its node
	case !allowed:
		return arc{kind: blocked}, nil
	case !o.handle.Handled() && !input.Watched:
		return arc{kind: passes, next: o.next}, nil
	}
	outcome := part.Take(c.state, o.handle)
	switch {
	case outcome.Marks&sim.Halt != 0:
		return arc{kind: halts, marks: outcome.Marks, next: o.next}, nil
	case o.handle.Kind == sim.Deliver && r.table.Persistent && r.table.Duplicates == sim.NoFault && outcome.Idle(c.state):
		return arc{kind: blocked}, nil // it leads back to the same state
	}
	r.place(outcome.Sends)
	var above, below []*sim.Input
	for _, gift := range slices.Concat(outcome.Sends, outcome.Signals) {
		switch at := r.levelOf(gift); {
		case at < o.level:
			above = append(above, gift)
		case at > o.level:
			below = append(below, gift)
		default:
			here = append(here, gift)
		}
	}
	r.meetState(part, outcome.Next)
	for _, message := range outcome.Sends {
		r.meetInput(message)
	}
	v := variant{part, input, r.batches.number(above)}
	r.register(v)
	if v.above != o.above {
		return arc{kind: blocked}, nil
	}
	actions := r.gifts(below)
	if o.next != nil {
		actions = append(actions, action{level: o.next.level, take: o.next.take})
	}
	c.state = outcome.Next
	return arc{kind: passes, marks: outcome.Marks, next: r.chain(actions)}, here
}
