package symbolic

import (
	"cmp"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A variable is what one level holds: the state of a part, or the messages in flight from one part to another.
type variable struct {
	from, to *sim.Part // from is nil for the state of to
}

func variableOf(input *sim.Input) variable { return variable{input.From, input.To[0]} }

// wiring is what is known of who sends what. It outlives the layouts that are derived from it.
type wiring struct {
	parts []*sim.Part
	// wires has, by part, one for each direction in which it shares messages or signals with another.
	wires [][]wire
	known map[wire]bool
}

type wire struct {
	from *sim.Part
	variable
}

func newWiring(table *sim.Table, start *sim.State) *wiring {
	w := &wiring{parts: table.Parts, wires: make([][]wire, len(table.Parts)), known: map[wire]bool{}}
	for _, message := range start.Network {
		w.connect(wire{message.From, variableOf(message)})
	}
	for _, part := range table.Parts {
		for _, observer := range part.Watchers() {
			w.connect(wire{part, variable{to: observer}})
		}
	}
	return w
}

func (w *wiring) connect(c wire) {
	if !w.known[c] {
		w.known[c] = true
		if w.wires[c.from.Index] = append(w.wires[c.from.Index], c); c.to != c.from {
			w.wires[c.to.Index] = append(w.wires[c.to.Index], c)
		}
	}
}

func (c wire) other(than *sim.Part) *sim.Part {
	if c.from == than {
		return c.to
	}
	return c.from
}

// order lists the variables from the top level down. A diagram is small when little passes between
// the levels above any cut and those below, so parts that only meet through a hub get blocks of their own.
func (w *wiring) order() (variables []variable) {
	placed := make([]bool, len(w.parts))
	for _, cluster := range w.clusters(w.parts, placed) {
		above, below := w.arrange(cluster, placed, true)
		slices.Reverse(above)
		variables = slices.Concat(variables, above, below)
	}
	return variables
}

// arrange orders connected parts: the one that is most tied to those already placed, then the
// clusters that are left without it. At the first fork, one cluster goes above, to be nearer.
func (w *wiring) arrange(parts []*sim.Part, placed []bool, mayFork bool) (above, below []variable) {
	ties := func(part *sim.Part) (n int) {
		for _, c := range w.wires[part.Index] {
			if placed[c.other(part).Index] {
				n++
			}
		}
		return n
	}
	hub := slices.MaxFunc(parts, func(a, b *sim.Part) int {
		return cmp.Or(ties(a)-ties(b), len(w.wires[a.Index])-len(w.wires[b.Index]))
	})
	placed[hub.Index] = true
	var out []variable
	for _, c := range w.wires[hub.Index] {
		switch {
		case !placed[c.other(hub).Index] || c.variable.from == nil:
		case c.to == hub:
			below = append(below, c.variable)
		default:
			out = append(out, c.variable)
		}
	}
	below = append(append(below, out...), variable{to: hub})

	clusters := w.clusters(parts, placed)
	fork := slices.IndexFunc(clusters, func(c []*sim.Part) bool { return len(c) > 1 })
	if !mayFork || fork == len(clusters)-1 {
		fork = -1
	}
	for i, cluster := range clusters {
		up, down := w.arrange(cluster, placed, mayFork && fork < 0)
		if i == fork {
			up, down = down, nil
		}
		above, below = append(above, up...), append(below, down...)
	}
	return above, below
}

// clusters splits the parts that are not placed into connected ones: the small first, and then the
// late, as a model tends to list last the parts that come alive last.
func (w *wiring) clusters(parts []*sim.Part, placed []bool) (clusters [][]*sim.Part) {
	seen := map[*sim.Part]bool{}
	for _, first := range slices.Backward(parts) {
		if seen[first] || placed[first.Index] {
			continue
		}
		seen[first] = true
		cluster := []*sim.Part{first}
		for i := 0; i < len(cluster); i++ {
			for _, c := range w.wires[cluster[i].Index] {
				if next := c.other(cluster[i]); !seen[next] && !placed[next.Index] {
					seen[next], cluster = true, append(cluster, next)
				}
			}
		}
		slices.SortFunc(cluster, func(a, b *sim.Part) int { return a.Index - b.Index })
		clusters = append(clusters, cluster)
	}
	slices.SortStableFunc(clusters, func(a, b []*sim.Part) int { return min(len(a), 2) - min(len(b), 2) })
	return clusters
}
