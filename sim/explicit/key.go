package explicit

import (
	"math/bits"

	"github.com/fencesim/fencesim/sim"
)

// A key is a whole state: one number for each slot, and one for the budgets.
type key interface {
	[1]uint64 | [2]uint64 | [4]uint64 | [32]uint64
}

// xor leaves the first word out of its loop, so that the compiler drops the loop for a key of one word.
func xor[K key](a, b K) K {
	a[0] ^= b[0]
	for i := 1; i < len(a); i++ {
		a[i] ^= b[i]
	}
	return a
}

// A codec packs numbers into a key. A field takes the next free bit whenever it needs one more, so
// its bits lie scattered, no bit is wasted, and keys that are already stored stay valid.
type codec[K key] struct {
	positions [][]int // by field, lowest bit first
	owners    []owner // by position

	// numbers is what current decodes to.
	current K
	numbers []uint32
}

type owner struct{ field, weight uint32 }

func newCodec[K key](fields int) codec[K] {
	return codec[K]{positions: make([][]int, fields), numbers: make([]uint32, fields)}
}

// change returns what to xor into a key to take a field from one number to another.
func (c *codec[K]) change(field int, from, to uint32) (delta K) {
	for differ := from ^ to; differ != 0; differ &= differ - 1 {
		bit := bits.TrailingZeros32(differ)
		for len(c.positions[field]) <= bit {
			if len(c.owners) == 64*len(delta) {
				sim.Abort(errTooWide)
			}
			c.owners = append(c.owners, owner{uint32(field), 1 << len(c.positions[field])})
			c.positions[field] = append(c.positions[field], len(c.owners)-1)
		}
		position := c.positions[field][bit]
		delta[position/64] |= 1 << (position % 64)
	}
	return delta
}

// decode is quick for a key near the last one, as the next in a breadth-first queue is.
func (c *codec[K]) decode(k K) []uint32 {
	numbers, owners := c.numbers, c.owners
	for i := 0; i < len(k); i++ {
		for differ := k[i] ^ c.current[i]; differ != 0; differ &= differ - 1 {
			owner := owners[64*i+bits.TrailingZeros64(differ)]
			numbers[owner.field] ^= owner.weight
		}
	}
	c.current = k
	return numbers
}
