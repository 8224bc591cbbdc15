package explicit

import (
	"cmp"
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/numbering"
)

// Steps of different slots mostly commute, so a search meets the same state once for each order of
// them. To meet it about once, the slots are ranked, and a state that step t led to leaves out the steps
// of lower slots that t did not touch. Such a step u was possible before t too, and what it leads to is
// also reached by u and then t. If t is left out there in turn, a step of a still higher slot does it,
// and that cannot go on for ever. So every state is still found, at the same depth, and u's marks were
// seen before t. All the states that this compares are at one depth, so each depth may have its own ranking.

// A slotSet has a bit for each slot.
type slotSet uint64

const allSlots = ^slotSet(0)

// A hop is a step as it was taken, with the slots that it touched.
type hop struct {
	step    sim.Step
	touched slotSet
}

// awake is the slots whose steps are tried in a state, as a set and as a list, and the restarts that they are in.
type awake struct {
	set      slotSet
	slots    []int
	restarts kinds
}

// meets says whether any of these slots is awake. With over 64 slots a set cannot name them all, but then none sleeps.
func (a *awake) meets(slots slotSet) bool { return a.set == allSlots || a.set&slots != 0 }

// sleep knows which slots stay awake after each hop.
type sleep struct {
	hops         numbering.List[hop, hop] // the first is that of a start
	ranking      []int                    // the slots, lowest first
	after        []awake                  // by hop
	everyone     awake
	nodeRestarts []*sim.Input
}

func newSleep(table *sim.Table) sleep {
	s := sleep{nodeRestarts: table.Restarts}
	for i := range table.Parts {
		s.ranking = append(s.ranking, i)
	}
	s.everyone = s.awakeOf(allSlots, s.ranking)
	s.hopID(hop{touched: allSlots})
	return s
}

// maySleep says whether a table's steps commute as described above. On a persistent network, sending
// a message and dropping it do not.
func maySleep(table *sim.Table) bool {
	return len(table.Parts) <= 64 && (!table.Persistent || table.Drops == sim.NoFault)
}

func slotsOf(parts []*sim.Part) (slots slotSet) {
	for _, part := range parts {
		slots |= 1 << part.Index
	}
	return slots
}

// touchedBy returns the slots that one part's share in a step touches. Whatever an observer hears
// or an ordered link carries depends on who comes first, so such a step touches all.
func touchedBy(step sim.Step, outcome *sim.Outcome) slotSet {
	observes := func(part *sim.Part) bool { return part.Address == sim.Address{} }
	ordered := func(message *sim.Input) bool { return message.Ordered }
	if len(outcome.Signals) > 0 || slices.ContainsFunc(step.Input.To, observes) || slices.ContainsFunc(outcome.Sends, ordered) {
		return allSlots
	}
	touched := slotsOf(step.Input.To)
	for _, message := range outcome.Sends {
		touched |= slotsOf(message.To)
	}
	return touched
}

func (s *sleep) hopID(h hop) uint32 { return s.hops.Number(h, h) }

// rank prepares for the next depth. The highest slots are nearly always awake, so those should be the ones
// with the fewest steps, which are mostly the ones with the fewest values.
func (s *sleep) rank(values func(slot int) int) {
	ranking := slices.Clone(s.everyone.slots)
	slices.SortStableFunc(ranking, func(a, b int) int { return cmp.Compare(values(b), values(a)) })
	if !slices.Equal(ranking, s.ranking) {
		s.ranking = ranking
		s.after = nil
	}
	for _, h := range s.hops.Items[len(s.after):] {
		s.after = append(s.after, s.awakeAfter(h))
	}
}

func (s *sleep) awakeAfter(h hop) awake {
	if h.touched == allSlots {
		return s.everyone
	}
	owners := slotsOf(h.step.Input.To)
	set := h.touched
	for _, slot := range slices.Backward(s.ranking) {
		if owners>>slot&1 != 0 {
			break
		}
		set |= 1 << slot
	}
	return s.awakeOf(set, slices.DeleteFunc(slices.Clone(s.everyone.slots), func(slot int) bool { return set>>slot&1 == 0 }))
}

func (s *sleep) awakeOf(set slotSet, slots []int) awake {
	a := awake{set: set, slots: slots}
	for _, restart := range s.nodeRestarts {
		if a.meets(slotsOf(restart.To)) {
			a.restarts |= 1 << kindOf(restart.Fault)
		}
	}
	return a
}
