package proof

import (
	"encoding/binary"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// maxDepth is the limit on the changes that it takes to bring one part into a new state. A part that
// gets further is taken to count or to log something without end.
const maxDepth = 200

// A control is the states of a slice's parts: a whole state but for the network and the budgets.
type control struct {
	states []sim.StateID
	cases  []*coverCase

	// own has the moves that need no message, once listed is set. busy says that one of them must
	// happen before the system is at rest.
	own          []*move
	listed, busy bool
	// deliveries has the move of each message that was tried, by its place in a stock.
	deliveries []*move
}

// A move is what a step does to a control.
type move struct {
	to *control
	// sends are places in a stock, and so is fault, unless it is sim.NoFault.
	sends []int
	fault int
	marks sim.Marks
}

// controls runs a slice's handlers, and remembers their results.
type controls struct {
	*slice
	// loose leaves the lane and the server out, at their first states.
	loose bool
	known map[string]*control
	// messages follow the budgets in a stock, in the order in which they were first sent.
	messages []*sim.Input
	placeOf  map[*sim.Input]int
	admitted map[*sim.Input]bool
	// depths has, for each part, how many changes it took to first reach each state.
	depths []map[sim.StateID]int
}

func newControls(s *slice, loose bool) *controls {
	c := &controls{slice: s, loose: loose, known: map[string]*control{}, placeOf: map[*sim.Input]int{}, admitted: map[*sim.Input]bool{}}
	for range s.parts {
		c.depths = append(c.depths, map[sim.StateID]int{})
	}
	return c
}

func (c *controls) places() int                  { return len(c.table.Faults) + len(c.messages) }
func (c *controls) message(place int) *sim.Input { return c.messages[place-len(c.table.Faults)] }

// first returns the move into the start.
func (c *controls) first() *move {
	states, messages := c.start()
	return &move{to: c.intern(states), sends: c.placesOf(messages), fault: sim.NoFault}
}

// ownMoves lists the steps of a control that need no message.
func (c *controls) ownMoves(from *control) []*move {
	if from.listed {
		return from.own
	}
	from.listed = true
	// A restart, or a step that is taken together, is one step of all the parts that offer it.
	var steps []*sim.Input
	takers := map[*sim.Input][]int{}
	for at, part := range c.parts {
		if c.isLoose(part) {
			continue
		}
		for _, step := range c.offered(part, from.states[at]) {
			if takers[step] == nil {
				steps = append(steps, step)
			}
			takers[step] = append(takers[step], at)
		}
	}
	for _, step := range steps {
		from.busy = from.busy || step.Fault == sim.NoFault && !optional(step)
		from.own = append(from.own, c.move(from, step, takers[step]...))
	}

	if w := c.window; w != nil && w.entry != nil && from.states[c.place(w.planner)] == notYet {
		states := slices.Clone(from.states)
		states[c.place(w.planner)] = w.entry.state
		from.own = append(from.own, &move{to: c.intern(states), sends: c.placesOf(w.entry.sends), fault: sim.NoFault})
	}
	return from.own
}

// optional says that a history may end while a step is on offer. With any number of retries the
// planner always offers one more, but each single number of them runs out.
func optional(step *sim.Input) bool {
	input, ok := step.Value.(fence.Input)
	return ok && input.Kind == fence.RetryTimer
}

// delivery returns the move that hands a message over, or nil if its receiver is not ready for it.
func (c *controls) delivery(from *control, place int) *move {
	if place < len(from.deliveries) && from.deliveries[place] != nil {
		return from.deliveries[place]
	}
	message := c.message(place)
	at := c.place(message.To[0])
	if !takes(message.To[0], from.states[at], message) {
		return nil
	}
	from.deliveries = append(from.deliveries, make([]*move, c.places()-len(from.deliveries))...)
	from.deliveries[place] = c.move(from, message, at)
	return from.deliveries[place]
}

func (c *controls) move(from *control, input *sim.Input, takers ...int) *move {
	if input.From == nil {
		c.admit(input)
	}
	m := &move{fault: input.Fault}
	states := slices.Clone(from.states)
	for _, at := range takers {
		c.handle(m, states, at, input)
	}
	m.to = c.intern(states)
	return m
}

// handle lets a part take an input, and the observers hear of it.
func (c *controls) handle(m *move, states []sim.StateID, at int, input *sim.Input) {
	outcome, _ := c.apply(c.parts[at], states[at], input)
	if _, met := c.depths[at][outcome.Next]; !met {
		c.depths[at][outcome.Next] = c.depths[at][states[at]] + 1
		if c.depths[at][outcome.Next] > maxDepth {
			refuse(noBound, "the state of the %s keeps growing, as a counter or a list of past calls would", c.parts[at].Node)
		}
	}
	states[at] = outcome.Next
	m.marks |= outcome.Marks
	m.sends = append(m.sends, c.placesOf(outcome.Sends)...)
	for _, signal := range outcome.Signals {
		c.handle(m, states, c.place(signal.To[0]), signal)
	}
}

// mostStates returns the number of states that the part with the most of them has been in.
func (c *controls) mostStates() (most int) {
	for _, states := range c.depths {
		most = max(most, len(states))
	}
	return most
}

func (c *controls) restMarks(of *control) (marks sim.Marks) {
	for at, part := range c.parts {
		marks |= atRest(part, of.states[at])
	}
	return marks
}

func (c *controls) placesOf(messages []*sim.Input) (places []int) {
	for _, message := range messages {
		if _, met := c.placeOf[message]; !met {
			c.admit(message)
			c.placeOf[message] = c.places()
			c.messages = append(c.messages, message)
		}
		places = append(places, c.placeOf[message])
	}
	return places
}

// admit is admitInput, once for each input.
func (c *controls) admit(input *sim.Input) {
	if !c.admitted[input] {
		admitInput(input)
		c.admitted[input] = true
	}
}

func (c *controls) intern(states []sim.StateID) *control {
	key := make([]byte, 0, 64)
	for _, state := range states {
		key = binary.LittleEndian.AppendUint32(key, uint32(state))
	}
	known := c.known[string(key)]
	if known == nil {
		known = &control{states: states}
		c.known[string(key)] = known
	}
	return known
}
