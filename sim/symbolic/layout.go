package symbolic

import (
	"encoding/binary"

	"github.com/fencesim/fencesim/sim"
)

// A layout gives each variable a level. Level 0 is the top.
type layout struct {
	*wiring
	table      *sim.Table
	levels     []level
	byVariable map[variable]int
	partLevels []int
	// outgrown says that a step was left out, as it sends between parts that no level is for.
	outgrown bool
}

type level struct {
	part *sim.Part // nil for messages
	to   *sim.Part // their receiver
	bags sequences // the values of a level of messages
}

func newLayout(table *sim.Table, w *wiring) *layout {
	l := &layout{wiring: w, table: table, byVariable: map[variable]int{}, partLevels: make([]int, len(table.Parts))}
	for i, v := range w.order() {
		l.byVariable[v] = i
		if v.from == nil {
			l.levels = append(l.levels, level{part: v.to})
			l.partLevels[v.to.Index] = i
		} else {
			l.levels = append(l.levels, level{to: v.to, bags: newSequences()})
		}
	}
	return l
}

func (l *layout) levelOf(input *sim.Input) int { return l.byVariable[variableOf(input)] }

// place says whether all of these messages have a level, and notes for the next layout those that have none.
func (l *layout) place(messages []*sim.Input) bool {
	fits := true
	for _, message := range messages {
		if _, placed := l.byVariable[variableOf(message)]; !placed {
			l.connect(wire{message.From, variableOf(message)})
			fits, l.outgrown = false, true
		}
	}
	return fits
}

// values returns, for each level, the values that it has in a state: several for a part that is undecided.
func (l *layout) values(state *sim.State) [][]uint32 {
	values := make([][]uint32, len(l.levels))
	bags := make([][]*sim.Input, len(l.levels))
	for _, message := range state.Network {
		at := l.levelOf(message)
		bags[at] = append(bags[at], message)
	}
	for at := range l.levels {
		if level := &l.levels[at]; level.part == nil {
			values[at] = []uint32{uint32(level.bags.number(bags[at]))}
		} else {
			values[at] = []uint32{uint32(state.Parts[level.part.Index])}
		}
	}
	for _, part := range state.Undecided {
		at := l.partLevels[part.Index]
		for id := 1; id < part.Starts(); id++ {
			values[at] = append(values[at], uint32(id))
		}
	}
	return values
}

// partStates returns the parts' states on a path through the levels.
func (l *layout) partStates(path []uint32) []sim.StateID {
	states := make([]sim.StateID, len(l.partLevels))
	for i, at := range l.partLevels {
		states[i] = sim.StateID(path[at])
	}
	return states
}

// sequences numbers lists of inputs. The empty list is 0.
type sequences struct {
	numbers map[string]batch
	lists   [][]*sim.Input
}

func newSequences() sequences {
	return sequences{numbers: map[string]batch{"": 0}, lists: [][]*sim.Input{nil}}
}

func (s *sequences) items(b batch) []*sim.Input { return s.lists[b] }

func (s *sequences) number(inputs []*sim.Input) batch {
	key := make([]byte, 0, 32)
	for _, input := range inputs {
		key = binary.AppendUvarint(key, uint64(input.ID))
	}
	number, known := s.numbers[string(key)]
	if !known {
		number = batch(len(s.lists))
		s.numbers[string(key)], s.lists = number, append(s.lists, inputs)
	}
	return number
}
