package explicit

import (
	"math/bits"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// Steps of different slots mostly commute, so a search meets the same state once for each order of
// them. To meet it about once, a state that step t led to leaves out the steps of lower slots that t
// did not touch. Such a step u was possible before t too, and what it leads to is also reached by u and
// then t. If t is left out there in turn, a step of a still higher slot does it, and that cannot go on
// for ever. So every state is still found, at the same depth, and u's marks were seen before t.

// A slotSet has a bit for each slot.
type slotSet uint64

const allSlots = ^slotSet(0)

// A hop is a step as it was taken, with the slots whose steps must be tried after it.
type hop struct {
	step  sim.Step
	awake slotSet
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

// awakeAfter returns the slots that one part's share in a step keeps awake. Whatever an observer hears
// or an ordered link carries depends on who comes first, so such a step keeps all awake.
func awakeAfter(step sim.Step, outcome *sim.Outcome) slotSet {
	observes := func(part *sim.Part) bool { return part.Address == sim.Address{} }
	ordered := func(message *sim.Input) bool { return message.Ordered }
	if len(outcome.Signals) > 0 || slices.ContainsFunc(step.Input.To, observes) || slices.ContainsFunc(outcome.Sends, ordered) {
		return allSlots
	}
	owners := slotsOf(step.Input.To)
	awake := owners | allSlots<<bits.Len64(uint64(owners))
	for _, message := range outcome.Sends {
		awake |= slotsOf(message.To)
	}
	return awake
}

func (x *expander[K]) hopID(h hop) uint32 {
	id, known := x.hopIDs[h]
	if !known {
		id = uint32(len(x.hops))
		x.hopIDs[h] = id
		x.hops = append(x.hops, h)
	}
	return id
}
