package symbolic

import (
	"encoding/binary"
	"slices"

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
	bags sequences // the values of a level of messages
}

func newLayout(table *sim.Table, w *wiring) *layout {
	l := &layout{wiring: w, table: table, byVariable: map[variable]int{}, partLevels: make([]int, len(table.Parts))}
	for i, v := range w.order() {
		if l.byVariable[v] = i; v.from == nil {
			l.levels, l.partLevels[v.to.Index] = append(l.levels, level{part: v.to}), i
		} else {
			l.levels = append(l.levels, level{bags: newSequences()})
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

// values returns the path of a state.
func (l *layout) values(state *sim.State) []uint32 {
	values := make([]uint32, len(l.levels))
	for i, id := range state.Parts {
		values[l.partLevels[i]] = uint32(id)
	}
	for _, message := range state.Network {
		at := l.levelOf(message)
		bags := &l.levels[at].bags
		values[at] = uint32(bags.number(append(slices.Clone(bags.items(batch(values[at]))), message)))
	}
	return values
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
