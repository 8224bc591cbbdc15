package explicit

import (
	"math/bits"

	"github.com/fencesim/fencesim/sim/internal/memory"
)

// A visited set holds whole keys in an open-addressed table, and again in the order of their
// finding, which is the search's queue. The zero key is the start, so it also marks a free cell.
type visited[K key] struct {
	list[successor[K]]
	cells []K
	shift int
	// places has, by cell, the place of its key in the list. It is nil unless the graph is being recorded.
	places []uint32
	// sink keeps the compiler from dropping the reads of touch.
	sink uint64
}

// prefetch is how many cells are touched at once, so that their cache misses overlap.
const prefetch = 64

func newVisited[K key](recording bool) *visited[K] {
	v := &visited[K]{cells: make([]K, 1<<10), shift: 64 - 10}
	if recording {
		v.places = make([]uint32, len(v.cells))
	}
	v.push(successor[K]{})
	return v
}

func (v *visited[K]) home(k K) uint64 {
	var h uint64
	for i := 0; i < len(k); i++ {
		hi, lo := bits.Mul64(h^k[i]^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
		h = (hi ^ lo) * 0x8bb84b93962eacc9
	}
	return h >> (v.shift & 63)
}

// find returns the cell that holds a key, or else the free one where it belongs.
func (v *visited[K]) find(k K, at uint64) uint64 {
	for mask := uint64(len(v.cells) - 1); v.cells[at] != k && v.cells[at] != *new(K); {
		at = (at + 1) & mask
	}
	return at
}

func (v *visited[K]) touch(run []successor[K], homes *[prefetch]uint64) {
	var sum uint64
	for i := range run {
		homes[i] = v.home(run[i].key)
	}
	for _, home := range homes[:len(run)] {
		sum += v.cells[home][0]
	}
	if v.places != nil {
		for _, home := range homes[:len(run)] {
			sum += uint64(v.places[home])
		}
	}
	v.sink += sum
}

// add keeps the successors that are new. There must be room for all. While the graph is being
// recorded, it also returns the place of each successor.
func (v *visited[K]) add(batch []successor[K]) (targets []uint32) {
	if v.places != nil {
		targets = make([]uint32, 0, len(batch))
	}
	var homes [prefetch]uint64
	for len(batch) > 0 {
		run := batch[:min(prefetch, len(batch))]
		v.touch(run, &homes)
		for i := range run {
			k := run[i].key
			cell := v.find(k, homes[i])
			if v.cells[cell] != k {
				v.cells[cell] = k
				if v.places != nil {
					v.places[cell] = uint32(v.count)
				}
				v.push(run[i])
			}
			if v.places != nil {
				targets = append(targets, v.places[cell]) // a free cell has 0, the place of the start
			}
		}
		batch = batch[len(run):]
	}
	return targets
}

// makeRoom grows the table if this many more keys would crowd it. It asks reserve first.
func (v *visited[K]) makeRoom(more int, reserve func(bytes int)) {
	for (v.count+more)*10 > len(v.cells)*6 {
		cells, places := v.cells, v.places
		v.cells = memory.Make[K](2*len(cells), reserve)
		if places != nil {
			v.places = memory.Make[uint32](2*len(cells), reserve)
		}
		v.shift--
		// A key's home is the top of its hash, so this pass reads and writes in order.
		for i, k := range cells {
			if k == *new(K) {
				continue
			}
			cell := v.find(k, v.home(k))
			v.cells[cell] = k
			if places != nil {
				v.places[cell] = places[i]
			}
		}
	}
}
