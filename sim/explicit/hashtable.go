package explicit

import (
	"math/bits"
	"slices"

	"github.com/fencesim/fencesim/sim/internal/memory"
)

const (
	// runSize is the most cells that are prefetched at once.
	runSize = 16
	// movedAtOnce is about how many cells are emptied at a time when the table grows.
	movedAtOnce = 256
	// smallTable is the number of cells below which the table grows fourfold, and not twofold.
	smallTable = 1 << 20
)

// A hashTable is a set of keys, with linear probing. The zero key marks a free cell, and counts as always there.
type hashTable[K key] struct {
	cells list[K]
	mask  uint32
	// places has a number for each cell, which moves with the cell's key. It has no pages if nobody wants them.
	places list[uint32]
}

// A probe is the search for one key's cell.
type probe[K key] struct {
	key  K
	cell uint32
	// isNew is 1 if the key has only now been put there, and otherwise 0.
	isNew uint32
	// tag is for whoever makes the probe.
	tag uint32
}

func newHashTable[K key](withPlaces bool) hashTable[K] {
	t := hashTable[K]{cells: newList[K](), mask: pageSize - 1}
	if withPlaces {
		t.places = newList[uint32]()
	}
	return t
}

func (t *hashTable[K]) hasPlaces() bool { return t.places.pages != nil }

func hash[K key](k K) uint32 {
	h := mix(k[0])
	for i := 1; i < len(k); i++ {
		h = mix(h ^ k[i])
	}
	return uint32(h >> 32)
}

func mix(word uint64) uint64 {
	hi, lo := bits.Mul64(word^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return (hi ^ lo) * 0x8bb84b93962eacc9
}

// bit turns a condition into a number. Where no processor could guess it, to add that is quicker than to branch.
func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// prefetch starts to bring the cells of a run of probes into the cache.
func (t *hashTable[K]) prefetch(run []probe[K]) {
	prefetchFrom(&t.cells, run)
	if t.hasPlaces() {
		prefetchFrom(&t.places, run)
	}
}

func prefetchFrom[T any, K key](from *list[T], run []probe[K]) {
	var items [runSize]*T
	for i := range run {
		items[i] = from.at(run[i].cell)
	}
	memory.Prefetch(items[:len(run)])
}

// insert moves each probe on from its key's home to the cell that has the key, and puts the key there if it is new.
func (t *hashTable[K]) insert(probes []probe[K]) {
	cells, mask := t.cells, t.mask
	for i := range probes {
		p := &probes[i]
		cell := cells.at(p.cell)
		for bit(*cell != p.key)&bit(*cell != *new(K)) != 0 {
			p.cell = (p.cell + 1) & mask
			cell = cells.at(p.cell)
		}
		p.isNew = bit(*cell != p.key)
		*cell = p.key
	}
}

// makeRoom grows the table until this many keys do not crowd it.
func (t *hashTable[K]) makeRoom(keys int, reserve func(bytes int)) {
	for keys*10 > len(t.cells.pages)*pageSize*6 {
		t.grow(reserve)
	}
}

// grow enlarges the table in place. Each key's home then stays, or moves by a multiple of the old size. So the keys
// of whole clusters can be taken out and put in again, and never get in the way of those still to come. Only a
// cluster that wraps around the end could, so the keys at the very start wait until last.
func (t *hashTable[K]) grow(reserve func(bytes int)) {
	size := t.mask + 1
	more := 1
	if size < smallTable {
		more = 3
	}
	t.cells.addPages(more*len(t.cells.pages), reserve)
	t.places.addPages(more*len(t.places.pages), reserve)
	t.mask += uint32(more) * size

	first, at := t.takeOut(nil, 0, size)
	var moving []probe[K]
	for at < size {
		moving, at = t.takeOut(moving, at, size)
		t.putBack(moving)
	}
	t.putBack(first)
}

// takeOut empties some cells and the rest of their last cluster, as far as end. It returns their keys in the
// buffer, each with its place for a tag, and the cell after them.
func (t *hashTable[K]) takeOut(buffer []probe[K], at, end uint32) (taken []probe[K], next uint32) {
	next = min(at+movedAtOnce, end)
	for next < end && *t.cells.at(next) != *new(K) {
		next++
	}
	taken = sized(buffer, int(next-at))
	n := uint32(0)
	for ; at < next; at++ {
		cell := t.cells.at(at)
		taken[n].key = *cell
		if t.hasPlaces() {
			taken[n].tag = *t.places.at(at)
			*t.places.at(at) = 0
		}
		n += bit(*cell != *new(K))
		*cell = *new(K)
	}
	return taken[:n], next
}

func (t *hashTable[K]) putBack(taken []probe[K]) {
	for i := range taken {
		taken[i].cell = hash(taken[i].key) & t.mask
	}
	t.insert(taken)
	for i := 0; t.hasPlaces() && i < len(taken); i++ {
		*t.places.at(taken[i].cell) = taken[i].tag
	}
}

// sized returns a buffer of this length, with whatever it held before.
func sized[T any](buffer []T, length int) []T { return slices.Grow(buffer[:0], length)[:length] }
