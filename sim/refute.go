package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file tests the paths that a stand-in gives, and learns from those that cannot happen in time.

// keepReal adds to the result the paths that can happen in time, and says whether there were any.
func (r *refiner) keepReal(paths map[int][]string) (some bool) {
	real := r.realOf(paths)
	for property, path := range real {
		if !r.result.Marks.Has(property) {
			r.result.Marks |= 1 << property
			r.result.Paths[property] = path
		}
	}
	return len(real) > 0
}

// realOf returns the paths that can happen in time. It rules the others out of later stand-ins.
func (r *refiner) realOf(paths map[int][]string) map[int][]Step {
	real := map[int][]Step{}
	for _, property := range slices.Sorted(maps.Keys(paths)) {
		if path, ok := r.replay(paths[property], property); ok {
			real[property] = path
		}
	}
	return real
}

func (r *refiner) replay(names []string, property int) (path []Step, real bool) {
	state := r.start.Clone()
	for _, name := range names {
		steps := state.appendTimeless(nil)
		at := r.table.Find(steps, name)
		if at < 0 {
			slip("the step %s was possible in one search and not in another. A handler must be pure", name)
		}
		if !state.moment.allows(steps[at]) {
			if path := r.reorder(names, property); path != nil {
				return path, true
			}
			r.requireProgress(names)
			r.ruleOut(state, steps[at])
			return nil, false
		}
		state.Do(steps[at], nil)
		path = append(path, steps[at])
	}
	return path, true
}

// reorder returns the same steps in an order that can happen in time and marks the property, or nil if it
// finds none soon. A step often comes too early only because it passes a message that could as well go first,
// and ruling that out would take a search for each such message.
func (r *refiner) reorder(names []string, property int) []Step {
	const mostTries = 400
	tried := map[string]bool{}
	var goOn func(state *State, rest []string) []Step
	goOn = func(state *State, rest []string) []Step {
		key := state.Key() + strings.Join(rest, ";")
		if tried[key] || len(tried) >= mostTries+len(names) {
			return nil
		}
		tried[key] = true
		steps := state.Steps()
		possible := r.table.Names(steps)
		for i, name := range rest {
			at := slices.Index(possible, name)
			if at < 0 {
				continue
			}
			next := state.Clone()
			if next.Do(steps[at], nil).Has(property) {
				return []Step{steps[at]}
			}
			if path := goOn(next, slices.Concat(rest[:i], rest[i+1:])); path != nil {
				return slices.Insert(path, 0, steps[at])
			}
		}
		return nil
	}
	return goOn(r.start, names)
}

// requireProgress ends a search that would go on for ever, as a path that was ruled out has come again.
func (r *refiner) requireProgress(names []string) {
	path := strings.Join(names, "; ")
	if search, before := r.refuted[path]; before && search < r.searches {
		Abort(fmt.Errorf("a fault in fencesim: these steps cannot happen in time, but were found twice: %s", path))
	}
	r.refuted[path] = r.searches
}

// ruleOut puts the timers that keep a step from happening into one race. The races that held any of
// the timers that had to run out become part of it.
func (r *refiner) ruleOut(state *State, early Step) {
	blamed, all := state.blame(early, func(run *run) bool {
		return slices.ContainsFunc(r.races, func(old *race) bool { return old.keeps(early.Input.Timer) && old.keeps(run.timers[0]) })
	})
	joined := &race{found: map[timerName]bool{}}
	for _, run := range blamed {
		for _, timer := range run.timers {
			joined.found[timerName{timer.part.Address, timer.name}] = true
			joined.admit(timer.part.Address)
		}
		r.races = slices.DeleteFunc(r.races, func(old *race) bool {
			rival := run.timers[0].After > 0 && old.keeps(run.timers[0])
			if rival {
				joined.absorb(old)
			}
			return rival
		})
	}
	for _, run := range all { // the referee has to count every copy of a message, whoever sent it
		if joined.keeps(run.timers[0]) {
			joined.admit(run.by.Address)
		}
	}
	r.races = append(r.races, joined)
}

func (r *race) admit(address Address) {
	if !slices.Contains(r.among, address) {
		r.among = append(r.among, address)
	}
}

func (r *race) absorb(other *race) {
	for _, address := range other.among {
		r.admit(address)
	}
	r.hints = append(r.hints, other.hints...)
	maps.Copy(r.found, other.found)
}
