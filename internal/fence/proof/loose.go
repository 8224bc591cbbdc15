package proof

import (
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// In a slice of several generations, the marks of the lane and the server multiply the cases by four
// for each. A loose cover does not track them. It takes such a part to be in all the states that its
// messages so far could bring it into, and so to have sent, endlessly, all that it could.

// isLoose says whether a part is left out of the controls.
func (c *controls) isLoose(part *sim.Part) bool {
	return c.loose && (part.Node == fence.Lane || part.Node == fence.Server)
}

// flood returns the stock with all that the loose parts can make of it. None of that is sure, and they
// are never busy, so the system may be at rest whatever they are doing.
func (c *cover) flood(have stock) stock {
	for before := -1; before < have.width(); {
		before = have.width()
		for _, part := range c.parts {
			if c.isLoose(part) {
				have = c.floodFrom(part, have)
			}
		}
	}
	return have
}

func (c *cover) floodFrom(part *sim.Part, have stock) stock {
	states := []sim.StateID{0}
	for n := 0; n < len(states); n++ {
		c.keepGoing()
		c.marks |= atRest(part, states[n])
		inputs := c.offered(part, states[n])
		for place := len(c.table.Faults); place < len(have); place++ {
			if message := c.message(place); have[place].most > 0 && message.To[0] == part && takes(part, states[n], message) {
				inputs = append(inputs, message)
			}
		}
		for _, input := range inputs {
			c.admit(input)
			outcome := part.Apply(states[n], input)
			if len(outcome.Signals) > 0 || len(states) > maxDepth {
				refuse(noBound, "the %s is more than a relay", part.Node)
			}
			c.marks |= outcome.Marks
			if !slices.Contains(states, outcome.Next) {
				states = append(states, outcome.Next)
			}
			for _, place := range c.placesOf(outcome.Sends) {
				have = have.grown(c.places())
				have[place] = amount{most: endless}
			}
		}
	}
	return have
}
