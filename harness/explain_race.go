package harness

import (
	"slices"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// maxRunOn ends a run to rest in a model that never comes to one.
const maxRunOn = 10_000

func addRaces(table *sim.Table, listings []reports.Listing) (err error) {
	defer sim.Recover(&err)
	for i, listing := range listings {
		listings[i].Race = findRace(table, listing)
	}
	return nil
}

// findRace looks at the node where a listing breaks, for its last step that had only to wait for
// another and nothing would have broken. It plays each such order instead of guessing.
func findRace(table *sim.Table, listing reports.Listing) *reports.Race {
	broken := sim.Halt // an order in which a gate breaks down shows nothing
	for _, breach := range listing.Breaches {
		broken |= table.Marks(breach.Property)
	}
	names, node := stepNames(listing), listing.Steps[len(listing.Steps)-1].To
	// Only the node's own steps may fall away, as an append does when its label is turned down.
	essential := func(name string) bool {
		step := listing.Steps[slices.Index(names, name)]
		return step.To != node || step.Kind != sim.Own.String()
	}
	// avoided lets the step at a place wait for a rival, and for what can happen of the steps between them.
	avoided := func(at int, between []string, rival string, rest []string) bool {
		state := table.Start()
		playWhatFits(table, state, names[:at])
		early, waiting := playWhatFits(table, state, between)
		before := state.Steps()
		first, impossible := playWhatFits(table, state, []string{rival})
		first |= runOn(table, state, func(step sim.Step) bool { // a call that the rival began runs to its end
			return step.Kind == sim.Own && step.Input.To[0].Node == node && !slices.Contains(before, step)
		})
		second, missed := playWhatFits(table, state, names[at:at+1])
		late, lost := playWhatFits(table, state, slices.Concat(waiting, rest))
		return impossible == nil && missed == nil && !slices.ContainsFunc(lost, essential) &&
			(early|first|second|late|runOn(table, state, nil))&broken == 0
	}

	for at, step := range slices.Backward(listing.Steps) {
		if step.To != node {
			continue
		}
		for later := at + 1; later < len(names); later++ {
			if rival := listing.Steps[later]; rival.To == node && avoided(at, names[at+1:later], rival.Step, names[later+1:]) {
				return &reports.Race{Winner: at + 1, Loser: later + 1, Overtaken: rival.Short()}
			}
		}
		// The loser may also be a step that the listing ends without.
		state := table.Start()
		playWhatFits(table, state, names[:at])
		for _, rival := range state.Steps() {
			name := table.Name(rival)
			left := rival.Input.To[0].Node == node && table.Spends(rival) == sim.NoFault && !slices.Contains(names[at:], name)
			if left && avoided(at, nil, name, names[at+1:]) {
				return &reports.Race{Winner: at + 1, Overtaken: reports.Step{Event: state.Tell(rival)}.Short()}
			}
		}
	}
	return nil
}

func stepNames(listing reports.Listing) (names []string) {
	for _, step := range listing.Steps {
		names = append(names, step.Step)
	}
	return names
}

// playWhatFits takes those of the named steps that are possible in their turn, and returns the others.
func playWhatFits(table *sim.Table, state *sim.State, names []string) (marks sim.Marks, skipped []string) {
	for _, name := range names {
		steps := state.Steps()
		if at := slices.Index(table.Names(steps), name); at >= 0 {
			marks |= state.Do(steps[at], nil)
		} else {
			skipped = append(skipped, name)
		}
	}
	return marks, skipped
}

// runOn takes steps that are no faults for as long as pick allows one. A nil pick allows all.
func runOn(table *sim.Table, state *sim.State, pick func(sim.Step) bool) (marks sim.Marks) {
	for range maxRunOn {
		steps := state.Steps()
		at := slices.IndexFunc(steps, func(step sim.Step) bool { return table.Spends(step) == sim.NoFault && (pick == nil || pick(step)) })
		if at < 0 {
			break
		}
		marks |= state.Do(steps[at], nil)
	}
	return marks
}
