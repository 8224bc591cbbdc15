package symbolic

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/memory"
	"github.com/fencesim/fencesim/sim/internal/numbering"
)

// A relation is the steps of a table, laid over the levels and learned as the search meets them.
type relation struct {
	*layout
	ops     map[action]*op
	tags    uint32
	batches batches
	// arcs starts with the unlearned one.
	arcs numbering.List[arc, arc]
	// projections has a tag for each level.
	projections []uint32

	// transitions starts with the steps of single parts, by the fault that they spend plus one.
	transitions []*transition
	// free is the steps that saturation applies: those of one part that spend no budget.
	free       *group
	joint      map[*sim.Input]*transition
	registered map[variant]bool
	met        [][]bool // by part and state
	judges
}

// A variant is an input of a part, with one of the effects that it can have on higher levels.
type variant struct {
	part  *sim.Part
	input *sim.Input
	above batch
}

func newRelation(l *layout, start *sim.State, heed func()) *relation {
	r := &relation{
		layout: l, ops: map[action]*op{}, joint: map[*sim.Input]*transition{},
		registered: map[variant]bool{}, met: make([][]bool, len(l.table.Parts)),
	}
	r.batches.number(nil)
	r.arcs.Number(arc{}, arc{})
	for fault := sim.NoFault; fault < len(l.table.Faults); fault++ {
		r.transitions = append(r.transitions, &transition{groups: []*group{r.newGroup()}, fault: fault})
	}
	r.free = r.transitions[0].groups[0]
	for range l.levels {
		r.projections = append(r.projections, r.newTag())
	}
	r.addJudges()

	for _, restart := range l.table.Restarts {
		r.meetInput(restart)
	}
	for _, message := range start.Network {
		r.meetInput(message)
	}
	for i, part := range l.table.Parts {
		heed() // the parts' Steps may be slow
		r.meetState(part, start.Parts[i])
	}
	for _, part := range start.Undecided {
		for id := range part.Starts() {
			r.meetState(part, sim.StateID(id))
		}
	}
	return r
}

func (r *relation) newTag() uint32 {
	r.tags += uint32(modes)
	return r.tags
}

func (r *relation) newGroup() *group { return &group{tag: r.newTag()} }

func (r *relation) op(a action) *op {
	if r.ops[a] == nil {
		r.ops[a] = &op{action: a, tag: r.newTag()}
	}
	return r.ops[a]
}

// place gives a level to those of these messages whose links were not known when the levels were laid out.
func (r *relation) place(messages []*sim.Input) {
	for _, message := range messages {
		r.weigh(message)
		link := variableOf(message)
		if _, placed := r.byVariable[link]; !placed {
			r.addLink(r.squeezeIn(link), link)
		}
	}
}

// meetState registers the steps that a part offers in a state.
func (r *relation) meetState(part *sim.Part, state sim.StateID) {
	met := &r.met[part.Index]
	*met = memory.Extend(*met, int(state))
	if !(*met)[state] {
		(*met)[state] = true
		for _, input := range part.Steps(state) {
			r.meetInput(input)
		}
	}
}

// meetInput registers the steps of an input, as far as they are known before its handler has run.
func (r *relation) meetInput(input *sim.Input) {
	if _, known := r.joint[input]; !known && len(input.To) > 1 {
		joint := &transition{fault: input.Fault}
		if input.Unanimous {
			joint.groups = append(joint.groups, r.addVote(input))
		}
		for range input.To {
			joint.groups = append(joint.groups, r.newGroup())
		}
		r.joint[input] = joint
		r.transitions = append(r.transitions, joint)
	}
	for _, part := range input.To {
		r.register(variant{part, input, 0})
	}
}

// register adds the events of a variant. A set that is already closed stays so: had it held a state
// that they apply to, they would have been learned in closing it.
func (r *relation) register(v variant) {
	if r.registered[v] {
		return
	}
	r.registered[v] = true
	steps := []sim.Step{{Kind: v.input.Kind, Input: v.input}}
	if v.input.From != nil {
		steps = r.table.MessageSteps(nil, v.input)
	}
	for _, step := range steps {
		actions := r.gifts(r.batches.items(v.above))
		if !step.Handled() && !v.input.Watched && v.above != 0 {
			continue
		}
		if step.Kind != sim.Drop || v.input.Watched {
			actions = append(actions, action{level: r.partLevels[v.part.Index], handle: asDelivery(step), above: v.above})
		}
		if v.input.From != nil {
			actions = append(actions, action{level: r.levelOf(v.input), take: step})
		}
		group := r.transitions[r.table.Spends(step)+1].groups[0]
		if joint, ok := r.joint[v.input]; ok {
			shares := joint.groups[len(joint.groups)-len(v.input.To):]
			group = shares[slices.Index(v.input.To, v.part)]
		}
		group.add(event{r.chain(actions), step})
	}
}

// asDelivery lets a duplicate share the ops of a delivery, as its receiver cannot tell them apart.
func asDelivery(step sim.Step) sim.Step {
	if step.Kind == sim.Duplicate && !step.Input.Watched {
		step.Kind = sim.Deliver
	}
	return step
}

// gifts returns an action for each level that these messages and signals go to.
func (r *relation) gifts(inputs []*sim.Input) (actions []action) {
	for i, input := range inputs {
		level := r.levelOf(input)
		elsewhere := func(other *sim.Input) bool { return r.levelOf(other) != level }
		if !slices.ContainsFunc(actions, func(a action) bool { return a.level == level }) {
			actions = append(actions, action{level: level, give: r.batches.number(slices.DeleteFunc(slices.Clone(inputs[i:]), elsewhere))})
		}
	}
	return actions
}

// chain links actions from the top down. Only a taking can share its level, and it is listed after the other.
func (r *relation) chain(actions []action) (first *op) {
	slices.SortStableFunc(actions, func(a, b action) int { return b.level - a.level })
	for i := 0; i < len(actions); i++ {
		a := actions[i]
		if i+1 < len(actions) && actions[i+1].level == a.level {
			i++
			a.take = actions[i].take
		}
		a.next = first
		first = r.op(a)
	}
	return first
}
