package sim

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/big"
	"slices"
)

// SearchInTime is how an engine searches a Timed table, with exact verdicts and shortest paths.
//
// Keeping the age of every message would multiply the states, though few of them ever matter. So the
// engine searches a stand-in that keeps only the ages in some races. What holds there holds in time too.
// What it finds there is replayed with every clock running. If a step then comes too early, the timers
// to blame join a race, and the search goes on in the finer stand-in (Clarke and others, 2000). Each
// round rules out a path, and with all timers in one race there is none left to rule out.
func SearchInTime(ctx context.Context, table *Table, options Options, engine Engine) (result Result, err error) {
	r := &refiner{ctx: ctx, table: table, options: options, engine: engine, races: slices.Clone(table.races), result: &result}
	r.refuted = map[string]int{}
	result = Result{States: new(big.Int), Marks: options.Known, Paths: map[int][]Step{}}
	defer Recover(&err)
	if table.err != nil {
		return result, table.err
	}
	r.start = table.Start()
	if options.From != nil {
		r.start = options.From
	}
	err = r.search()
	traced := options.Traced(table)
	maps.DeleteFunc(result.Paths, func(property int, _ []Step) bool { return !traced.Has(property) })
	if err == nil {
		err = options.vouch(table, result)
	}
	return result, err
}

type refiner struct {
	ctx     context.Context
	table   *Table
	options Options
	engine  Engine
	start   *State
	races   []*race
	// searches counts those so far, and refuted has the one that gave each path that is not real.
	searches int
	refuted  map[string]int
	// result has only what is sure.
	result *Result
}

func (r *refiner) search() error {
	found, err := r.cover()
	r.result.States = found.States
	r.result.Coarse = found.Coarse
	switch {
	case !found.Coarse: // no step ever waited, so time has made no difference
		found.Marks |= r.options.Known
		found.Paths = r.result.Paths
		*r.result = found
		return err
	case err != nil || r.result.Marks&r.options.Until != 0:
		return err
	}
	if err := r.confirm(found.Marks); err != nil {
		return err
	}
	if found.Unjudged != 0 || r.table.OfKind(AtRest) != 0 && !r.rests() {
		r.result.Unjudged = r.table.OfKind(AtRest) &^ r.result.Marks
	}
	cheapest := map[int][]int{}
	for property := range (r.result.Marks & r.options.Traced(r.table)).All() {
		cheapest[property], err = r.cheapest(property, found.Cheapest[property])
		if err != nil {
			return err
		}
	}
	r.result.Cheapest = cheapest
	return nil
}

// cover makes the search that was asked for on a stand-in.
func (r *refiner) cover() (Result, error) {
	if r.options.Until != 0 {
		found, _, err := r.find(Options{Until: r.options.Until, AnyPath: r.options.AnyPath || r.options.NoPaths}, r.start.Left)
		return found, err
	}
	found, paths, err := r.run(standIn{races: r.races}, r.options, r.start.Left)
	r.keepReal(paths)
	return found, err
}

// confirm settles which of a stand-in's marks are real.
func (r *refiner) confirm(doubted Marks) error {
	if r.options.Needs != 0 {
		doubted &= r.options.Needs
	}
	traced := r.options.Traced(r.table)
	if err := r.findAll(Options{Until: doubted & traced}); err != nil {
		return err
	}
	// Most witnesses need no time to pass, and one search shows all of those without a path for each.
	for _, from := range r.outsets() {
		witnesses := doubted & r.table.OfKind(Sometimes) &^ r.result.Marks &^ traced
		if witnesses == 0 {
			break
		}
		atOnce, _, err := r.run(standIn{frozen: true}, Options{From: from, NoPaths: true, Needs: witnesses}, from.Left)
		if err != nil {
			return err
		}
		r.result.Marks |= atOnce.Marks & doubted &^ traced
	}
	return r.findAll(Options{Until: doubted &^ traced, AnyPath: true})
}

// outsets lists real states from which to look for witnesses. The end of a counterexample goes before the
// start, from which a search would cover every state in vain for a witness that comes only after a violation.
func (r *refiner) outsets() []*State {
	if len(r.result.Paths) == 0 {
		return []*State{r.start}
	}
	first := slices.Min(slices.Collect(maps.Keys(r.result.Paths)))
	return []*State{r.end(first), r.start}
}

