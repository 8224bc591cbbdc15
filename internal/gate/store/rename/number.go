package rename

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
)

// Number gives the ids in the facts of one state numbers that depend on neither their values nor the order of
// the facts, and returns the facts in sorted order. Two states give the same texts only if one is the other with
// its ids exchanged and its times moved within their seconds.
//
// It uses color refinement. An id's color starts as its kind, and then takes in the places where the
// id stands and the colors of the ids beside it, until that tells no more ids apart. Of two runs that
// look alike, the one that an approval points to thus gets another color. Ids that still share a
// color can nearly always be exchanged without changing the state, so one of them is picked and the
// refinement goes on. A poor pick or a collision of hashes can only keep equal states apart: it never
// merges different ones, since each id gets a number of its own.
func Number(facts []Fact) (texts []string, ids IDs) {
	g := newGraph(facts)
	order := g.refine()
	for tie := g.firstTie(order); tie >= 0; tie = g.firstTie(order) {
		g.colors[order[tie]] = mix(g.colors[order[tie]], 1)
		order = g.refine()
	}
	names := make([]string, len(order))
	for rank, id := range order {
		ids = append(ids, g.ids[id])
		kind := g.ids[id].kind
		names[id] = "<" + kind.word + " " + strconv.Itoa(rank+1) + ">"
		if kind.sequence > 0 {
			names[id] = fmt.Sprintf("<%s %d of sequence %d>", kind.word, rank+1, kind.sequence)
		}
	}
	texts = make([]string, len(facts))
	for i, f := range facts {
		texts[i] = f.fill(func(v value) string { return names[g.index[v]] })
	}
	slices.Sort(texts)
	return texts, ids
}

// A graph links the ids of a state to the facts in which they stand.
type graph struct {
	ids    []value
	index  map[value]int
	colors []uint64
	links  []link
}

// A link is a fact that has ids: a hash of its text without them, and their indexes in turn.
type link struct {
	hash uint64
	ids  []int
}

func newGraph(facts []Fact) *graph {
	g := &graph{index: map[value]int{}}
	for _, f := range facts {
		if len(f.ids) == 0 {
			continue
		}
		l := link{hash: hashOf(f.pieces...)}
		for _, v := range f.ids {
			if _, known := g.index[v]; !known {
				g.index[v] = len(g.ids)
				g.ids = append(g.ids, v)
				g.colors = append(g.colors, mix(hashOf(v.kind.word), uint64(v.kind.sequence)))
			}
			l.ids = append(l.ids, g.index[v])
		}
		g.links = append(g.links, l)
	}
	return g
}

// refine recolors the ids until no more are told apart, and returns them in the order of their colors.
func (g *graph) refine() []int {
	for before := -1; g.distinctColors() > before; {
		before = g.distinctColors()
		next := slices.Clone(g.colors)
		for _, l := range g.links {
			hash := l.hash
			for _, id := range l.ids {
				hash = mix(hash, g.colors[id])
			}
			for place, id := range l.ids {
				next[id] += mix(hash, uint64(place)) // A sum does not depend on the order of the facts.
			}
		}
		g.colors = next
	}
	order := make([]int, len(g.ids))
	for id := range order {
		order[id] = id
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(g.colors[a], g.colors[b]) })
	return order
}

func (g *graph) distinctColors() int {
	return len(slices.Compact(slices.Sorted(slices.Values(g.colors))))
}

// firstTie returns the first place in the order whose id has the color of the next one, or -1.
func (g *graph) firstTie(order []int) int {
	for i := 1; i < len(order); i++ {
		if g.colors[order[i-1]] == g.colors[order[i]] {
			return i - 1
		}
	}
	return -1
}

// hashOf is the same in every process, as the numbers of ids must be.
func hashOf(texts ...string) uint64 {
	h := fnv.New64a()
	for _, text := range texts {
		h.Write([]byte(text))
		h.Write([]byte{0})
	}
	return h.Sum64()
}

// mix combines two hashes, so that their order matters.
func mix(a, b uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h := (a*odd + b + 1) * odd
	return (h ^ h>>29) * odd
}
