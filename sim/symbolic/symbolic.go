// Package symbolic searches a table with decision diagrams, which hold billions of states in a few
// megabytes when the parts of a model are loosely coupled.
//
// A state is a path through levels: one for each part, and one for the messages from each part to
// each other. The fault budgets are no levels. There is one set for each way to spend them.
package symbolic

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// Search is a sim.Engine.
func Search(ctx context.Context, table *sim.Table, options sim.Options) (sim.Result, error) {
	if table.Timed() {
		return sim.SearchInTime(ctx, table, options, Search)
	}
	// Freeing nodes also forgets results that would be of use again, so it waits as long as memory allows.
	const bytesPerNode = 500
	collectAt := int64(1 << 22)
	if options.MaxMemory > 0 {
		collectAt = min(collectAt, options.MaxMemory/bytesPerNode)
	}
	return searchCollecting(ctx, table, options, int(collectAt))
}

// searchCollecting starts to free nodes when there are this many.
func searchCollecting(ctx context.Context, table *sim.Table, options sim.Options, collectAt int) (sim.Result, error) {
	return options.Run(ctx, table, func(start *sim.State) (result sim.Result, rested bool, err error) {
		defer sim.Recover(&err)
		result = sim.Result{States: new(big.Int), Paths: map[int][]sim.Step{}}
		wiring := newWiring(table, start)
		// Which parts send to which is only found by searching. Most of it is found before the first fault,
		// when starting again with more levels costs next to nothing.
		for {
			options.Reserve(ctx, 0)
			s := &search{options: options, start: start, result: &result}
			s.stepper = stepper{
				forest: newForest(func(bytes int) { options.Reserve(ctx, bytes) }), relation: newRelation(newLayout(table, wiring), start),
				results: newCache(), roots: s.roots, collectAt: collectAt,
			}
			s.drafts = make([]draft, len(s.levels))
			s.layers = []layer{{{start.Left, s.product(s.values(start))}}}
			if s.cover() {
				return result, s.rested, nil
			}
		}
	})
}

type search struct {
	stepper
	options sim.Options
	start   *sim.State
	result  *sim.Result
	rested  bool

	// layers has, for each number of steps, the states that are that many from the start.
	layers []layer
	// before and after are closed sets, with one fault more spent in after.
	before, after layer
}

// A layer has one set for each way to have spent the budgets, with the fewest faults first.
type layer []region

type region struct {
	left   []int
	states set
}

func (s *search) roots() (roots []set) {
	for _, l := range append([]layer{s.before, s.after}, s.layers...) {
		for _, r := range l {
			roots = append(roots, r.states)
		}
	}
	return roots
}

// cover finds every state, in the order of the number of faults behind it. It gives up if the layout is outgrown.
func (s *search) cover() (done bool) {
	defer func() { s.result.Marks |= s.marks &^ sim.Halt }() // also when a limit ends the search
	states, cheapest, traced := new(big.Int), map[int][]int{}, s.options.Traced(s.table)
	var seen sim.Marks
	s.after = slices.Clone(s.layers[0])
	for faults := 0; len(s.after) > 0; faults++ {
		for i := range s.after {
			s.marks = 0
			r := &s.after[i]
			s.fill(r)
			if s.outgrown {
				return false
			}
			s.result.States = new(big.Int).Set(states.Add(states, s.count(r.states)))
			for property := range (s.marks &^ seen & traced).All() {
				cheapest[property] = s.table.Spent(r.left)
			}
			seen |= s.marks &^ sim.Halt
			s.result.Marks |= seen
			if !s.trace(seen & traced) {
				return false
			}
			if seen&s.options.Until != 0 {
				return true
			}
			if s.options.Progress != nil {
				s.options.Progress(fmt.Sprintf("%v states, now with %d faults", states, faults))
			}
		}
		s.before = slices.DeleteFunc(s.after, func(r region) bool { return r.states == empty })
		s.after = s.before.successors(false)
	}
	s.result.Cheapest = cheapest
	return true
}

// fill gives a region all its states: those that a fault brings in, and all that follow without one.
func (s *search) fill(r *region) {
	s.reserve(0)
	// Restarts, which are listed last, go first: they bring in most of the states and leave little to close.
	for _, t := range slices.Backward(s.transitions) {
		if t.fault != sim.NoFault {
			r.states = s.union(r.states, s.follow(t, s.before.source(r.left, t), once))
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
	quiet := s.follow(s.atRest(), r.states, once)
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

// source returns the layer's states from which a transition leads to these budgets.
func (l layer) source(left []int, t transition) set {
	at, found := slices.BinarySearchFunc(l, changed(left, t.fault, +1), func(r region, left []int) int { return compareBudgets(r.left, left) })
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
