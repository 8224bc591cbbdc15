package linear

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A way is a state of the specification, with what may have become of each running call. It stands
// for every choice of one option for each call, so it can hold very many linearizations.
//
// A call's options are bits, in whole bytes. The first says that it has yet to take effect. The others
// say that it has taken effect with that place in Spec.Outputs. A read that could have happened at any
// of several moments has a bit for each value that it could have seen.
type way struct {
	state   *value
	options []byte
}

// waiting is the option of a call that has yet to take effect.
const waiting = 0

// A running call has these bytes of each way's options.
type running struct {
	*call
	client     any
	first, end int
}

func (r running) has(w way, option int) bool { return w.options[r.first+option/8]&(1<<(option%8)) != 0 }
func (r running) add(w way, option int)      { w.options[r.first+option/8] |= 1 << (option % 8) }

// A closure gathers ways, with all that follow from them when waiting calls take effect.
type closure struct {
	*Monitor
	calls []running
	// owners has the place in calls for each byte of the options.
	owners []int
	// byState has the options of the ways so far. None of them includes another.
	byState map[*value][][]byte
}

func (m *Monitor) newClosure(calls []running) *closure {
	c := &closure{Monitor: m, calls: calls, byState: map[*value][][]byte{}}
	for place, call := range calls {
		c.owners = append(c.owners, slices.Repeat([]int{place}, call.end-call.first)...)
	}
	return c
}

// close adds ways that do not include each other, and all that follow from them. The ways with the
// fewest effects go first, as they tend to include the later ones.
func (c *closure) close(ways []way) {
	var queue []way
	for _, w := range ways {
		c.gather(w)
		c.byState[w.state] = append(c.byState[w.state], w.options)
		queue = c.appendEffects(queue, w)
	}
	for i := 0; i < len(queue); i++ {
		if c.insert(queue[i]) {
			queue = c.appendEffects(queue, queue[i])
		}
	}
}

// appendEffects appends the ways that follow when one waiting call changes the state.
func (c *closure) appendEffects(ways []way, w way) []way {
	for _, call := range c.calls {
		if !call.has(w, waiting) {
			continue
		}
		for _, effect := range c.effects(w.state, call.call) {
			if effect.next != w.state {
				next := way{effect.next, slices.Clone(w.options)}
				clear(next.options[call.first:call.end])
				call.add(next, effect.option)
				ways = append(ways, next)
			}
		}
	}
	return ways
}

// gather gives each waiting call the outputs that it can have in the way's state without changing it.
func (c *closure) gather(w way) {
	for _, call := range c.calls {
		if !call.has(w, waiting) {
			continue
		}
		for _, effect := range c.effects(w.state, call.call) {
			if effect.next == w.state {
				call.add(w, effect.option)
			}
		}
	}
}

// fewCalls is the most running calls for which ways are not widened. Equal sets of linearizations
// then always have equal ways, which widening does not promise.
const fewCalls = 6

// insert adds a way, unless another includes it. It may add options to the way in place.
func (c *closure) insert(w way) (added bool) {
	c.gather(w)
	others := c.byState[w.state]
	if slices.ContainsFunc(others, func(other []byte) bool { return c.includes(other, w.options) }) {
		return false
	}
	for len(c.calls) > fewCalls && c.widen(w.options, others) {
	}
	others = slices.DeleteFunc(others, func(other []byte) bool { return c.includes(w.options, other) })
	c.byState[w.state] = append(others, w.options)
	return true
}

// includes says that a has all the options of b. Among few calls, the same ones must be waiting in both.
func (c *closure) includes(a, b []byte) bool {
	if firstExcess(b, a) >= 0 {
		return false
	}
	differs := func(call running) bool { return (a[call.first]^b[call.first])&(1<<waiting) != 0 }
	return len(c.calls) > fewCalls || !slices.ContainsFunc(c.calls, differs)
}

// widen says whether it added to the options. If another way has all of them but for those of one call,
// then they may have that other's for the call as well. A write that was overwritten unseen thus shares
// a way with the same write still waiting, and n running writes do not take 2^n ways.
func (c *closure) widen(options []byte, others [][]byte) (widened bool) {
	for _, other := range others {
		call := c.onlyExcess(options, other)
		if call == nil {
			continue
		}
		for i := call.first; i < call.end; i++ {
			widened = widened || other[i]&^options[i] != 0
			options[i] |= other[i]
		}
	}
	return widened
}

// onlyExcess returns the one call for which a has an option that b lacks, or nil if there is not just one.
func (c *closure) onlyExcess(a, b []byte) *running {
	at := firstExcess(a, b)
	if at < 0 {
		return nil
	}
	call := &c.calls[c.owners[at]]
	if firstExcess(a[call.end:], b[call.end:]) >= 0 {
		return nil
	}
	return call
}

// firstExcess returns the place of the first byte in which a has a bit that b lacks, or -1.
func firstExcess(a, b []byte) int {
	at := 0
	for ; at+8 <= len(a); at += 8 {
		if excess := binary.LittleEndian.Uint64(a[at:]) &^ binary.LittleEndian.Uint64(b[at:]); excess != 0 {
			return at + bits.TrailingZeros64(excess)/8
		}
	}
	for ; at < len(a); at++ {
		if a[at]&^b[at] != 0 {
			return at
		}
	}
	return -1
}

// ways lists the ways in an order that does not depend on what the monitor met before.
func (c *closure) ways() (ways []way) {
	for state, all := range c.byState {
		for _, options := range all {
			ways = append(ways, way{state, options})
		}
	}
	slices.SortFunc(ways, func(a, b way) int {
		return cmp.Or(bytes.Compare(b.options, a.options), cmp.Compare(a.state.name, b.state.name), a.state.id-b.state.id)
	})
	return ways
}
