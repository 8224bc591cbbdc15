package symbolic

import "github.com/fencesim/fencesim/sim/internal/memory"

// A cache remembers recent results of an operation on a set. It may forget, but is never wrong.
type cache struct {
	entries []entry
	puts    int
}

type entry struct {
	left          uint32 // a set, or a tag for what was done to right
	right, result set
}

// mostEntries bounds a cache's size by the number of nodes. One that forgets too much makes the same
// work again and again, but a large one costs more in memory and misses than it saves.
func mostEntries(nodes int) int { return max(nodes, min(16*nodes, 1<<21)) }

func newCache() cache { return cache{entries: make([]entry, 1<<10)} }

// at keeps sets that were made together near each other, as they tend to be asked about together.
func (c *cache) at(left uint32, right set) *entry {
	return &c.entries[(uint64(left)*0x9e3779b97f4a7c15>>32+uint64(right)>>2)&uint64(len(c.entries)-1)]
}

func (c *cache) get(left uint32, right set) (set, bool) {
	e := c.at(left, right)
	return e.result, e.left == left && e.right == right
}

func (c *cache) put(left uint32, right, result set, f *forest) {
	*c.at(left, right) = entry{left, right, result}
	c.puts++
	if c.puts > len(c.entries) && len(c.entries) < mostEntries(f.size) {
		c.grow(f)
	}
}

func (c *cache) grow(f *forest) {
	old := c.entries
	c.entries = memory.Make[entry](2*len(old), f.reserve)
	for _, e := range old {
		if e.right != empty {
			*c.at(e.left, e.right) = e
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
