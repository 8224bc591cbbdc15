package explicit

import (
	"math/big"
	"math/bits"
	"slices"
	"sync"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/memory"
)

// A sieve picks the histories that use no barred edge. It has a byte for each label, 1 if that is barred.
type sieve string

// mostLanes is how many sieves are counted in one pass. That is all of them for two sound generations.
const mostLanes = 3

// count sums over all histories without listing them.
//
// Every number is a difference of counts of paths. The histories in which an observer reaches Among are
// all of them, less those that avoid its Among edges. Among the paths that avoid its Unless edges, the
// same difference gives its part of the numerator. Equal sieves are counted once, so a design that
// never breaks Unless costs half as much.
func (g *graph) count() *sim.Counts {
	type term struct{ reached, spoiled, either sieve }
	all := g.without()
	sieves := []sieve{all}
	var terms []term
	for _, by := range g.observers() {
		reached, spoiled := tally{by, false}, tally{by, true}
		t := term{g.without(reached), g.without(spoiled), g.without(reached, spoiled)}
		terms = append(terms, t)
		sieves = append(sieves, t.reached, t.spoiled, t.either)
	}
	slices.Sort(sieves)

	g.addEnd()
	c := counter{graph: g, width: 2, paths: map[sieve]*big.Int{}}
	if !c.sortStates() {
		return &sim.Counts{Unbounded: true}
	}
	for some := range slices.Chunk(slices.Compact(sieves), mostLanes) {
		for !c.pass(some) {
			c.width *= 2
		}
	}
	counts := &sim.Counts{Histories: c.paths[all], Numerator: new(big.Int), Denominator: new(big.Int)}
	for _, t := range terms {
		counts.Denominator.Add(counts.Denominator, new(big.Int).Sub(c.paths[all], c.paths[t.reached]))
		counts.Numerator.Add(counts.Numerator, new(big.Int).Sub(c.paths[t.spoiled], c.paths[t.either]))
	}
	return counts
}

// A counter counts the paths of a graph.
type counter struct {
	*graph
	// waves has all states. The edges of each wave lead only to later ones.
	waves [][]uint32
	// rows has, for each state and lane, the number of paths from there, in width words.
	rows         []uint
	lanes, width int
	paths        map[sieve]*big.Int
}

// sortStates fills in the waves, unless the states form a cycle.
func (c *counter) sortStates() (acyclic bool) {
	incoming := memory.Make[uint32](c.vertices.count, c.reserve)
	for _, targets := range c.targets {
		for _, to := range targets {
			incoming[to]++
		}
	}
	order := memory.Make[uint32](c.vertices.count, c.reserve)[:0]
	for state, edges := range incoming {
		if edges == 0 {
			order = append(order, uint32(state))
		}
	}
	present := make([]uint64, c.vertices.count/64+1)
	for done := 0; done < len(order); {
		c.reserve(0)
		wave := order[done:]
		sortLarge(wave, present)
		c.waves = append(c.waves, wave)
		done = len(order)
		for _, state := range wave {
			targets, _ := c.edges(c.vertices.at(state))
			for _, to := range targets {
				incoming[to]--
				if incoming[to] == 0 {
					order = append(order, to)
				}
			}
		}
	}
	return len(order) == c.vertices.count
}

// sortLarge puts a large wave in order, so that the passes over it read memory in order too. Present has a bit
// for each state, and all are 0 before and after.
func sortLarge(wave []uint32, present []uint64) {
	if len(wave) < len(present)/8 {
		return
	}
	for _, state := range wave {
		present[state/64] |= 1 << (state % 64)
	}
	wave = wave[:0]
	for i, word := range present {
		for ; word != 0; word &= word - 1 {
			wave = append(wave, uint32(64*i+bits.TrailingZeros64(word)))
		}
	}
	clear(present)
}

func (c *counter) row(state uint32) []uint {
	size := c.lanes * c.width
	return c.rows[int(state)*size:][:size]
}

// pass counts the paths through some sieves, unless a count needs more than width words.
func (c *counter) pass(sieves []sieve) (fits bool) {
	const worthSharing = 1 << 10
	c.lanes = len(sieves)
	if size := c.vertices.count * c.lanes * c.width; len(c.rows) < size {
		c.rows = memory.Make[uint](size, c.reserve)
	}
	for _, wave := range slices.Backward(c.waves) {
		c.reserve(0)
		var helper sync.WaitGroup
		otherFits := true
		if len(wave) >= worthSharing {
			other := wave[len(wave)/2:]
			wave = wave[:len(wave)/2]
			helper.Go(func() { otherFits = c.sum(other, sieves) })
		}
		fits := c.sum(wave, sieves)
		helper.Wait()
		if !fits || !otherFits {
			return false
		}
	}
	for lane, sieve := range sieves {
		c.paths[sieve] = new(big.Int)
		for start := range uint32(c.starts) {
			c.paths[sieve].Add(c.paths[sieve], number(c.row(start)[lane*c.width:][:c.width]))
		}
	}
	return true
}

// sum fills in the rows of states whose successors are done.
func (c *counter) sum(states []uint32, sieves []sieve) (fits bool) {
	var overflow uint
	for _, state := range states {
		v := c.vertices.at(state)
		own := c.row(state)
		targets, labels := c.edges(v)
		for lane, sieve := range sieves {
			sum := own[lane*c.width:][:c.width]
			clear(sum)
			sum[0] = uint(bit(v.quiet))
			if c.width == 2 {
				overflow |= addPairs((*[2]uint)(sum), c.rows[2*lane:], 2*c.lanes, targets, labels, sieve)
				continue
			}
			for i, to := range targets {
				if sieve[labels[i]] == 0 {
					overflow |= add(sum, c.row(to)[lane*c.width:])
				}
			}
		}
	}
	return overflow == 0
}

func add(sum, addend []uint) (carry uint) {
	for i, word := range addend[:len(sum)] {
		sum[i], carry = bits.Add(sum[i], word, carry)
	}
	return carry
}

// addPairs adds one lane over all of a state's edges, at the usual width. Most of a count's time goes here,
// so it keeps the sum in registers.
func addPairs(sum *[2]uint, rows []uint, stride int, targets []uint32, labels []uint16, barred sieve) (overflow uint) {
	low, high := sum[0], sum[1]
	for i, to := range targets {
		open := uint(barred[labels[i]]) - 1
		pair := (*[2]uint)(rows[int(to)*stride:])
		var carry uint
		low, carry = bits.Add(low, pair[0]&open, 0)
		high, carry = bits.Add(high, pair[1]&open, carry)
		overflow |= carry
	}
	sum[0], sum[1] = low, high
	return overflow
}

func number(words []uint) *big.Int {
	converted := make([]big.Word, len(words))
	for i, word := range words {
		converted[i] = big.Word(word)
	}
	return new(big.Int).SetBits(converted)
}
