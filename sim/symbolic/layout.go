package symbolic

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/numbering"
)

// A layout gives each variable a level. Level 0 is the top.
type layout struct {
	*wiring
	table      *sim.Table
	levels     []level
	byVariable map[variable]int
	partLevels []int
	// outgrown says that links have turned up which the layout was not made for.
	outgrown bool
}

// A level holds the state of a part, the messages on some links, or both.
type level struct {
	part  *sim.Part // or nil
	links []variable
	// contents says what each value stands for.
	contents numbering.List[contentKey, content]
}

type content struct {
	state sim.StateID
	bag   []*sim.Input
}

type contentKey struct {
	state sim.StateID
	bag   string
}

// number returns the value that stands for a content.
func (l *level) number(c content) uint32 {
	return l.contents.Number(contentKey{c.state, numbering.Fingerprint(c.bag)}, c)
}

func newLayout(table *sim.Table, w *wiring, order [][]variable) *layout {
	l := &layout{wiring: w, table: table, byVariable: map[variable]int{}, partLevels: make([]int, len(table.Parts))}
	for at, variables := range order {
		var level level
		for _, v := range variables {
			l.byVariable[v] = at
			if v.from == nil {
				level.part = v.to
				l.partLevels[v.to.Index] = at
			} else {
				level.links = append(level.links, v)
			}
		}
		l.levels = append(l.levels, level)
	}
	return l
}

func (l *layout) levelOf(input *sim.Input) int { return l.byVariable[variableOf(input)] }

// squeezeIn puts a new link in the level of whichever of its ends has fewer wires, so that a hub's
// level does not come to hold the product of all its links.
func (l *layout) squeezeIn(link variable) (at int) {
	host := link.from
	if len(l.wires[link.to.Index]) < len(l.wires[link.from.Index]) {
		host = link.to
	}
	at = l.partLevels[host.Index]
	l.byVariable[link] = at
	l.levels[at].links = append(l.levels[at].links, link)
	l.connect(wire{link.from, link})
	l.outgrown = true
	return at
}

// values returns, for each level, the values that it has in a state: several for a part that is undecided.
func (l *layout) values(state *sim.State) [][]uint32 {
	contents := make([]content, len(l.levels))
	for _, message := range state.Network {
		c := &contents[l.levelOf(message)]
		c.bag = append(c.bag, message)
	}
	values := make([][]uint32, len(l.levels))
	for at, c := range contents {
		level := &l.levels[at]
		starts := 1
		if level.part != nil {
			c.state = state.Parts[level.part.Index]
		}
		if slices.Contains(state.Undecided, level.part) {
			starts = level.part.Starts()
		}
		for range starts {
			values[at] = append(values[at], level.number(c))
			c.state++
		}
	}
	return values
}

// partStates returns the parts' states on a path through the levels.
func (l *layout) partStates(path []uint32) []sim.StateID {
	states := make([]sim.StateID, len(l.partLevels))
	for i, at := range l.partLevels {
		states[i] = l.levels[at].contents.Items[path[at]].state
	}
	return states
}
