package symbolic

import (
	"math"
	"math/big"
	"slices"
)

// A set is a node of a multi-valued decision diagram. It stands for the paths below it, each of which
// has one value for every remaining level. Equal sets are the same number.
type set uint32

const (
	empty set = iota
	leaf      // the end of a path
)

type edge struct {
	value uint32
	child set
}

type node struct {
	first, size uint32 // in forest.arena
	hash        uint32
	// closed says that no fault-free step within the set's levels leads out of it.
	closed bool
}

// A forest holds the nodes of all sets, each once.
type forest struct {
	nodes  []node
	arena  []edge
	unique []set // open-addressed, by hash
	unused []set
	// stack has the edges of the nodes under construction.
	stack  []edge
	unions cache

	counts    []uint64
	bigCounts map[set]*big.Int
	// reserve is asked before memory grows.
	reserve func(bytes int)
}

func newForest(reserve func(int)) forest {
	return forest{
		nodes: []node{{closed: true}, {closed: true}}, unique: make([]set, 1<<10), unions: newCache(),
		bigCounts: map[set]*big.Int{}, reserve: reserve,
	}
}

func (f *forest) size() int { return len(f.nodes) - len(f.unused) }

func (f *forest) edges(s set) []edge {
	n := &f.nodes[s]
	return f.arena[n.first : n.first+n.size]
}

// pop returns the set whose edges, sorted by value, are on the stack from base up.
func (f *forest) pop(base int) set {
	edges := f.stack[base:]
	f.stack = f.stack[:base]
	if len(edges) == 0 {
		return empty
	}
	var h uint64
	for _, e := range edges {
		h = (h ^ h>>29 ^ uint64(e.value)<<32 ^ uint64(e.child)) * 0x9e3779b97f4a7c15
	}
	hash, mask := uint32(h>>32), uint32(len(f.unique)-1)
	at := hash & mask
	for ; f.unique[at] != empty; at = (at + 1) & mask {
		if s := f.unique[at]; f.nodes[s].hash == hash && slices.Equal(f.edges(s), edges) {
			return s
		}
	}

	fresh := node{first: uint32(len(f.arena)), size: uint32(len(edges)), hash: hash}
	f.arena = append(grow(f.arena, len(edges), f.reserve), edges...)
	s := set(len(f.nodes))
	if last := len(f.unused) - 1; last >= 0 {
		s, f.unused = f.unused[last], f.unused[:last]
		f.nodes[s] = fresh
	} else {
		f.nodes = append(grow(f.nodes, 1, f.reserve), fresh)
	}
	if f.unique[at] = s; 2*f.size() > len(f.unique) {
		f.reserve(8 * len(f.unique))
		f.index(2 * len(f.unique))
	}
	return s
}

func (f *forest) index(size int) {
	f.unique = make([]set, size)
	for s, n := range f.nodes {
		if n.size > 0 {
			at := int(n.hash) & (size - 1)
			for f.unique[at] != empty {
				at = (at + 1) & (size - 1)
			}
			f.unique[at] = set(s)
		}
	}
}

func (f *forest) union(a, b set) set {
	if a > b {
		a, b = b, a
	}
	if a == empty || a == b {
		return b
	}
	if result, known := f.unions.get(uint32(a), b); known {
		return result
	}
	base, left, right := len(f.stack), f.edges(a), f.edges(b)
	isA, isB := true, true // most unions add nothing, and need no look-up
	for len(left) > 0 && len(right) > 0 {
		l, r := left[0], right[0]
		switch {
		case l.value < r.value:
			left, isB = left[1:], false
		case l.value > r.value:
			l, right, isA = r, right[1:], false
		default:
			child := f.union(l.child, r.child)
			isA, isB = isA && child == l.child, isB && child == r.child
			l.child, left, right = child, left[1:], right[1:]
		}
		f.stack = append(f.stack, l)
	}
	var result set
	switch {
	case isA && len(right) == 0:
		result, f.stack = a, f.stack[:base]
	case isB && len(left) == 0:
		result, f.stack = b, f.stack[:base]
	default:
		f.stack = append(append(f.stack, left...), right...)
		result = f.pop(base)
		f.nodes[result].closed = f.nodes[result].closed || f.nodes[a].closed && f.nodes[b].closed
	}
	f.unions.put(uint32(a), b, result, f)
	return result
}

// product returns the set of all paths that have, at each level, one of these sorted values.
func (f *forest) product(levels [][]uint32) set {
	s := leaf
	for _, values := range slices.Backward(levels) {
		base := len(f.stack)
		for _, value := range values {
			f.stack = append(f.stack, edge{value, s})
		}
		s = f.pop(base)
	}
	return s
}

// count returns the number of paths in a set.
func (f *forest) count(s set) *big.Int {
	f.counts = append(grow(f.counts, len(f.nodes)-len(f.counts), f.reserve), make([]uint64, len(f.nodes)-len(f.counts))...)
	if small := f.smallCount(s); small != math.MaxUint64 {
		return new(big.Int).SetUint64(small)
	}
	if f.bigCounts[s] == nil {
		sum := new(big.Int)
		for _, e := range f.edges(s) {
			sum.Add(sum, f.count(e.child))
		}
		f.bigCounts[s] = sum
	}
	return f.bigCounts[s]
}

// smallCount stops at the largest uint64.
func (f *forest) smallCount(s set) uint64 {
	if s <= leaf {
		return uint64(s)
	}
	if f.counts[s] == 0 {
		var sum uint64
		for _, e := range f.edges(s) {
			sum += min(f.smallCount(e.child), math.MaxUint64-sum)
		}
		f.counts[s] = sum
	}
	return f.counts[s]
}

// collect frees the nodes that neither the roots nor the stack lead to, and says which were kept.
// Numbers do not move, and slices from edges stay readable.
func (f *forest) collect(roots []set) (kept []bool) {
	kept = make([]bool, len(f.nodes))
	kept[empty], kept[leaf] = true, true
	edges := 0
	var keep func(set)
	keep = func(s set) {
		if !kept[s] {
			kept[s], edges = true, edges+int(f.nodes[s].size)
			for _, e := range f.edges(s) {
				keep(e.child)
			}
		}
	}
	for _, root := range roots {
		keep(root)
	}
	for _, e := range f.stack {
		keep(e.child)
	}

	arena := grow([]edge(nil), edges, f.reserve)
	f.unused = f.unused[:0]
	for s := range slices.Backward(f.nodes) {
		if kept[s] {
			arena = append(arena, f.edges(set(s))...)
			f.nodes[s].first = uint32(len(arena)) - f.nodes[s].size
		} else {
			f.nodes[s], f.unused = node{}, append(f.unused, set(s))
		}
	}
	f.arena, f.counts = arena, f.counts[:0]
	clear(f.bigCounts)
	f.index(len(f.unique))
	f.unions.keep(func(e entry) bool { return kept[e.left] && kept[e.right] && kept[e.result] })
	return kept
}
