package symbolic

import (
	"math"
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/memory"
)

// A set is a node of a multi-valued decision diagram. It stands for the paths below it, each of which
// has one value for every remaining level. Equal sets are the same number.
//
// The number is the node's place in the forest's pages, where its header is followed by its edges, so
// reading a node mostly costs one cache miss.
type set uint32

const (
	empty set = iota
	leaf      // the end of a path
)

type edge struct {
	value uint32
	child set
}

// A node's header has the shape of an edge. Its value is the number of edges, and its child these flags.
const (
	// closedFlag says that no fault-free step within the set's levels leads out of it.
	closedFlag set = 1 << iota
	// keptFlag marks the nodes in use during a collection.
	keptFlag
)

const (
	pageBits = 12
	pageSize = 1 << pageBits
)

// A forest holds the nodes of all sets, each once.
type forest struct {
	meter
	// pages never move. A node that is larger than a page has one of its own.
	pages [][]edge
	// top is the first free place in the last page, and slab what further pages are cut from.
	top  int
	slab []edge
	// unused has the places of freed nodes, by their number of edges.
	unused map[int][]set
	// unique finds a node by its edges. It is open-addressed.
	unique []cell
	size   int
	// stack has the edges of the nodes under construction.
	stack  []edge
	unions cache
}

type cell struct {
	hash uint32
	set  set
}

func newForest(m meter) forest {
	f := forest{meter: m, unique: make([]cell, 1<<10), unions: newCache()}
	for range leaf + 1 {
		*f.header(f.allocate(0)) = edge{child: closedFlag | keptFlag}
	}
	return f
}

func (f *forest) header(s set) *edge { return &f.pages[s>>pageBits][s%pageSize] }

func (f *forest) edges(s set) []edge {
	node := f.pages[s>>pageBits][s%pageSize:]
	return node[1 : 1+node[0].value]
}

func (f *forest) closed(s set) bool { return f.header(s).child&closedFlag != 0 }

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
	hash := uint32(h >> 32)
	mask := uint32(len(f.unique) - 1)
	at := hash & mask
	for ; f.unique[at].set != empty; at = (at + 1) & mask {
		if c := f.unique[at]; c.hash == hash && slices.Equal(f.edges(c.set), edges) {
			return c.set
		}
	}

	s := f.allocate(len(edges))
	*f.header(s) = edge{value: uint32(len(edges))}
	copy(f.edges(s), edges)
	f.unique[at] = cell{hash, s}
	f.size++
	if 3*f.size > 2*len(f.unique) {
		f.index(2*len(f.unique), func(set) bool { return true })
	}
	return s
}

// allocate finds a place for a node with this many edges.
func (f *forest) allocate(edges int) set {
	if f.unused != nil {
		if free := f.unused[edges]; len(free) > 0 {
			f.unused[edges] = free[:len(free)-1]
			return free[len(free)-1]
		}
	}
	if len(f.pages) == 0 || f.top+1+edges > pageSize {
		f.addPage(max(pageSize, 1+edges))
	}
	s := set((len(f.pages)-1)<<pageBits + f.top)
	f.top += 1 + edges
	return s
}

func (f *forest) addPage(size int) {
	const largestSlab = 1 << 21
	if len(f.pages) > math.MaxUint32>>pageBits {
		sim.Abort(sim.ErrMemory)
	}
	if len(f.slab) < size {
		f.slab = memory.Make[edge](max(size, min(len(f.pages)*pageSize, largestSlab)), f.reserve)
	}
	f.pages = append(f.pages, f.slab[:size])
	f.slab = f.slab[size:]
	f.top = 0
}

// index moves the wanted nodes to a unique table of this size.
func (f *forest) index(size int, wanted func(set) bool) {
	unique := memory.Make[cell](size, f.reserve)
	for _, c := range f.unique {
		if c.set == empty || !wanted(c.set) {
			continue
		}
		at := int(c.hash) & (size - 1)
		for unique[at].set != empty {
			at = (at + 1) & (size - 1)
		}
		unique[at] = c
	}
	f.unique = unique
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
	base := len(f.stack)
	left, right := f.edges(a), f.edges(b)
	f.spend(nodeWork + len(left) + len(right))
	isA, isB := true, true // most unions add nothing, and need no look-up
	for len(left) > 0 && len(right) > 0 {
		e := left[0]
		switch other := right[0]; {
		case e.value < other.value:
			left = left[1:]
			isB = false
		case e.value > other.value:
			e = other
			right = right[1:]
			isA = false
		default:
			left, right = left[1:], right[1:]
			if e.child != other.child {
				child := f.union(e.child, other.child)
				isA = isA && child == e.child
				isB = isB && child == other.child
				e.child = child
			}
		}
		f.stack = append(f.stack, e)
	}
	var result set
	switch {
	case isA && len(right) == 0:
		result = a
	case isB && len(left) == 0:
		result = b
	default:
		f.stack = append(append(f.stack, left...), right...)
		result = f.pop(base)
		f.header(result).child |= f.header(a).child & f.header(b).child & closedFlag
	}
	f.stack = f.stack[:base]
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
