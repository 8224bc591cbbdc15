package symbolic

import (
	"math"
	"unsafe"

	"github.com/fencesim/fencesim/sim"
)

// A cache remembers recent results of an operation on a set. It may forget, but is never wrong.
type cache struct {
	entries []entry
	puts    int
}

type entry struct {
	left          uint32 // a set, or a tag for what was done to right
	right, result set
}

func newCache() cache { return cache{entries: make([]entry, 1<<10)} }

// at keeps sets that were made together near each other, as they tend to be asked about together.
func (c *cache) at(left uint32, right set) *entry {
	return &c.entries[(uint64(left)*0x9e3779b97f4a7c15>>32+uint64(right))&uint64(len(c.entries)-1)]
}

func (c *cache) get(left uint32, right set) (set, bool) {
	e := c.at(left, right)
	return e.result, e.left == left && e.right == right
}

func (c *cache) put(left uint32, right, result set, f *forest) {
	*c.at(left, right) = entry{left, right, result}
	if c.puts++; c.puts&(1<<16-1) == 0 {
		f.reserve(0) // every long operation passes here, so this is where a search notices its limits
	}
	if c.puts > len(c.entries) && len(c.entries) < 16*len(f.nodes) {
		old := c.entries
		f.reserve(2 * len(old) * int(unsafe.Sizeof(old[0])))
		c.entries = make([]entry, 2*len(old))
		for _, e := range old {
			if e.right != empty {
				*c.at(e.left, e.right) = e
			}
		}
	}
}

func (c *cache) keep(wanted func(entry) bool) {
	for i, e := range c.entries {
		if !wanted(e) {
			c.entries[i] = entry{}
		}
	}
}

// grow makes room for more items, doubling so that the copying stays cheap.
func grow[T any](items []T, more int, reserve func(bytes int)) []T {
	if len(items)+more <= cap(items) {
		return items
	}
	size := max(1<<10, 2*(len(items)+more))
	if uint64(size) > math.MaxUint32 {
		sim.Abort(sim.ErrMemory)
	}
	reserve(size * int(unsafe.Sizeof(items[0])))
	return append(make([]T, 0, size), items...)
}
