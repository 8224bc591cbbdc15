package proof

import (
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// The size of the model whose slices are compared. Three generations are a first, a last, and one
// that is neither.
const (
	comparedAttempts    = 2
	comparedGenerations = 3
)

// A cutter cuts the model of the built-in gate into slices, and checks that a few of them stand for all.
type cutter struct {
	// build returns a fresh system, and its compiled model.
	build     func(fence.Config) (fence.System, *sim.Table)
	keepGoing func()
	// A survey does not go on from a step with one of these marks.
	endsAt sim.Marks
}

// slices returns some slices such that every history of the config, seen from any one generation, is a
// history of one of them. byAttempt and byGeneration say which of the two cuts to make.
func (c cutter) slices(config fence.Config, byAttempt, byGeneration bool) []*slice {
	if !byAttempt && !byGeneration {
		_, table := c.build(config)
		return []*slice{whole(table)}
	}
	sample := config
	if byAttempt {
		sample.Bounds.Attempts = comparedAttempts
	}
	if byGeneration {
		sample.Bounds.Generations = comparedGenerations
	}
	surveys := c.cutAttempts(sample, byGeneration)
	if config.Bounds.Generations == fence.Any {
		// Any number includes one, and then the first generation is also the last.
		sample.Bounds.Attempts = 1
		sample.Bounds.Generations = 1
		surveys = append(surveys, c.cutAttempts(sample, true)...)
	}

	var distinct []*slice
	for i, v := range surveys {
		if !slices.ContainsFunc(surveys[:i], v.alike) {
			distinct = append(distinct, v.slice)
		}
	}
	return distinct
}

// cutAttempts returns the slices of the first attempt, having checked that the others have the same.
func (c cutter) cutAttempts(config fence.Config, byGeneration bool) (first []*survey) {
	system, table := c.build(config)
	var attempts [][]*slice
	for attempt := 1; attempt <= config.Bounds.Attempts; attempt++ {
		attempts = append(attempts, sliceAttempt(system, table, attempt, byGeneration))
	}
	requireApart(table, attempts)

	for _, parts := range attempts {
		var surveys []*survey
		if byGeneration {
			surveys = c.cutGenerations(parts)
		} else {
			surveys = []*survey{c.survey(parts[0], fence.AttemptsKey)}
		}
		if first == nil {
			first = surveys
		}
		if !slices.EqualFunc(first, surveys, (*survey).alike) {
			refuse(fence.AttemptsKey, "they are not all treated alike")
		}
	}
	return first
}

// sliceAttempt returns one slice for an attempt, or one for each of its generations.
func sliceAttempt(system fence.System, table *sim.Table, attempt int, byGeneration bool) (all []*slice) {
	var together []sim.Address
	for number := 1; number <= system.Bounds.Generations; number++ {
		g := fence.Generation{Attempt: attempt, Number: number}
		together = append(together, system.Addresses(g)...)
		s := sliceOf(table, system.Addresses(g))
		planner := slices.IndexFunc(s.parts, func(p *sim.Part) bool { return p.Node == fence.Planner })
		s.window = &window{planner: s.parts[planner], generation: g}
		all = append(all, s)
	}
	if byGeneration {
		return all
	}
	return []*slice{sliceOf(table, together)}
}

// requireApart checks that each part is in exactly one slice, except that the generations of an
// attempt share its planner.
func requireApart(table *sim.Table, attempts [][]*slice) {
	owners := map[*sim.Part]int{}
	for attempt, generations := range attempts {
		for _, s := range generations {
			for _, part := range s.parts {
				owner, owned := owners[part]
				if owned && owner != attempt {
					refuse(fence.AttemptsKey, "a call of one can touch another")
				}
				if owned && part.Node != fence.Planner {
					refuse(fence.GenerationsKey, "a call of one can touch another")
				}
				owners[part] = attempt
			}
		}
	}
	for _, part := range table.Parts {
		if _, owned := owners[part]; !owned {
			refuse(everyBound, "the model has a part that belongs to no generation")
		}
	}
}

// cutGenerations surveys an attempt's generations in turn, as the planner's exit from each is its
// entry to the next.
func (c cutter) cutGenerations(generations []*slice) (surveys []*survey) {
	next := &entry{sends: generations[0].firstMessages()}
	for _, s := range generations {
		if next != nil && slices.ContainsFunc(next.sends, s.window.foreign) {
			refuse(fence.GenerationsKey, "the planner does not take them one after another")
		}
		s.window.entry = next
		v := c.survey(s, fence.GenerationsKey)
		surveys = append(surveys, v)
		next = onlyExit(v)
	}
	if next != nil {
		refuse(fence.GenerationsKey, "the planner goes on after the last")
	}
	for _, v := range surveys {
		for _, other := range surveys {
			if other != v {
				requireIgnored(v, other.planner().inbox)
			}
		}
	}

	// All but the last must be alike, which is the pattern that further generations repeat. Where the
	// planner never gets past the first, it is all but the first.
	repeating := surveys[:len(surveys)-1]
	if len(surveys) > 1 && surveys[1].window.entry == nil {
		repeating = surveys[1:]
	}
	for _, v := range repeating {
		if !v.alike(repeating[0]) {
			refuse(fence.GenerationsKey, "they are not all treated alike")
		}
	}
	return surveys
}

// onlyExit returns the one way in which the planner moves on, or nil if it never does.
func onlyExit(v *survey) (exit *entry) {
	for _, other := range v.exits {
		if exit != nil && (exit.state != other.state || !slices.Equal(exit.sends, other.sends)) {
			refuse(fence.GenerationsKey, "the planner carries something over from one to the next")
		}
		exit = other
	}
	return exit
}

// requireIgnored checks that messages about other generations do nothing while the planner works on this one.
func requireIgnored(v *survey, messages []*sim.Input) {
	planner := v.window.planner
	for _, state := range v.planner().states {
		for _, message := range messages {
			if away(state) {
				continue
			}
			if !takes(planner, state, message) || !changesNothing(planner.Apply(state, message), state) {
				refuse(fence.GenerationsKey, "the planner heeds news of one while it works on another")
			}
		}
	}
}

func changesNothing(outcome *sim.Outcome, state sim.StateID) bool {
	return outcome.Next == state && len(outcome.Sends)+len(outcome.Signals) == 0 && outcome.Marks == 0
}
