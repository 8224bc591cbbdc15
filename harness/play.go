package harness

import (
	"context"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// maxRunOn ends a run to rest in a model that never comes to one.
const maxRunOn = 10_000

// A player tries out orders of steps that may not fit the model as they stand. Once its context has
// ended, it stops with sim.Abort.
type player struct {
	ctx   context.Context
	table *sim.Table
	state *sim.State
	// variants is Scenario.Variants, or nil to take only the very steps that are named.
	variants func(any) []any
}

func newPlayer(ctx context.Context, table *sim.Table) *player {
	return &player{ctx: ctx, table: table, state: table.Start()}
}

func (p *player) obey() {
	if p.ctx.Err() != nil {
		sim.Abort(context.Cause(p.ctx))
	}
}

// A fitting is what came of playing the steps that fit.
type fitting struct {
	marks           sim.Marks
	played, skipped []string
}

// playWhatFits takes those of the named steps that are possible in their turn.
func (p *player) playWhatFits(names ...string) (f fitting) {
	for _, name := range names {
		p.obey()
		step, possible := p.find(name)
		if !possible {
			f.skipped = append(f.skipped, name)
			continue
		}
		f.marks |= p.state.Do(step, nil)
		f.played = append(f.played, p.table.Name(step))
	}
	return f
}

// find returns the possible step of this name, or failing that one with a variant of this name.
func (p *player) find(name string) (sim.Step, bool) {
	steps := p.state.Steps()
	at := p.table.Find(steps, name)
	if at < 0 && p.variants != nil {
		at = slices.IndexFunc(steps, func(step sim.Step) bool { return p.table.Find(p.variantsOf(step), name) >= 0 })
	}
	if at < 0 {
		return sim.Step{}, false
	}
	return steps[at], true
}

// variantsOf returns steps that are good only for their names.
func (p *player) variantsOf(step sim.Step) (steps []sim.Step) {
	for _, value := range p.variants(step.Input.Value) {
		input := *step.Input
		input.Value = value
		steps = append(steps, sim.Step{Kind: step.Kind, Input: &input})
	}
	return steps
}

// runOn takes steps that are no faults for as long as pick allows one. A nil pick allows all.
func (p *player) runOn(pick func(sim.Step) bool) (all sim.Marks) {
	taken := 0
	for _, marks := range p.state.RunOn(func(step sim.Step) bool { return (pick == nil || pick(step)) && p.leadsOn(step) }) {
		all |= marks
		taken++
		if taken == maxRunOn {
			break
		}
		p.obey()
	}
	return all
}

// leadsOn is false for a message that a persistent network would deliver again and again to no effect.
func (p *player) leadsOn(step sim.Step) bool {
	if !p.table.Persistent {
		return true
	}
	next := p.state.Clone()
	next.Do(step, nil)
	return next.Key() != p.state.Key()
}
