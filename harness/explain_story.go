package harness

import (
	"context"

	"github.com/fencesim/fencesim/sim"
)

// A story is a counterexample in a form that a changed model can follow. Most changes fail on one of
// those, which costs far less than a search.
type story struct {
	steps []string
	// offered has the names of all steps that were possible on its way.
	offered map[string]bool
}

func newStory(ctx context.Context, table *sim.Table, steps []string) story {
	s := story{steps: steps, offered: map[string]bool{}}
	p := newPlayer(ctx, table)
	for _, name := range steps {
		for _, possible := range table.Names(p.state.Steps()) {
			s.offered[possible] = true
		}
		p.playWhatFits(name)
	}
	return s
}

// tell plays what fits of the story in a changed model, runs on to rest, and returns all marks. If eager, it
// takes each step that the change has brought in as soon as it can, such as the second half of a call.
func (s story) tell(ctx context.Context, table *sim.Table, eager bool) (marks sim.Marks) {
	p := newPlayer(ctx, table)
	for _, name := range s.steps {
		if eager {
			marks |= p.runOn(func(step sim.Step) bool { return !s.offered[table.Name(step)] })
		}
		marks |= p.playWhatFits(name).marks
	}
	return marks | p.runOn(nil)
}

// retell returns the marks that the stories raise in a changed model. It stops once it has those that are wanted.
func (e *explainer) retell(ctx context.Context, table *sim.Table, wanted sim.Marks) (marks sim.Marks) {
	for _, eager := range []bool{false, true} {
		for _, s := range e.stories {
			if wanted&^marks != 0 {
				marks |= s.tell(ctx, table, eager)
			}
		}
	}
	return marks &^ sim.Halt
}
