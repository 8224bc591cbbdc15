package proof

import (
	"fmt"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A round is one try at an invariant. Each is sound by itself, and a coarser one is quicker.
type round struct {
	// widen lifts the limit on the retries and on every fault that may happen at all.
	widen bool
	// many is the number of copies from which a message counts as endless.
	many uint8
	// loose does not track the lane and the server.
	loose bool
	// patient has the linearizability monitor wait for calls other than labels, and not take them at their return.
	patient bool
	// timeless takes the clock out of the model, for the surveys of clock.go.
	timeless bool
}

// firstRound is the coarsest. Only a slice of several generations gains enough from being loose.
func (a *argument) firstRound() round {
	bounds := a.config.Bounds
	return round{widen: true, many: 2, loose: bounds.Attempts > 1 && !a.byAttempt || bounds.Generations > 1 && !a.byGeneration}
}

// finerRounds lists those that can show more than the first.
func (a *argument) finerRounds() (rounds []round) {
	if a.firstRound().loose {
		rounds = append(rounds, round{widen: true, many: 2})
	}
	folds := a.Supply == nil && a.config.Bounds.Overlap == 0
	if folds {
		rounds = append(rounds, round{widen: true, many: 2, patient: true})
	}
	if wide := widen(a.config); len(wide.Unbounded()) > len(a.config.Unbounded()) {
		rounds = append(rounds, round{many: 2})
	}
	if a.config.Faults.Duplicates != fence.Any {
		rounds = append(rounds, round{many: 4})
	}
	if folds {
		rounds = append(rounds, round{many: 4, patient: true})
	}
	return rounds
}

func widen(config fence.Config) fence.Config {
	for _, l := range config.Limits() {
		if *l.Value > 0 && l.Key != fence.AttemptsKey && l.Key != fence.GenerationsKey && l.Key != fence.TimeoutsKey {
			*l.Value = fence.Any
		}
	}
	return config
}

// cover returns the marks that some history within the plan may raise. It is right about the goals, and
// may miss other marks.
func (a *argument) cover(r round, goals sim.Marks) (possible sim.Marks, err error) {
	defer sim.Recover(&err)
	config := a.config
	if r.widen {
		config = widen(config)
	}
	if a.Supply != nil {
		return a.coverSupplied(config, r, goals, keptOverlap)
	}
	for _, s := range a.cutter(r).slices(config, a.byAttempt, a.byGeneration) {
		possible |= a.newCover(s, r, goals&^possible).run()
	}
	return possible, nil
}

func (a *argument) cutter(r round) cutter {
	build := func(config fence.Config) (fence.System, *sim.Table) { return a.buildFolded(config, r) }
	return cutter{build: build, keepGoing: a.keepGoing()}
}

func (a *argument) newCover(s *slice, r round, goals sim.Marks) *cover {
	return &cover{controls: newControls(s, r.loose), goals: goals & s.table.Breakable(), many: r.many, keepGoing: a.keepGoing()}
}

// keepGoing returns a function to call at each unit of work, which aborts when a limit is reached.
func (a *argument) keepGoing() func() {
	units := 0
	return func() {
		if a.ctx.Err() != nil || units%1024 == 0 {
			a.Options.Reserve(a.ctx, 0)
		}
		units++
		if units%1024 == 0 && a.Options.Progress != nil {
			a.Options.Progress(fmt.Sprintf("%d cases of the proof for any number", units))
		}
	}
}

// buildFolded compiles the protocol around the built-in gate, folded.
func (a *argument) buildFolded(config fence.Config, r round) (fence.System, *sim.Table) {
	config.Bounds.MaxDelay = fence.NoLimit // With no limit on delays there are only more histories.
	system := a.system(config)
	unwrapped := a.model(system) // The wiring may leave something out once the gate is wrapped.
	if r.timeless {
		unwrapped.Time = nil
	}
	admitModel(unwrapped)
	gate, ok := system.Gate.(fence.Transparent)
	if !ok {
		refuse(everyBound, "the proof cannot look into this gate")
	}
	if r.timeless {
		gate = timeless{gate}
	}
	limited := config.Bounds.Overlap > 0
	system.Gate = folded{Transparent: gate, keepsCalls: limited, oneWaits: r.patient}
	if !limited {
		system.Monitor = retimed(r.patient)
	}
	model := a.model(system)
	model.Faults[cross] = fence.Any
	return system, a.compile(model)
}

func (a *argument) compile(model *sim.Model[fence.Input]) *sim.Table {
	admitModel(model)
	table := model.Table()
	a.properties = table.Properties
	admitTable(table)
	return table
}
