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
	// transitions is the number of steps out of the states expanded so far.
	transitions int

	result   sim.Result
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

func searchWith[K key](ctx context.Context, engine Engine, table *sim.Table, options sim.Options) (result sim.Result, err error) {
	s := &search[K]{
		Engine: engine, ctx: ctx, options: options, visited: newVisited[K](), spare: make(chan []successor[K], batches),
		result: sim.Result{Paths: map[int][]sim.Step{}}, traced: options.Traced(table),
		culprits: map[int]culprit{}, cheapest: map[int]culprit{},
	}
	defer func() {
		s.settle() // a level that was cut short still gave shortest paths
		s.result.States = big.NewInt(int64(s.visited.count))
		result = s.result
	}()
	defer sim.Recover(&err)
	for range batches {
		s.spare <- nil
	}
	start := options.Start(table)
	if start.Halted {
		return
	}
	s.expander = newExpander[K](table, start)
	s.wanted = ^sim.Marks(0)

	for first, depth := 0, 0; first < s.visited.count; depth++ {
		if options.Progress != nil {
			options.Progress(fmt.Sprintf("%d states, %d steps deep", s.visited.count, depth))
		}
		end := s.visited.count
		if engine.GiveUpAfter > 0 && end > engine.GiveUpAfter {
			return result, ErrTooManyStates // between levels, so that the table has learned the same each time
		}
		s.level(first, end)
		if s.settle(); s.result.Marks&options.Until != 0 {
			return
		}
		first = end
	}
	s.result.Cheapest = s.spent()
	if s.visited.count <= engine.CountUpTo {
		s.result.Counts = s.count()
	}
	return
}

func (s *search[K]) reserve(bytes int) { s.options.Reserve(s.ctx, bytes) }

// level expands the states from first to end, which are all those at one depth.
func (s *search[K]) level(first, end int) {
	s.reserve(0)
	pages := s.visited.pages
	full, failed := make(chan []successor[K], batches), make(chan error, 1)
	go func() {
		defer close(failed)
		var err error
		for batch := range full {
			if err == nil {
				if err = s.file(batch); err != nil {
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
			if quiet || len(s.marked) > 0 {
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
	if quiet {
		s.blame(s.atRest(), culprit{state: index, faultsLeft: s.budgetOf(k).total})
	}
	for _, m := range s.marked {
		step, left := s.named[batch[m.at].step], s.budgetOf(k).total
		if s.table.Spends(step) != sim.NoFault {
			left--
		}
		s.blame(m.marks, culprit{index, step, left})
	}
	s.marked = s.marked[:0]
}

func (s *search[K]) blame(marks sim.Marks, c culprit) {
	marks &= s.wanted &^ sim.Halt
	s.result.Marks |= marks
	s.wanted &^= marks &^ s.traced
	for property := range (marks & s.traced).All() {
		if best, found := s.cheapest[property]; found && c.faultsLeft <= best.faultsLeft {
			continue
		}
		s.cheapest[property] = c
		if _, settled := s.result.Paths[property]; !settled {
			s.culprits[property] = c
		}
		if c.faultsLeft == s.budgets[0].total {
			s.wanted &^= 1 << property
		}
	}
}

// settle turns the level's culprits into paths.
func (s *search[K]) settle() {
	for property, c := range s.culprits {
		var path []sim.Step
		if c.last.Input != nil {
			path = append(path, c.last)
		}
		for i := c.state; i != 0; i = at(s.visited.pages, int(i)).parent {
			path = append(path, s.named[at(s.visited.pages, int(i)).step])
		}
		slices.Reverse(path)
		s.result.Paths[property] = path
	}
	clear(s.culprits)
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
