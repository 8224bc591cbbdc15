package explicit

import (
	"cmp"
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/numbering"
)

// A slot numbers the pairs of one part's state and its inbox, and remembers what each step and each
// delivery does to a pair. Most transitions then cost two table look-ups and three xors.
type slot[K key] struct {
	part   *sim.Part
	values numbering.List[valueKey, value]
	// menus is by value. It stands apart so that what an expansion reads fits in the cache.
	menus   []menu[K]
	parcels map[string]*parcel[K]
}

type value struct {
	state sim.StateID
	inbox []*sim.Input
}

type valueKey struct {
	state sim.StateID
	inbox string
}

// kinds is a set of kinds of step. Bit 0 is for those that are no fault, and the others for each budget in turn.
type kinds uint64

const faultless kinds = 1

// kindOf returns the bit of the steps that spend this budget, or sim.NoFault.
func kindOf(fault int) uint8 { return uint8(fault + 1) }

// A menu has the moves of a value. Those of a kind are learned once a state with the value can afford them.
type menu[K key] struct {
	moves []move[K] // by kind
	// offered has the kinds that the value has steps of, and unlearned those that moves may still lack.
	offered, unlearned kinds
}

// A move is what one step does to a slot, and what it hands to others.
type move[K key] struct {
	delta K
	// first is the first of its parcels, or an empty one.
	first *parcel[K]
	marks sim.Marks
	hop   uint32
	kind  uint8
	// simple says that it has no second parcel, and does not halt.
	simple bool
	*details[K]
}

// details are the rest of a move, which an expansion seldom needs.
type details[K key] struct {
	to      uint32
	parcels []*parcel[K]
	report  report
}

// A report is what a move or an arrival raises.
type report struct {
	marks    sim.Marks
	findings []sim.Finding
	// label is that of an edge with no other report, once the graph has asked for it.
	label uint16
}

// A parcel is the messages, or else the signals, that one step has for one slot.
type parcel[K key] struct {
	slot     int
	arrivals []arrival[K] // by the slot's value
	items    []*sim.Input
}

// An arrival is what a parcel does to a value.
type arrival[K key] struct {
	delta K
	to    uint32
	// simple says that it has been learned, and raises no marks.
	simple bool
	// report is nil unless it raises some.
	report *report
}

// value returns the number of a part's state together with its inbox.
func (s *slot[K]) value(state sim.StateID, inbox []*sim.Input) uint32 {
	id := s.values.Number(valueKey{state, numbering.Fingerprint(inbox)}, value{state, inbox})
	if int(id) == len(s.menus) {
		s.menus = append(s.menus, menu[K]{unlearned: ^kinds(0)})
	}
	return id
}

func (s *slot[K]) parcel(items []*sim.Input) *parcel[K] {
	name := numbering.Fingerprint(items)
	if s.parcels[name] == nil {
		s.parcels[name] = &parcel[K]{slot: s.part.Index, items: items}
	}
	return s.parcels[name]
}

// steps lists a value's steps, whatever the budgets, and notes those of several parts for later.
func (x *expander[K]) steps(s *slot[K], v value) (steps []sim.Step) {
	for message := range sim.Heads(v.inbox) {
		steps = x.table.MessageSteps(steps, message)
	}
	steps = slices.DeleteFunc(steps, func(step sim.Step) bool { return !s.part.Allows(v.state, step) })
	for _, input := range s.part.Steps(v.state) {
		if len(input.To) == 1 {
			steps = append(steps, sim.Step{Kind: input.Kind, Input: input})
		} else {
			x.addJoint(input)
		}
	}
	return steps
}

// learnMenu adds the moves of the allowed kinds to a value's menu. That waits until a state with the value is
// expanded, since a value can be made in the middle of a step, and the model must not be asked about that.
func (x *expander[K]) learnMenu(s *slot[K], id uint32, allowed kinds) {
	sim.Heed(x.ctx)
	m := s.menus[id]
	for _, step := range x.steps(s, s.values.Items[id]) {
		kind := kinds(1) << kindOf(x.table.Spends(step))
		m.offered |= kind
		if kind&m.unlearned&allowed == 0 {
			continue
		}
		learned := x.learnMove(s, id, step)
		if kind == faultless && learned.to == id && len(learned.parcels) == 0 && learned.marks == 0 {
			x.idles = true
		} else {
			m.moves = append(m.moves, learned)
		}
	}
	slices.SortStableFunc(m.moves, func(a, b move[K]) int { return cmp.Compare(a.kind, b.kind) })
	m.unlearned &= m.offered &^ allowed
	s.menus[id] = m
}

func (x *expander[K]) learnMove(s *slot[K], id uint32, step sim.Step) move[K] {
	sim.Heed(x.ctx) // a handler may be slow
	v := s.values.Items[id]
	outcome := s.part.Take(v.state, step)

	inbox := x.table.Take(slices.Clone(v.inbox), step)
	var receivers []int
	items := map[int][]*sim.Input{}
	for _, input := range slices.Concat(outcome.Sends, outcome.Signals) {
		to := input.To[0].Index
		if to == s.part.Index {
			inbox = x.table.Send(inbox, input)
			continue
		}
		if len(items[to]) == 0 {
			receivers = append(receivers, to)
		}
		items[to] = append(items[to], input)
	}

	d := &details[K]{to: s.value(outcome.Next, inbox), report: report{marks: outcome.Marks, findings: outcome.Findings}}
	for _, to := range receivers {
		d.parcels = append(d.parcels, x.slots[to].parcel(items[to]))
	}
	m := move[K]{
		delta: x.codec.change(s.part.Index, id, d.to), first: x.empty, marks: outcome.Marks,
		hop: x.hopID(hop{step, touchedBy(step, outcome)}), kind: kindOf(x.table.Spends(step)),
		simple: len(d.parcels) <= 1 && outcome.Marks&sim.Halt == 0, details: d,
	}
	if len(d.parcels) > 0 {
		m.first = d.parcels[0]
	}
	return m
}

// arrival returns what a parcel does to its slot's value in the key being expanded.
func (x *expander[K]) arrival(p *parcel[K]) *arrival[K] {
	id := int(x.codec.numbers[p.slot])
	if id >= len(p.arrivals) || !p.arrivals[id].simple && p.arrivals[id].report == nil {
		x.learnArrival(p, uint32(id))
	}
	return &p.arrivals[id]
}

func (x *expander[K]) learnArrival(p *parcel[K], id uint32) {
	s := &x.slots[p.slot]
	state := s.values.Items[id].state
	inbox := slices.Clone(s.values.Items[id].inbox)
	var raised report
	for _, input := range p.items {
		if input.From != nil {
			inbox = x.table.Send(inbox, input)
			continue
		}
		outcome := s.part.Apply(state, input)
		state = outcome.Next
		raised.marks |= outcome.Marks
		raised.findings = append(raised.findings, outcome.Findings...)
	}
	a := arrival[K]{to: s.value(state, inbox), simple: raised.marks == 0}
	a.delta = x.codec.change(p.slot, id, a.to)
	if !a.simple {
		a.report = new(raised)
	}
	p.arrivals = grown(p.arrivals, id)
	p.arrivals[id] = a
}

// grown returns a slice that reaches at least to this index.
func grown[T any](items []T, index uint32) []T {
	return append(items, make([]T, max(0, int(index)+1-len(items)))...)
}
