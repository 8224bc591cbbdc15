package explicit

import (
	"math"
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/memory"
)

// A graph is every transition between the visited states. The search records it as it goes, for as
// long as the states are few enough to be counted.
type graph struct {
	vertices list[vertex] // by state
	// targets and labels have the edges, batch by batch as the search filed them.
	targets [][]uint32
	labels  [][]uint16
	slab    memory.Slab[uint16]
	// open has the labels of the batch that is being expanded, as far as any is set, and expanded has its vertices.
	open     []uint16
	expanded []vertex
	// meanings says what each label stands for. The first is an edge with no bearing on any count.
	meanings []meaning
	// starts is the number of states in which a history can begin. They come first.
	starts  int
	reserve func(bytes int)
}

// A vertex says where a state's edges are.
type vertex struct {
	batch, first, end uint32
	quiet             bool
}

// A meaning is how an edge bears on the counts.
type meaning struct {
	halts   bool
	tallies []tally
}

// A tally says that an observer reached the ratio's Among or, if spoiled, broke its Unless.
type tally struct {
	by      int
	spoiled bool
}

// addVertex records the next state, whose successors are these of the open batch.
func (g *graph) addVertex(first, end int, quiet bool) {
	g.expanded = append(g.expanded, vertex{uint32(len(g.labels)), uint32(first), uint32(end), quiet})
}

func (g *graph) endBatch(edges int) {
	labels := g.slab.Take(edges, g.reserve)
	copy(labels, g.open)
	g.labels = append(g.labels, labels)
	clear(g.open)
	g.vertices.push(g.reserve, g.expanded...)
	g.expanded = g.expanded[:0]
}

func (g *graph) edges(v *vertex) (targets []uint32, labels []uint16) {
	return g.targets[v.batch][v.first:v.end], g.labels[v.batch][v.first:v.end]
}

// addEnd adds a last, quiet state, and leads the edges that halt to it.
func (g *graph) addEnd() {
	end := uint32(g.vertices.count)
	g.vertices.push(g.reserve, vertex{quiet: true})
	if !slices.ContainsFunc(g.meanings, func(m meaning) bool { return m.halts }) {
		return
	}
	for batch, labels := range g.labels {
		for i, label := range labels {
			if g.meanings[label].halts {
				g.targets[batch][i] = end
			}
		}
	}
}

// label adds to the meaning of an edge in the open batch.
func (g *graph) label(m marked, ratio sim.Ratio) {
	g.open = grown(g.open, uint32(m.at))
	label := &g.open[m.at]
	if *label != 0 {
		*label = g.labelWith(g.meanings[*label], m.report, ratio)
		return
	}
	if m.label == 0 {
		m.label = g.labelWith(meaning{}, m.report, ratio)
	}
	*label = m.label
}

// labelWith returns the label of an earlier meaning together with that of a report.
func (g *graph) labelWith(earlier meaning, r *report, ratio sim.Ratio) uint16 {
	halts := earlier.halts || r.marks&sim.Halt != 0
	tallies := append(make([]tally, 0, 8), earlier.tallies...)
	for _, finding := range r.findings {
		if finding.Property == ratio.Among || finding.Property == ratio.Unless {
			tallies = append(tallies, tally{finding.By, finding.Property == ratio.Unless})
		}
	}
	label := slices.IndexFunc(g.meanings, func(known meaning) bool { return known.halts == halts && slices.Equal(known.tallies, tallies) })
	if label < 0 {
		label = len(g.meanings)
		g.meanings = append(g.meanings, meaning{halts, slices.Clone(tallies)})
	}
	if label > math.MaxUint16 {
		sim.Abort(ErrTooManyStates)
	}
	return uint16(label)
}

// observers lists those that reach the ratio's Among on some edge.
func (g *graph) observers() (all []int) {
	for _, m := range g.meanings {
		for _, t := range m.tallies {
			if !t.spoiled && !slices.Contains(all, t.by) {
				all = append(all, t.by)
			}
		}
	}
	return all
}

// without returns the sieve that bars the edges with any of these tallies.
func (g *graph) without(tallies ...tally) sieve {
	barred := make([]byte, len(g.meanings))
	for label, m := range g.meanings {
		if slices.ContainsFunc(m.tallies, func(t tally) bool { return slices.Contains(tallies, t) }) {
			barred[label] = 1
		}
	}
	return sieve(barred)
}
