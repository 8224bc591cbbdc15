package harness

import (
	"slices"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// maxSettling ends a run to rest in a model that never comes to one.
const maxSettling = 10_000

// findRace returns the last two steps of the node where a listing breaks that could have come the
// other way round, with nothing broken then. It tries each such order instead of guessing.
func findRace(table *sim.Table, listing reports.Listing) *reports.Race {
	var broken sim.Marks
	for _, breach := range listing.Breaches {
		broken |= table.Marks(breach.Property)
	}
	names, node := stepNames(listing), listing.Steps[len(listing.Steps)-1].To
	// avoided lets a rival go before the step at a place, after what it can take of the steps between them.
	avoided := func(at int, between []string, rival string, rest []string) bool {
		state := table.Start()
		playWhatFits(table, state, names[:at])
		early, waiting := playWhatFits(table, state, between)
		swapped, missed := playWhatFits(table, state, []string{rival, names[at]})
		late, _ := playWhatFits(table, state, slices.Concat(waiting, rest))
		return missed == nil && (early|swapped|late|settle(table, state))&broken == 0
	}

	later := -1
	for at, step := range slices.Backward(listing.Steps) {
		if step.To != node {
			continue
		}
		if later >= 0 && avoided(at, names[at+1:later], names[later], names[later+1:]) {
			return &reports.Race{Winner: at + 1, Loser: later + 1, Overtaken: inWords(listing.Steps[later].Event)}
		}
		// The loser may also be a step that the listing ends without.
		state := table.Start()
		playWhatFits(table, state, names[:at])
		for _, rival := range state.Steps() {
			name := table.Name(rival)
			left := rival.Input.To[0].Node == node && table.Spends(rival) == sim.NoFault && !slices.Contains(names[at:], name)
			if left && avoided(at, nil, name, names[at+1:]) {
				return &reports.Race{Winner: at + 1, Overtaken: inWords(state.Tell(rival))}
			}
		}
		later = at
	}
	return nil
}

func stepNames(listing reports.Listing) (names []string) {
	for _, step := range listing.Steps {
		names = append(names, step.Step)
	}
	return names
}

func inWords(event sim.Event) string {
	if event.Input == "" {
		return event.Step
	}
	return event.Input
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

// settle runs on without faults, and returns what is broken at rest.
func settle(table *sim.Table, state *sim.State) (atRest sim.Marks) {
	var marks sim.Marks
	for range maxSettling {
		steps := state.Steps()
		at := slices.IndexFunc(steps, func(step sim.Step) bool { return table.Spends(step) == sim.NoFault })
		if at < 0 {
			break
		}
		marks |= state.Do(steps[at], nil)
	}
	for i := range marks.All() {
		if table.Properties[i].Kind == sim.AtRest {
			atRest |= 1 << i
		}
	}
	return atRest
}
