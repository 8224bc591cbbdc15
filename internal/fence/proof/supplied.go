package proof

import (
	"cmp"
	"errors"
	"math/rand/v2"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

var errTooWide = errors.New("the gate has too many states at this overlap")

// coverSupplied is cover for a gate that is a black box. Nothing can be cut or folded, so its calls
// need a bound: the config's own, or else this overlap. That remains only if some history reaches it.
func (a *argument) coverSupplied(config fence.Config, r round, goals sim.Marks, overlap int) (sim.Marks, error) {
	ours := config.Bounds.Overlap == 0
	limited := config
	limited.Bounds.Overlap = cmp.Or(config.Bounds.Overlap, overlap)
	// The gate is told finite numbers, as it sizes its own spot checks by them.
	system := a.system(instanceOf(limited, largestInstance))
	defer system.Close()
	system.Config = limited
	table := a.compile(a.model(system))

	c := a.newCover(whole(table), r, goals)
	possible, err := a.runOnGate(c, system.Gate, ours && a.Narrowest > 0 && overlap > a.Narrowest)
	_, refused := errors.AsType[refusal](err)
	switch {
	case errors.Is(err, errTooWide):
		system.Close()
		return a.coverSupplied(config, r, goals, overlap-1)
	case err != nil && !refused && system.Gate.SlowDown():
		system.Close()
		return a.coverSupplied(config, r, goals, overlap)
	case err != nil:
		return c.marks, err
	}
	if ours && mostUnfinished(c, system.Gate) >= overlap {
		a.keepOverlap(overlap, blackBox)
	}
	a.evidence.Miss(system.Gate.Gaps()...)
	if goals&^possible == 0 { // The cover has proved nothing and ended early, so what it did not meet says nothing of the gate.
		return possible, nil
	}
	account := fence.AccountFor(table, possible, fence.TheGate)
	a.evidence.Miss(account.Gaps...)
	a.provided = append(a.provided, account.Provided...)
	if account.Timed {
		a.provided = append(a.provided, a.Supply.Jumps(instanceOf(limited, largestInstance).Bounds).String())
	}
	return possible, nil
}

// runOnGate runs a cover, and then lets the gate test what the cover took on trust.
func (a *argument) runOnGate(c *cover, gate fence.Gate, mayNarrow bool) (possible sim.Marks, err error) {
	defer sim.Recover(&err)
	counts := c.table.Marks(fence.AtMostOneAuth, fence.AtMostOneCompensation)
	keepGoing := c.keepGoing
	c.keepGoing = func() {
		if c.marks&counts != 0 {
			refuse(noBound, "a count in the gate can pass 1, and may grow without end")
		}
		if mayNarrow && c.mostStates() > a.WidestStates {
			sim.Abort(errTooWide)
		}
		keepGoing()
	}
	possible = c.run()
	return possible, gate.Verify(a.ctx, func(random int) [][]fence.Turn { return wander(c.table, random) })
}

// mostUnfinished returns the most calls that were unfinished at once where another could have arrived.
func mostUnfinished(c *cover, gate fence.Gate) (most int) {
	for at, part := range c.parts {
		if part.Node != fence.Log {
			continue
		}
		for state := range c.depths[at] {
			if load := gate.Load(part.Value(state)); !load.Choosing {
				most = max(most, load.Unfinished)
			}
		}
	}
	return most
}

// wander returns what a gate is asked in some random histories. With endless faults they never have to end.
func wander(table *sim.Table, histories int) (all [][]fence.Turn) {
	const steps = 100
	dice := rand.New(rand.NewPCG(1, 1))
	for range histories {
		var turns []fence.Turn
		note := func(outcome *sim.Outcome) { turns = append(turns, fence.Turns(outcome.Facts)...) }
		state := table.Start()
		for range steps {
			if possible := state.Steps(); len(possible) > 0 {
				state.Do(possible[dice.IntN(len(possible))], note)
			}
		}
		all = append(all, turns)
	}
	return all
}
