package explicit

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A culprit is the end of a counterexample: a state and, unless that is at fault itself, a step.
type culprit struct {
	state      uint32
	last       sim.Step
	faultsLeft int
}

// judge takes up the marks of the state just expanded and of its steps.
func (s *search[K]) judge(batch []successor[K], k K, index uint32, quiet bool) {
	s.rested = s.rested || quiet
	faultsLeft := s.budgetOf(k).total
	if quiet || len(s.table.Always) > 0 {
		s.blame(s.judgeState(quiet), culprit{state: index, faultsLeft: faultsLeft})
	}
	for _, m := range s.marked {
		if m.marks&s.unsettled == 0 {
			continue
		}
		c := culprit{index, s.hops.Items[batch[m.at].hop].step, faultsLeft}
		if s.table.Spends(c.last) != sim.NoFault {
			c.faultsLeft--
		}
		s.blame(m.marks, c)
	}
	s.marked = s.marked[:0]
}

// blame keeps a culprit for each of the marks for which it is the best so far.
func (s *search[K]) blame(marks sim.Marks, c culprit) {
	marks &= s.unsettled
	s.result.Marks |= marks
	s.unsettled &^= marks &^ s.traced
	for property := range (marks & s.traced).All() {
		if best, found := s.cheapest[property]; !found || c.faultsLeft > best.faultsLeft {
			s.cheapest[property] = c
		}
		_, settled := s.result.Paths[property]
		if best, found := s.culprits[property]; !settled && (!found || c.beats(best)) {
			s.culprits[property] = c
		}
	}
}

// beats compares two culprits of one level, by their steps and then by their faults.
func (c culprit) beats(other culprit) bool {
	if (c.last.Input == nil) != (other.last.Input == nil) {
		return c.last.Input == nil
	}
	return c.faultsLeft > other.faultsLeft
}

// settle turns the level's culprits into paths.
func (s *search[K]) settle() {
	for property, c := range s.culprits {
		var path []sim.Step
		if c.last.Input != nil {
			path = append(path, c.last)
		}
		i := c.state
		for ; int(i) >= s.starts; i = s.visited.at(i).parent {
			path = append(path, s.hops.Items[s.visited.at(i).hop].step)
		}
		slices.Reverse(path)
		s.codec.decode(s.visited.at(i).key)
		s.result.Paths[property] = append(s.start.Picks(s.partStates()), path...)
	}
	clear(s.culprits)
	for property, c := range s.cheapest {
		if c.faultsLeft == s.budgets.Items[0].total { // nothing can be cheaper
			s.unsettled &^= 1 << property
		}
	}
}

// spent returns what the cheapest culprits spent of each budget.
func (s *search[K]) spent() map[int][]int {
	spent := map[int][]int{}
	for property, c := range s.cheapest {
		spent[property] = s.table.Spent(s.budgetOf(s.visited.at(c.state).key).left)
		if c.last.Input != nil && s.table.Spends(c.last) != sim.NoFault {
			spent[property][s.table.Spends(c.last)]++
		}
	}
	return spent
}
