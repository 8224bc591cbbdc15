package explicit

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A search runs on two goroutines. One expands the states of a level in order, and the other files
// their successors in that same order, so timing never reaches the result.
type search[K key] struct {
	Engine
	ctx     context.Context
	options sim.Options
	*expander[K]
	visited *visited[K]
	spare   chan []successor[K]
	// start is where the search begins, and starts the number of states that it stands for. They are visited first.
	start  *sim.State
	starts int
	// transitions is the number of steps out of the states expanded so far.
	transitions int

	result   sim.Result
	rested   bool
	traced   sim.Marks
	culprits map[int]culprit // by property, within the current level
	cheapest map[int]culprit // by property, at any level
}

// A culprit is the end of a counterexample: a state and, unless that is at fault itself, a step.
type culprit struct {
	state      uint32
	last       sim.Step
	faultsLeft int
}

const (
	batchSize = 4096
	batches   = 8
)

func searchWith[K key](ctx context.Context, engine Engine, table *sim.Table, options sim.Options) (sim.Result, error) {
	return options.Run(ctx, table, func(start *sim.State) (sim.Result, bool, error) {
		s := &search[K]{
			Engine: engine, ctx: ctx, options: options, start: start, visited: newVisited[K](), spare: make(chan []successor[K], batches),
			result: sim.Result{States: new(big.Int), Paths: map[int][]sim.Step{}}, traced: options.Traced(table),
			culprits: map[int]culprit{}, cheapest: map[int]culprit{},
		}
		err := s.run(table)
		s.settle() // a level that was cut short still gave shortest paths
		if err == nil || s.visited.count > 1 {
			s.result.States.SetInt64(int64(s.visited.count))
		}
		return s.result, s.rested, err
	})
}

func (s *search[K]) run(table *sim.Table) (err error) {
	defer sim.Recover(&err)
	for range batches {
		s.spare <- nil
	}
	s.expander = newExpander[K](s.ctx, table, s.start)
	s.wanted = ^sim.Marks(0)
	s.addStarts()

	for first, depth := 0, 0; first < s.visited.count; depth++ {
		if s.options.Progress != nil {
			s.options.Progress(fmt.Sprintf("%d states, %d steps deep", s.visited.count, depth))
		}
		end := s.visited.count
		if s.tooMany() {
			return ErrTooManyStates // between levels, so that the table has learned the same each time
		}
		s.level(first, end)
		s.settle()
		if s.result.Marks&s.options.Until != 0 {
			return nil
		}
		first = end
	}
	s.result.Cheapest = s.spent()
	if s.visited.count <= s.CountUpTo {
		s.result.Counts = s.count()
	}
	return nil
}

func (s *search[K]) tooMany() bool {
	return s.GiveUpAfter > 0 && s.visited.count > s.GiveUpAfter || s.visited.count > math.MaxInt32
}

// addStarts visits every combination of the starts that the undecided parts can pick.
func (s *search[K]) addStarts() {
	for _, part := range s.start.Undecided {
		slot := &s.slots[part.Index]
		earlier := s.visited.count
		for id := 1; id < part.Starts(); id++ {
			delta := s.codec.change(part.Index, 0, s.value(slot, sim.StateID(id), slot.values[0].inbox))
			for first := 0; first < earlier; first += batchSize {
				var batch []successor[K]
				for i := first; i < min(first+batchSize, earlier); i++ {
					batch = append(batch, successor[K]{key: xor(at(s.visited.pages, i).key, delta)})
				}
				if s.tooMany() {
					sim.Abort(ErrTooManyStates)
				}
				s.visited.makeRoom(len(batch), s.reserve)
				s.visited.add(batch)
			}
		}
	}
	s.starts = s.visited.count
}

func (s *search[K]) reserve(bytes int) { s.options.Reserve(s.ctx, bytes) }

// level expands the states from first to end, which are all those at one depth.
func (s *search[K]) level(first, end int) {
	s.reserve(0)
	pages := s.visited.pages
	full := make(chan []successor[K], batches)
	failed := make(chan error, 1)
	go func() {
		defer close(failed)
		var err error
		for batch := range full {
			if err == nil {
				err = s.file(batch)
				if err != nil {
					failed <- err
				}
			}
			s.spare <- batch
		}
	}()
	defer func() {
		close(full)
		if err := <-failed; err != nil {
			for range failed { // closed once the other goroutine has ended
			}
			sim.Abort(err)
		}
	}()

	for i := first; i < end && len(failed) == 0; {
		batch := (<-s.spare)[:0]
		for ; i < end && len(batch) < batchSize; i++ {
			var quiet bool
			batch, quiet = s.expand(batch, at(pages, i).key, uint32(i))
			if quiet || len(s.marked) > 0 || len(s.table.Always) > 0 {
				s.judge(batch, at(pages, i).key, uint32(i), quiet)
			}
		}
		s.transitions += len(batch)
		full <- batch
	}
}

func (s *search[K]) file(batch []successor[K]) (err error) {
	defer sim.Recover(&err)
	if s.visited.count > math.MaxInt32 {
		return ErrTooManyStates
	}
	s.reserve(0)
	s.visited.makeRoom(len(batch), s.reserve)
	s.visited.add(batch)
	return nil
}

// judge takes up the marks of the state just expanded and of its steps.
func (s *search[K]) judge(batch []successor[K], k K, index uint32, quiet bool) {
	s.rested = s.rested || quiet
	faultsLeft := s.budgetOf(k).total
	if quiet || len(s.table.Always) > 0 {
		s.blame(s.judgeState(quiet), culprit{state: index, faultsLeft: faultsLeft})
	}
	for _, m := range s.marked {
		c := culprit{index, s.named[batch[m.at].step], faultsLeft}
		if s.table.Spends(c.last) != sim.NoFault {
			c.faultsLeft--
		}
		s.blame(m.marks, c)
	}
	s.marked = s.marked[:0]
}

// blame keeps a culprit for each of the marks for which it is the best so far.
func (s *search[K]) blame(marks sim.Marks, c culprit) {
	marks &= s.wanted &^ sim.Halt
	s.result.Marks |= marks
	s.wanted &^= marks &^ s.traced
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
		i := int(c.state)
		for ; i >= s.starts; i = int(at(s.visited.pages, i).parent) {
			path = append(path, s.named[at(s.visited.pages, i).step])
		}
		slices.Reverse(path)
		s.codec.decode(at(s.visited.pages, i).key)
		s.result.Paths[property] = append(s.start.Picks(s.partStates()), path...)
	}
	clear(s.culprits)
	for property, c := range s.cheapest {
		if c.faultsLeft == s.budgets[0].total { // nothing can be cheaper
			s.wanted &^= 1 << property
		}
	}
}

// spent returns what the cheapest culprits spent of each budget.
func (s *search[K]) spent() map[int][]int {
	spent := map[int][]int{}
	for property, c := range s.cheapest {
		spent[property] = s.table.Spent(s.budgetOf(at(s.visited.pages, int(c.state)).key).left)
		if c.last.Input != nil && s.table.Spends(c.last) != sim.NoFault {
			spent[property][s.table.Spends(c.last)]++
		}
	}
	return spent
}
