package explicit

import (
	"math/bits"

	"github.com/fencesim/fencesim/sim/internal/memory"
)

// A visited set holds whole keys in an open-addressed table, and again in the order of their
// finding, which is the search's queue. The zero key is the start, so it also marks a free cell.
type visited[K key] struct {
	cells []K
	shift int
	pages [][]successor[K]
	count int
	sink  uint64
}

const (
	pageBits = 12
	// prefetch is how many cells are touched at once, so that their cache misses overlap.
	prefetch = 64
)

func newVisited[K key]() *visited[K] {
	v := &visited[K]{cells: make([]K, 1<<10), shift: 64 - 10}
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

// locate calls each with the cell of every successor in turn.
func (v *visited[K]) locate(batch []successor[K], each func(i int, cell uint64)) {
	var homes [prefetch]uint64
	for first := 0; first < len(batch); first += prefetch {
		run := batch[first:min(first+prefetch, len(batch))]
		v.touch(run, &homes)
		for i := range run {
			each(first+i, v.find(run[i].key, homes[i]))
		}
	}
}

func (v *visited[K]) touch(run []successor[K], homes *[prefetch]uint64) {
	var sum uint64
	for i := range run {
		homes[i] = v.home(run[i].key)
	}
	for _, home := range homes[:len(run)] {
		sum += v.cells[home][0]
	}
	v.sink += sum
}

// add keeps the successors that are new. There must be room for all.
func (v *visited[K]) add(batch []successor[K]) {
	var homes [prefetch]uint64
	for len(batch) > 0 {
		run := batch[:min(prefetch, len(batch))]
		v.touch(run, &homes)
		for i := range run {
			k := run[i].key
			if cell := &v.cells[v.find(k, homes[i])]; *cell != k {
				*cell = k
				v.push(run[i])
			}
		}
		batch = batch[len(run):]
	}
}

func (v *visited[K]) push(s successor[K]) {
	if v.count>>pageBits == len(v.pages) {
		v.pages = append(v.pages, make([]successor[K], 1<<pageBits))
	}
	v.pages[v.count>>pageBits][v.count&(1<<pageBits-1)] = s
	v.count++
}

func at[K key](pages [][]successor[K], i int) *successor[K] {
	return &pages[i>>pageBits][i&(1<<pageBits-1)]
}

// makeRoom grows the table if this many more keys would crowd it. It asks reserve first.
func (v *visited[K]) makeRoom(more int, reserve func(bytes int)) {
	for (v.count+more)*10 > len(v.cells)*6 {
		old := v.cells
		v.cells = memory.Make[K](2*len(old), reserve)
		v.shift--
		// A key's home is the top of its hash, so this pass reads and writes in order.
		for _, k := range old {
			if k != *new(K) {
				v.cells[v.find(k, v.home(k))] = k
			}
		}
	}
}
