package proof

import (
	"errors"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A cover knows nothing of time, but the two cuts need no cover. To leave out the other attempts and generations
// only takes deadlines away, so what is left of a history is still in time. A model with a clock is therefore
// cut in the same way, and then searched with its clock running. That can show that nothing breaks. It gives no
// counterexample, in which the others would have to meet their deadlines too.

// holdsInTime says whether searches of one attempt show that a config with a clock breaks nothing.
func (s shortcut) holdsInTime(small sim.Result) bool {
	breaks := func(r sim.Result) bool { return r.Marks&s.table.Breakable() != 0 }
	if breaks(small) {
		return false
	}
	other := s.small
	switch bounds := s.Config.Bounds; {
	case s.small.Bounds.Generations == bounds.Generations:
		return s.cutsInTime(false)
	case s.cutsInTime(true):
		other.Bounds.Generations = 1 // It stands for the last, as the first of the small config does for the others.
	case bounds.Attempts > 1 && s.cutsInTime(false):
		other.Bounds.Generations = bounds.Generations
	default:
		return false
	}
	more, err := s.search(other, s.Options)
	if err != nil {
		sim.Abort(err)
	}
	return !breaks(more)
}

// cutsInTime checks the conditions of the cut by attempts, and perhaps by generations too.
//
// The surveys let a record expire at any moment. Its counts could then grow for ever, so they end at a step
// that breaks a property. The first such step of any history is still among those that they compare.
func (s shortcut) cutsInTime(byGeneration bool) bool {
	c := s.cutter(round{timeless: true})
	c.endsAt = s.table.Breakable()
	sample := s.Config
	sample.Bounds.Attempts = comparedAttempts
	err := func() (err error) {
		defer sim.Recover(&err)
		if !byGeneration {
			c.cutAttempts(sample, false)
			return nil
		}
		sample.Bounds.Generations = comparedGenerations
		several := c.cutAttempts(sample, true)
		sample.Bounds.Generations = 1
		requireLikeAFirst(several, c.cutAttempts(sample, true)[0])
		return nil
	}()
	if _, refused := errors.AsType[refusal](err); err != nil && !refused {
		sim.Abort(err)
	}
	return err == nil
}

// requireLikeAFirst checks that what happens in any generation could happen in a first one, which the planner
// enters when time begins. So nothing may happen before the planner arrives, and the last must be like an only one.
func requireLikeAFirst(generations []*survey, only *survey) {
	if last := generations[len(generations)-1]; last.window.entry != nil && !last.alike(only) {
		refuse(fence.GenerationsKey, "the last is not like an only one")
	}
	for _, v := range generations {
		states, _ := v.start()
		for at, part := range v.parts {
			acts := func(step *sim.Input) bool {
				outcome, _ := v.apply(part, states[at], step)
				return !changesNothing(outcome, states[at])
			}
			if slices.ContainsFunc(v.offered(part, states[at]), acts) {
				refuse(fence.GenerationsKey, "something can happen in one before the planner gets there")
			}
		}
	}
}

// A timeless gate offers its steps with no limits in time.
type timeless struct{ fence.Transparent }

func (t timeless) Steps(state fence.GateState) []sim.OwnStep[fence.Input] {
	steps := t.Transparent.Steps(state)
	for i := range steps {
		steps[i].After = 0
		steps[i].Within = 0
	}
	return steps
}
