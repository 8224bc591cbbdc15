package explicit

import (
	"context"
	"fmt"
	"math"
	"math/big"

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
	// batch is filled by the expanding goroutine, and then copied to a spare one in one go. Writing one successor
	// at a time to memory that the other core has read would wait for each cache line.
	batch []successor[K]
	spare chan []successor[K]
	// start is where the search begins, and starts the number of states that it stands for. They are visited first.
	start  *sim.State
	starts int
	// graph is nil unless the histories may yet be counted.
	graph *graph
	// sleeps says that steps are left out, as sleep.go describes. None is while the graph is recorded.
	sleeps bool

	result sim.Result
	rested bool
	// traced are the properties that get a path, unsettled those of which there is more to learn, and
	// counted the marks that label an edge of the graph.
	traced, unsettled, counted sim.Marks
	culprits                   map[int]culprit // by property, within the current level
	cheapest                   map[int]culprit // by property, at any level
}

const (
	batchSize = 8192
	batches   = 8
	// A first search records its graph only up to this share of the states that may be counted.
	trialShare = 64
)

func searchWith[K key](ctx context.Context, engine Engine, table *sim.Table, options sim.Options) (sim.Result, error) {
	return options.Run(ctx, table, func(start *sim.State) (sim.Result, bool, error) {
		// A search that records its graph is much slower, and all for nothing if the states turn out to be too
		// many to count. So it stops recording early, and runs again if they were few enough after all.
		trial := engine
		trial.CountUpTo /= trialShare
		result, rested, err := walk[K](ctx, trial, table, options, start)
		complete := err == nil && result.Marks&options.Until == 0
		if complete && result.Counts == nil && result.States.Int64() <= int64(engine.CountUpTo) {
			var counted sim.Result
			counted, _, err = walk[K](ctx, engine, table, options, start)
			result.Counts = counted.Counts
		}
		return result, rested, err
	})
}

// walk is a sim.Walk.
func walk[K key](ctx context.Context, engine Engine, table *sim.Table, options sim.Options, start *sim.State) (sim.Result, bool, error) {
	s := &search[K]{
		Engine: engine, ctx: ctx, options: options, start: start,
		spare:  make(chan []successor[K], batches),
		result: sim.Result{States: new(big.Int), Paths: map[int][]sim.Step{}}, traced: options.Traced(table),
		culprits: map[int]culprit{}, cheapest: map[int]culprit{},
	}
	s.visited = newVisited[K](engine.CountUpTo > 0, s.reserve)
	err := s.run(table)
	s.settle() // a level that was cut short still gave shortest paths
	if err == nil || s.visited.count > 1 {
		s.result.States.SetInt64(int64(s.visited.count))
	}
	return s.result, s.rested, err
}

func (s *search[K]) run(table *sim.Table) (err error) {
	defer sim.Recover(&err)
	for range batches {
		s.spare <- nil
	}
	s.expander = newExpander[K](s.ctx, table, s.start)
	s.unsettled = ^sim.Halt
	s.addStarts()
	if s.CountUpTo > 0 {
		s.graph = &graph{reserve: s.reserve, starts: s.starts, meanings: []meaning{{}}}
	}

	for first, depth := 0, 0; first < s.visited.count; depth++ {
		if s.options.Progress != nil {
			s.options.Progress(fmt.Sprintf("%d states, %d steps deep", s.visited.count, depth))
		}
		end := s.visited.count
		if s.tooMany() {
			return ErrTooManyStates // between levels, so that the table has learned the same each time
		}
		s.prepare()
		s.level(first, end)
		s.settle()
		if s.result.Marks&s.options.Until != 0 {
			return nil
		}
		first = end
	}
	s.result.Cheapest = s.spent()
	if s.graph != nil {
		s.visited.table = hashTable[K]{} // The count can use its memory.
		s.result.Counts = &sim.Counts{Unbounded: true}
		if !s.idles {
			s.result.Counts = s.graph.count()
		}
	}
	return nil
}

// prepare tells the expander what the next level needs of it.
func (s *search[K]) prepare() {
	if s.visited.count > s.CountUpTo {
		s.graph = nil
		s.visited.table.places = list[uint32]{}
	}
	s.sleeps = s.graph == nil && maySleep(s.table)
	if s.sleeps {
		s.rank(func(slot int) int { return len(s.slots[slot].menus) })
	}
	s.counted = 0
	if s.graph != nil {
		s.counted = sim.Halt
	}
	if ratio := s.table.Ratio; s.graph != nil && ratio != (sim.Ratio{}) {
		s.counted |= s.table.Marks(ratio.Among, ratio.Unless)
	}
	s.wanted = s.unsettled | s.counted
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
			delta := s.codec.change(part.Index, 0, slot.value(sim.StateID(id), slot.values.Items[0].inbox))
			for first := 0; first < earlier; first += batchSize {
				var batch []successor[K]
				for i := first; i < min(first+batchSize, earlier); i++ {
					batch = append(batch, successor[K]{key: xor(s.visited.at(uint32(i)).key, delta)})
				}
				if s.tooMany() {
					sim.Abort(ErrTooManyStates)
				}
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
	queue := s.visited.list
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
		batch := s.batch[:0]
		for ; i < end && len(batch) < batchSize; i++ {
			batch = s.visit(batch, queue.at(uint32(i)), uint32(i))
		}
		if s.graph != nil {
			s.graph.endBatch(len(batch))
		}
		s.batch = batch
		full <- append((<-s.spare)[:0], batch...)
	}
}

// visit appends the successors of a state to a batch, and takes up what there is to note about them.
func (s *search[K]) visit(batch []successor[K], state *successor[K], index uint32) []successor[K] {
	awake := &s.everyone
	if s.sleeps {
		awake = &s.after[state.hop]
	}
	first := len(batch)
	batch, quiet := s.expand(batch, state.key, index, awake)
	if s.graph != nil {
		s.graph.addVertex(first, len(batch), quiet)
		for _, m := range s.marked {
			if m.marks&s.counted != 0 {
				s.graph.label(m, s.table.Ratio)
			}
		}
	}
	if quiet || len(s.marked) > 0 || len(s.table.Always) > 0 {
		s.judge(batch, state.key, index, quiet)
	}
	return batch
}

func (s *search[K]) file(batch []successor[K]) (err error) {
	defer sim.Recover(&err)
	if s.visited.count > math.MaxInt32 {
		return ErrTooManyStates
	}
	s.reserve(0)
	targets := s.visited.add(batch)
	if s.graph != nil {
		s.graph.targets = append(s.graph.targets, targets)
	}
	return nil
}
