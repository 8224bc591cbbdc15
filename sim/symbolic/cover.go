package symbolic

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A search covers the states in one layout.
type search struct {
	stepper
	options sim.Options
	start   *sim.State
	// result is shared by all layouts that are tried, as what any of them finds is true.
	result *sim.Result
	// states counts those of the regions that are done, and rested says that one of them is quiet.
	states *big.Int
	rested bool

	// layers has, for each number of steps, the states that are that many from the start.
	layers []layer
	// before and after are closed sets, with one fault more spent in after.
	before, after layer
}

func (c *contest) newSearch(order [][]variable) *search {
	s := &search{options: c.options, start: c.start, result: c.result, states: new(big.Int)}
	meter := meter{
		pollEvery: c.pollEvery,
		reserve:   func(bytes int) { c.options.Reserve(c.ctx, bytes) },
		heed:      func() { sim.Heed(c.ctx) },
	}
	s.stepper = stepper{
		forest: newForest(meter), relation: newRelation(newLayout(c.table, c.wiring, order), c.start, meter.heed),
		results: newCache(), counts: map[set]count{}, roots: s.roots, collectAt: c.collectAt, farEnough: c.farEnough,
	}
	s.drafts = make([]draft, len(s.levels))
	s.layers = []layer{{{c.start.Left, s.product(s.values(c.start))}}}
	return s
}

// faultFreeDone says that all states are found that need no fault.
func (s *search) faultFreeDone() bool { return s.states.Sign() > 0 }

// estimate returns about how many states a search has found that is paused in its first region.
func (s *search) estimate() *big.Int {
	sum := new(big.Int)
	for i := range s.drafts {
		for _, value := range s.drafts[i].values {
			sum.Add(sum, s.count(s.drafts[i].slots[value].child).value())
		}
	}
	if closed := s.count(s.after[0].states).value(); closed.Cmp(sum) > 0 {
		return closed
	}
	return sum
}

// A layer has one set for each way to have spent the budgets, with the fewest faults first.
type layer []region

type region struct {
	left   []int
	states set
}

// has says that at least so much is left of each budget.
func (r region) has(least []int) bool {
	for fault, left := range r.left {
		if left < least[fault] {
			return false
		}
	}
	return true
}

func (s *search) roots() (roots []set) {
	for _, l := range append([]layer{s.before, s.after}, s.layers...) {
		for _, r := range l {
			roots = append(roots, r.states)
		}
	}
	return roots
}

// cover finds every state, in the order of the number of faults behind it.
func (s *search) cover() {
	defer func() { s.result.Marks |= s.marks &^ sim.Halt }() // also when a limit ends the search
	cheapest := map[int][]int{}
	traced := s.options.Traced(s.table)
	var seen sim.Marks
	s.after = slices.Clone(s.layers[0])
	for faults := 0; len(s.after) > 0; faults++ {
		for i := range s.after {
			s.marks = 0
			r := &s.after[i]
			s.requireFit()
			s.fill(r)
			s.states.Add(s.states, s.count(r.states).value())
			if s.states.Cmp(s.result.States) > 0 {
				s.result.States.Set(s.states)
			}
			for property := range (s.marks &^ seen & traced).All() {
				cheapest[property] = s.table.Spent(r.left)
			}
			seen |= s.marks &^ sim.Halt
			s.result.Marks |= seen
			s.trace(seen&traced, r.left)
			if s.options.Ends(seen) {
				return
			}
			if s.options.Progress != nil {
				s.options.Progress(fmt.Sprintf("%v states, now with %d faults", s.states, faults))
			}
		}
		s.before = slices.DeleteFunc(s.after, func(r region) bool { return r.states == empty })
		s.after = s.before.successors(false)
	}
	s.result.Cheapest = cheapest
}

// requireFit gives up a layout that has been outgrown, before more work is begun in it.
func (s *search) requireFit() {
	if s.outgrown {
		sim.Abort(errStopped)
	}
}

// fill gives a region all its states: those that a fault brings in, and all that follow without one.
func (s *search) fill(r *region) {
	s.heed()
	// Restarts, which are listed last, go first: they bring in most of the states and leave little to close.
	// The faults of single parts then add so little that they are best closed together.
	for _, t := range slices.Backward(s.transitions) {
		if t.fault == sim.NoFault {
			continue
		}
		r.states = s.union(r.states, s.follow(t, s.before.source(r.left, t.fault), once))
		if len(t.groups) > 1 {
			r.states = s.close(r.states, 0)
		}
	}
	for closed := empty; closed != r.states; {
		r.states = s.close(r.states, 0)
		closed = r.states
		for i := 1; i < len(s.transitions); i++ {
			if t := s.transitions[i]; t.fault == sim.NoFault {
				r.states = s.union(r.states, s.follow(t, r.states, once))
			}
		}
	}
	for _, invariant := range s.always {
		s.follow(invariant, r.states, once)
	}
	quiet := s.follow(s.atRest, r.states, once)
	s.rested = s.rested || quiet != empty
}

// successors returns an empty region for each budget that is one fault on from one of the layer's
// and, if asked, for each of its own.
func (l layer) successors(own bool) (next layer) {
	for _, r := range l {
		if own {
			next = append(next, region{left: r.left})
		}
		for fault, left := range r.left {
			if left > 0 {
				next = append(next, region{left: changed(r.left, fault, -1)})
			}
		}
	}
	slices.SortFunc(next, func(a, b region) int { return compareBudgets(a.left, b.left) })
	return slices.CompactFunc(next, func(a, b region) bool { return slices.Equal(a.left, b.left) })
}

// source returns the layer's states from which spending a fault leads to these budgets.
func (l layer) source(left []int, fault int) set {
	at, found := slices.BinarySearchFunc(l, changed(left, fault, +1), func(r region, left []int) int { return compareBudgets(r.left, left) })
	if !found {
		return empty
	}
	return l[at].states
}

func compareBudgets(a, b []int) int {
	more := 0
	for i := range a {
		more += b[i] - a[i]
	}
	if more != 0 {
		return more
	}
	return slices.Compare(a, b)
}

func changed(left []int, fault, by int) []int {
	if fault != sim.NoFault {
		left = slices.Clone(left)
		left[fault] += by
	}
	return left
}
