package sim

import (
	"context"
	"errors"
	"math/big"
	"runtime/debug"
	"runtime/metrics"
)

// An Engine covers every history of a table. When it has to stop early it returns what it has
// found, together with the reason.
type Engine func(context.Context, *Table, Options) (Result, error)

// Options shape a search. The zero value covers everything from the start, with no limit.
type Options struct {
	// From is the state to search from, in place of the start.
	From *State
	// Until ends the search as soon as one of these properties is broken or reached. Only they get a
	// path, and a search that ends in this way counts nothing.
	Until Marks
	// NoPaths leaves the counterexamples out.
	NoPaths bool
	// MaxMemory is a limit in bytes on the whole process.
	MaxMemory int64
	// Progress is called now and then with a phrase that says how far the search is.
	Progress func(string)
}

// Start returns the first state of the search.
func (o Options) Start(t *Table) *State {
	if o.From == nil {
		return t.Start()
	}
	return o.From.Clone()
}

// Traced returns the properties that get a path when they are marked.
func (o Options) Traced(t *Table) Marks {
	switch {
	case o.NoPaths:
		return 0
	case o.Until != 0:
		return o.Until
	}
	return t.Breakable()
}

// A Result is what a search found.
type Result struct {
	// States is the number of distinct states covered.
	States *big.Int
	// Marks are the properties broken and the witnesses reached.
	Marks Marks
	// Paths has a shortest counterexample for each broken property, by its place. Among the shortest
	// it has the fewest faults.
	Paths map[int][]Step
	// Cheapest has, for each property with a path, what a history with the fewest faults that breaks it
	// spends of each budget in Table.Faults. That history may be longer. Only a completed search has it.
	Cheapest map[int][]int
	// Counts is nil unless the engine was asked to count.
	Counts *Counts
}

// Counts are exact sums over all histories.
type Counts struct {
	// Unbounded says that the states form a cycle, so there are no numbers.
	Unbounded                         bool
	Histories, Numerator, Denominator *big.Int
}

// ErrMemory ends a search that would pass Options.MaxMemory.
var ErrMemory = errors.New("the memory limit was reached")

// Reserve aborts the search if the context has ended, or if allocating this many more bytes would
// pass the memory limit.
func (o Options) Reserve(ctx context.Context, bytes int) {
	if ctx.Err() != nil {
		Abort(context.Cause(ctx))
	}
	fits := func() bool { return o.MaxMemory == 0 || memoryInUse()+int64(bytes) <= o.MaxMemory }
	if fits() {
		return
	}
	// Demanding some slack keeps a search at the limit from collecting garbage at every step.
	bytes += int(o.MaxMemory / 16)
	if debug.FreeOSMemory(); !fits() {
		Abort(ErrMemory)
	}
}

func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

type aborted struct{ error }

// Abort ends the search or replay that is running with an error. A handler calls it when it cannot
// go on, as when the real system behind it has stopped making sense.
func Abort(err error) { panic(aborted{err}) }

// Recover, when deferred, turns an Abort into an error.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case aborted:
		*err = cause.error
	default:
		panic(cause)
	}
}
