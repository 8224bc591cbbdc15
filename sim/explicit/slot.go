package explicit

import (
	"encoding/binary"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A slot numbers the pairs of one part's state and its inbox, and remembers what each step and each
// delivery does to a pair. Most transitions then cost two table look-ups and two xors.
type slot[K key] struct {
	part    *sim.Part
	ids     map[string]uint32
	values  []*value[K]
	parcels []parcel
	byItems map[string]int
}

type value[K key] struct {
	// moves are by the budget that they spend plus one, and nil until that budget allows them. The idle ones come last.
	moves    [][]move[K]
	offers   uint64 // the same indexes, set where a step exists
	listed   bool   // offers is filled in
	received []arrival[K]
	shares   []*move[K] // by joint step; nil until it is needed
	state    sim.StateID
	inbox    []*sim.Input
}

// A move is what one step does to a slot, and what it hands to others.
type move[K key] struct {
	delta   K
	marks   sim.Marks
	hop     uint32
	idle    bool // it leads back to the same state, and has no marks
	to      uint32
	sends   []send
	outcome *sim.Outcome
}

type send struct{ slot, parcel int32 }

// A parcel is the messages, or else the signals, that one step has for one slot.
type parcel []*sim.Input

type arrival[K key] struct {
	delta    K
	marks    sim.Marks
	to       uint32
	known    bool
	findings *[]sim.Finding
}

func fingerprint(prefix uint32, inputs []*sim.Input) string {
	bytes := binary.AppendUvarint(make([]byte, 0, 32), uint64(prefix))
	for _, input := range inputs {
		bytes = binary.AppendUvarint(bytes, uint64(input.ID))
	}
	return string(bytes)
}

func (x *expander[K]) value(s *slot[K], state sim.StateID, inbox []*sim.Input) uint32 {
	name := fingerprint(uint32(state), inbox)
	if id, known := s.ids[name]; known {
		return id
	}
	v := &value[K]{state: state, inbox: inbox, moves: make([][]move[K], 1+len(x.table.Faults))}
	s.ids[name] = uint32(len(s.values))
	s.values = append(s.values, v)
	return s.ids[name]
}

func offerBit(fault int) uint64 { return 1 << (fault + 1) }

// list fills in a value's offers. That waits until a state with the value is expanded, since a value
// can be made in the middle of a step, and the model must not be asked about that.
func (x *expander[K]) list(s *slot[K], v *value[K]) {
	sim.Heed(x.ctx)
	for _, step := range x.steps(s, v) {
		v.offers |= offerBit(x.table.Spends(step))
	}
	v.listed = true
}

// steps lists a value's steps, whatever the budgets, and notes those of several parts for later.
func (x *expander[K]) steps(s *slot[K], v *value[K]) (steps []sim.Step) {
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

func (x *expander[K]) learnMoves(s *slot[K], id uint32, fault int) {
	v := s.values[id]
	var moves, idle []move[K]
	for _, step := range x.steps(s, v) {
		if x.table.Spends(step) != fault {
			continue
		}
		if m := x.learnMove(s, id, step); m.idle {
			idle = append(idle, m)
		} else {
			moves = append(moves, m)
		}
	}
	v.moves[fault+1] = append(moves, idle...)
}

func (x *expander[K]) learnMove(s *slot[K], id uint32, step sim.Step) move[K] {
	sim.Heed(x.ctx) // a handler may be slow
	v := s.values[id]
	outcome := s.part.Take(v.state, step)
	m := move[K]{marks: outcome.Marks, hop: x.hopID(hop{step, awakeAfter(step, outcome)}), outcome: outcome}

	inbox := x.table.Take(slices.Clone(v.inbox), step)
	var receivers []int
	parcels := map[int]parcel{}
	for _, input := range slices.Concat(outcome.Sends, outcome.Signals) {
		to := input.To[0].Index
		if to == s.part.Index {
			inbox = x.table.Send(inbox, input)
			continue
		}
		if len(parcels[to]) == 0 {
			receivers = append(receivers, to)
		}
		parcels[to] = append(parcels[to], input)
	}
	for _, to := range receivers {
		m.sends = append(m.sends, send{int32(to), int32(x.slots[to].parcelID(parcels[to]))})
	}
	m.to = x.value(s, outcome.Next, inbox)
	m.delta = x.codec.change(s.part.Index, id, m.to)
	m.idle = m.to == id && len(m.sends) == 0 && m.marks == 0 && x.table.Spends(step) == sim.NoFault
	return m
}

func (s *slot[K]) parcelID(items parcel) int {
	name := fingerprint(0, items)
	if _, known := s.byItems[name]; !known {
		s.byItems[name] = len(s.parcels)
		s.parcels = append(s.parcels, items)
	}
	return s.byItems[name]
}

func (x *expander[K]) learnArrival(to send, id uint32) *arrival[K] {
	s := &x.slots[to.slot]
	v := s.values[id]
	a := arrival[K]{known: true, findings: new([]sim.Finding)}
	state := v.state
	inbox := slices.Clone(v.inbox)
	for _, input := range s.parcels[to.parcel] {
		if input.From != nil {
			inbox = x.table.Send(inbox, input)
			continue
		}
		outcome := s.part.Apply(state, input)
		state = outcome.Next
		a.marks |= outcome.Marks
		*a.findings = append(*a.findings, outcome.Findings...)
	}
	a.to = x.value(s, state, inbox)
	a.delta = x.codec.change(int(to.slot), id, a.to)
	v.received = append(v.received, make([]arrival[K], len(s.parcels)-len(v.received))...)
	v.received[to.parcel] = a
	return &v.received[to.parcel]
}