// end returns the state after the path that was found for a property.
func (r *refiner) end(property int) *State {
	state := r.start.Clone()
	for _, step := range r.result.Paths[property] {
		state.Do(step, nil)
	}
	return state
}

// findAll finds a real path to each of the marks in goal.Until that has one.
func (r *refiner) findAll(goal Options) error {
	for goal.Until &^= r.result.Marks; goal.Until != 0; goal.Until &^= r.result.Marks {
		if _, real, err := r.find(goal, r.start.Left); err != nil || !real {
			return err
		}
	}
	return nil
}

// find looks for a real path to any of the marks in goal.Until, on ever finer stand-ins. If there is none,
// the result is that of a completed search.
func (r *refiner) find(goal Options, left []int) (found Result, real bool, err error) {
	for {
		found, paths, err := r.run(standIn{races: r.races}, goal, left)
		real := r.keepReal(paths)
		if !real && err == nil && found.Marks&goal.Until != 0 && !goal.AnyPath {
			found, err = r.sharpen(goal.Until, left)
		}
		if real || err != nil || found.Marks&goal.Until == 0 {
			return found, real, err
		}
	}
}

// sharpen refines the stand-in until it raises none of some marks, or has a real path to one. It is for a
// search that has been misled once and may well be again, since a shortest path costs far more than any path.
func (r *refiner) sharpen(marks Marks, left []int) (Result, error) {
	for {
		found, paths, err := r.run(standIn{races: r.races}, Options{Until: marks, AnyPath: true}, left)
		if len(r.realOf(paths)) > 0 || err != nil || found.Marks&marks == 0 {
			return found, err
		}
	}
}

// cheapest returns what a real history with the fewest faults spends. A stand-in's answer is a guess
// that is never too high.
func (r *refiner) cheapest(property int, guess []int) ([]int, error) {
	shortest := r.table.Spent(r.end(property).Left)
	for total(guess) < total(shortest) {
		left := slices.Clone(guess)
		for fault, spent := range r.table.Spent(r.start.Left) {
			left[fault] -= spent
		}
		if _, real, err := r.find(Options{Until: 1 << property, AnyPath: true}, left); real || err != nil {
			return guess, err
		}
		finer, _, err := r.run(standIn{races: r.races}, Options{}, r.start.Left)
		if err != nil {
			return nil, err
		}
		guess = finer.Cheapest[property]
	}
	return shortest, nil
}

func total(numbers []int) (sum int) {
	for _, n := range numbers {
		sum += n
	}
	return sum
}

// run lets the engine search a stand-in, with these budgets left. It returns the paths by their names.
func (r *refiner) run(kind standIn, options Options, left []int) (found Result, paths map[int][]string, err error) {
	table := r.table.compile(&standIn{races: kind.races, impatient: r.options.Impatient || r.result.Marks&r.table.Breakable() != 0})
	options.MaxMemory = r.options.MaxMemory
	options.Progress = r.options.Progress
	options.From = r.follow(cmp.Or(options.From, r.start), table)
	options.From.Left = slices.Clone(left)
	r.searches++
	table.standIn.frozen = kind.frozen // only now, as time may have passed on the way to the start

	found, err = r.engine(r.ctx, table, options)
	if found.Unjudged != 0 && errors.Is(err, table.NeverAtRest()) {
		err = nil
	}
	maps.Copy(r.table.offered, table.offered)
	found.Coarse = table.waits
	paths = map[int][]string{}
	for property, path := range found.Paths {
		paths[property] = table.Names(path)
	}
	return found, paths, err
}

// follow returns the state of a stand-in that the same steps lead to as to a real one.
func (r *refiner) follow(real *State, table *Table) *State {
	state := table.Start()
	for _, m := range real.moment.way()[1:] {
		steps := state.Steps()
		state.Do(steps[table.Find(steps, r.table.Name(m.step))], nil)
	}
	return state
}

// rests says whether some real history comes to rest. It goes depth first, so in most models the first does.
func (r *refiner) rests() bool {
	seen := map[string]bool{}
	for stack := []*State{r.start}; len(stack) > 0; {
		r.options.Reserve(r.ctx, 0)
		state := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if state.Quiet() {
			return true
		}
		for _, step := range slices.Backward(state.Steps()) {
			next := state.Clone()
			next.Do(step, nil)
			if key := next.Key(); !seen[key] {
				seen[key] = true
				stack = append(stack, next)
			}
		}
	}
	return false
}
