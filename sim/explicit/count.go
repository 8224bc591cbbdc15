package explicit

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/memory"
)

// A graph is every transition between the visited states. Its last state stands for all halts.
type graph struct {
	first []int // by state, its first edge
	edges []edge
	quiet []bool
	// starts is the number of states in which a history can begin. They come first.
	starts int
	// tallies are the distinct ways in which a step bears on the ratio. The first is not at all.
	tallies [][]tally
}

type edge struct{ to, tally uint32 }

// A tally says that an observer reached the ratio's Among or, if spoiled, broke its Unless.
type tally struct {
	by      int
	spoiled bool
}

// count sums over all histories without listing them: a state's are those of its successors.
func (s *search[K]) count() *sim.Counts {
	g := s.graph()
	order := g.successorsFirst()
	if order == nil {
		return &sim.Counts{Unbounded: true}
	}
	var observers []int
	for _, t := range slices.Concat(g.tallies...) {
		if !t.spoiled && !slices.Contains(observers, t.by) {
			observers = append(observers, t.by)
		}
	}
	if len(observers) == 0 {
		observers = []int{-1} // the histories still need their pass
	}
	counts := &sim.Counts{Numerator: new(big.Int), Denominator: new(big.Int)}
	var scratch []uint
	width := 2
	for _, observer := range observers {
		var sums [terms]*big.Int
		for fits := false; !fits; {
			if size := len(g.quiet) * terms * width; len(scratch) != size {
				scratch = memory.Make[uint](size, s.reserve)
			}
			if sums, fits = g.sum(order, observer, scratch, width, func() { s.reserve(0) }); !fits {
				width *= 2
			}
		}
		counts.Histories = sums[all]
		counts.Denominator.Add(counts.Denominator, sums[among])
		counts.Numerator.Add(counts.Numerator, sums[amongUnspoiled])
	}
	return counts
}

func (s *search[K]) graph() *graph {
	v, ratio := s.visited, s.table.Ratio
	s.reserve(4*len(v.cells) + 16*v.count)
	index := memory.Make[uint32](len(v.cells), s.reserve) // by cell; the start's is a free one
	for p, page := range v.pages {
		v.locate(page[:min(len(page), v.count-p<<pageBits)], func(i int, cell uint64) { index[cell] = uint32(p<<pageBits + i) })
	}

	g := &graph{first: make([]int, v.count+2), quiet: make([]bool, v.count+1), starts: s.starts, tallies: [][]tally{nil}}
	g.edges = memory.Make[edge](s.transitions, s.reserve)[:0]
	if s.wanted = sim.Halt; ratio != (sim.Ratio{}) {
		s.wanted |= s.table.Marks(ratio.Among, ratio.Unless)
	}
	var batch []successor[K]
	for i := 0; i < v.count; {
		s.reserve(0)
		base := len(g.edges)
		for batch = batch[:0]; i < v.count && len(batch) < batchSize; i++ {
			g.first[i] = base + len(batch)
			batch, g.quiet[i] = s.expand(batch, at(v.pages, i).key, uint32(i))
		}
		v.locate(batch, func(_ int, cell uint64) { g.edges = append(g.edges, edge{to: uint32(cell)}) })
		for j := base; j < len(g.edges); j++ { // in a loop of their own, the cache misses overlap
			g.edges[j].to = index[g.edges[j].to]
		}
		for _, m := range s.marked {
			e := &g.edges[base+m.at]
			if e.tally = g.tally(e.tally, m.findings, ratio); m.marks&sim.Halt != 0 {
				e.to = uint32(v.count)
			}
		}
		s.marked = s.marked[:0]
	}
	g.first[v.count], g.first[v.count+1], g.quiet[v.count] = len(g.edges), len(g.edges), true
	return g
}

// tally returns the number of an earlier tally with these findings added.
func (g *graph) tally(earlier uint32, findings []sim.Finding, ratio sim.Ratio) uint32 {
	tallies := append(make([]tally, 0, 8), g.tallies[earlier]...)
	for _, finding := range findings {
		if finding.Property == ratio.Among || finding.Property == ratio.Unless {
			tallies = append(tallies, tally{finding.By, finding.Property == ratio.Unless})
		}
	}
	for i, known := range g.tallies {
		if slices.Equal(known, tallies) {
			return uint32(i)
		}
	}
	g.tallies = append(g.tallies, slices.Clone(tallies))
	return uint32(len(g.tallies) - 1)
}

// successorsFirst sorts the states, or returns nil if they form a cycle.
func (g *graph) successorsFirst() []uint32 {
	incoming := make([]uint32, len(g.quiet))
	for _, e := range g.edges {
		incoming[e.to]++
	}
	order := make([]uint32, 0, len(g.quiet))
	for state, n := range incoming {
		if n == 0 {
			order = append(order, uint32(state))
		}
	}
	for i := 0; i < len(order); i++ {
		for _, e := range g.edges[g.first[order[i]]:g.first[order[i]+1]] {
			if incoming[e.to]--; incoming[e.to] == 0 {
				order = append(order, e.to)
			}
		}
	}
	if len(order) < len(g.quiet) {
		return nil
	}
	slices.Reverse(order)
	return order
}

// The sums kept for a state, over the histories that go on from it, as one observer sees them.
const (
	all = iota
	among
	unspoiled
	amongUnspoiled
	terms
)

// sum returns the sums of the start, unless one needs more than width words.
func (g *graph) sum(order []uint32, observer int, scratch []uint, width int, poll func()) (sums [terms]*big.Int, fits bool) {
	// sources says, for each tally and term, which of the successor's terms is added to it, if any.
	sources := make([][terms]int, len(g.tallies))
	for i, tallies := range g.tallies {
		sources[i] = [terms]int{all, among, unspoiled, amongUnspoiled}
		if slices.Contains(tallies, tally{observer, false}) {
			sources[i][among], sources[i][amongUnspoiled] = all, unspoiled
		}
		if slices.Contains(tallies, tally{observer, true}) {
			sources[i][unspoiled], sources[i][amongUnspoiled] = -1, -1
		}
	}
	row := func(state uint32) []uint { return scratch[int(state)*terms*width:][:terms*width] }
	for i, state := range order {
		if i%(1<<16) == 0 {
			poll()
		}
		own := row(state)
		if clear(own); g.quiet[state] {
			own[all*width], own[unspoiled*width] = 1, 1
		}
		for _, e := range g.edges[g.first[state]:g.first[state+1]] {
			next := row(e.to)
			if e.tally == 0 {
				add(own, next) // no term is above all, so none carries into the next
			} else {
				for term, source := range sources[e.tally] {
					if source >= 0 {
						add(own[term*width:][:width], next[source*width:])
					}
				}
			}
			if own[all*width+width-1]>>(bits.UintSize-1) != 0 {
				return sums, false
			}
		}
	}
	for term := range sums {
		sums[term] = new(big.Int)
		for start := range uint32(g.starts) {
			words := make([]big.Word, width)
			for w := range words {
				words[w] = big.Word(row(start)[term*width+w])
			}
			sums[term].Add(sums[term], new(big.Int).SetBits(words))
		}
	}
	return sums, true
}

func add(sum, addend []uint) {
	var carry uint
	for i, word := range addend[:len(sum)] {
		sum[i], carry = bits.Add(sum[i], word, carry)
	}
}
