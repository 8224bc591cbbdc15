package sim

import (
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/fencesim/fencesim/internal/verdict"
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
	// AnyPath says that the path which Until asks for need not be a shortest one, which is quicker to find.
	AnyPath bool
	// NoPaths leaves the counterexamples out.
	NoPaths bool
	// Needs, unless 0, has the only properties that the caller will look at. The result may lack the marks of
	// others. With NoPaths, a search may end as soon as it has marked all of these, and then counts nothing.
	Needs Marks
	// Known has marks that the caller has seen a history raise. A search in time adds them to its result,
	// and looks for no history of its own to confirm them. None may be among those that get a path.
	Known Marks
	// Impatient lets a search in time end with ErrTooManyTimers. Any search may, once a property is broken.
	Impatient bool
	// MaxMemory is a limit in bytes on the whole process.
	MaxMemory int64
	// Progress is called now and then with a phrase that says how far the search is.
	Progress func(string)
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

// Ends says whether a search that has found these marks need not go on.
func (o Options) Ends(found Marks) bool {
	return found&o.Until != 0 || o.NoPaths && o.Needs != 0 && o.Needs&^found == 0
}

// A Result is what a search found.
type Result struct {
	// States is the number of distinct states covered. A search that is cut short gives as many as
	// it has counted, which is 0 if it did not get to count.
	States *big.Int
	// Marks are the properties broken and the witnesses reached.
	Marks Marks
	// Paths has a shortest counterexample for each broken property, by its place. Among the shortest
	// it has the fewest faults.
	Paths map[int][]Step
	// Cheapest has, for each property with a path, what a history with the fewest faults that breaks it
	// spends of each budget in Table.Faults. That history may be longer. Only a completed search has it.
	Cheapest map[int][]int
	// Unjudged are the AtRest properties of a model that never comes to rest. They do not hold, though
	// nothing broke them. Unless some property is broken, the search also returns an error that says so.
	Unjudged Marks
	// Coarse says that steps waited for time. States then counts those that the search had to tell apart,
	// by the ages of only some timers, and there are no Counts.
	Coarse bool
	// Counts is nil unless the engine was asked to count.
	Counts *Counts
}

// Counts are exact sums over all histories.
type Counts struct {
	// Unbounded says that the states form a cycle, so there are no numbers.
	Unbounded                         bool
	Histories, Numerator, Denominator *big.Int
}

// A Walk is the work of an engine. It covers the states from start, and says whether it met a quiet one.
type Walk func(start *State) (result Result, rested bool, err error)

// Run surrounds an engine's walk with the checks that keep a slip in the model from looking like a
// pass: the model is valid, its handlers are pure, and all that it declares was put to use.
func (o Options) Run(ctx context.Context, t *Table, walk Walk) (result Result, err error) {
	defer Recover(&err)
	result = Result{States: new(big.Int), Paths: map[int][]Step{}}
	if t.err != nil {
		return result, t.err
	}
	start := t.Start()
	if o.From != nil {
		start = o.From.Clone()
	}
	if start.Halted {
		result.States.SetInt64(1)
		return result, nil
	}
	result, rested, err := walk(start)
	if err != nil {
		return result, err
	}
	t.Recheck(ctx)
	if !rested && !o.Ends(result.Marks) {
		result.Unjudged = t.OfKind(AtRest) &^ result.Marks
	}
	return result, o.vouch(t, result)
}

// vouch says why a search that would pass is no pass: a budget was of no use, or no state was quiet.
func (o Options) vouch(t *Table, result Result) error {
	if o.Ends(result.Marks) || result.Marks&t.Breakable() != 0 {
		return nil
	}
	if o.From == nil {
		t.requireBudgetsOffered()
	}
	if result.Unjudged != 0 && (o.Until == 0 || o.Until&result.Unjudged != 0) {
		return t.NeverAtRest()
	}
	return nil
}

// NeverAtRest is the gap that is left when no history has come to rest.
func (t *Table) NeverAtRest() verdict.Gap {
	var names []string
	for property := range t.OfKind(AtRest).All() {
		names = append(names, t.Properties[property].Name)
	}
	cause := "in every state a message can still be delivered or a node has a step to take"
	if t.Persistent {
		cause = "a Persistent network can deliver its messages for ever"
	}
	return verdict.Gap(fmt.Sprintf("no history comes to rest, so %s was never judged: %s", strings.Join(names, " and "), cause))
}
