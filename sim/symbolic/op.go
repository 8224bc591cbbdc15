package symbolic

import (
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/memory"
	"github.com/fencesim/fencesim/sim/internal/numbering"
)

// An op is what a step does at one level, linked to what it does further down. Equal ops are the
// same pointer, so steps that end alike share their cached work.
type op struct {
	action
	tag  uint32
	arcs []packedArc // by value, learned when first needed
}

type action struct {
	level int
	// take is the step that needs a message of this level in flight.
	take sim.Step
	// give is the messages that join this level, or the signals that its observer hears.
	give batch
	// handle is the step of this level's part. The op passes only the states in which the handler's
	// effects on the levels above are those of the batch above, as they have been applied by then.
	handle sim.Step
	above  batch
	// reading is the place of a probe that looks at this level.
	reading reading
	next    *op
}

// A batch numbers a list of messages and signals. Batch 0 is empty.
type batch uint32

// batches numbers the lists. The empty one must be given first.
type batches struct {
	lists numbering.List[string, []*sim.Input]
}

func (b *batches) items(number batch) []*sim.Input { return b.lists.Items[number] }

func (b *batches) number(inputs []*sim.Input) batch {
	return batch(b.lists.Number(numbering.Fingerprint(inputs), inputs))
}

// An arc is what an op does to one value.
type arc struct {
	kind  arcKind
	to    uint32
	marks sim.Marks
	next  *op
}

// A packedArc is a third of the size, as the arcs of a model with large parts take most of the memory.
type packedArc struct {
	to uint32
	// rest is the place in relation.arcs of one that differs only in its to.
	rest uint32
}

// arc returns what an op is known to do to a value.
func (r *relation) arc(o *op, value uint32) arc {
	if int(value) >= len(o.arcs) {
		return arc{}
	}
	packed := o.arcs[value]
	a := r.arcs.Items[packed.rest]
	a.to = packed.to
	return a
}

func (r *relation) setArc(o *op, value uint32, a arc) {
	rest := arc{kind: a.kind, marks: a.marks, next: a.next}
	o.arcs = memory.Extend(o.arcs, int(value))
	o.arcs[value] = packedArc{a.to, r.arcs.Number(rest, rest)}
}

type arcKind uint8

const (
	unlearned arcKind = iota
	blocked
	passes
	halts
)

// A group is steps that are applied as one, each listed at the highest level that it touches.
type group struct {
	tag uint32
	// events is by level, from top on. No step starts above or below those.
	events [][]event
	top    int
}

// at returns the events that start at a level.
func (g *group) at(level int) []event {
	if level < g.top || level >= g.depth() {
		return nil
	}
	return g.events[level-g.top]
}

// depth is the first level from which on no event starts.
func (g *group) depth() int { return g.top + len(g.events) }

// An event is the first op of a step. A probe has no step.
type event struct {
	*op
	step sim.Step
}

func (g *group) add(e event) {
	if len(g.events) == 0 {
		g.top = e.level
	}
	if e.level < g.top {
		g.events = append(make([][]event, g.top-e.level), g.events...)
		g.top = e.level
	}
	g.events = memory.Extend(g.events, e.level-g.top)
	g.events[e.level-g.top] = append(g.events[e.level-g.top], e)
}
