package harness

import (
	"context"
	"slices"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// maxRaced is the longest listing in which a race is sought. Each pair of steps costs a replay, and a
// history that brings many attempts to rest has hundreds.
const maxRaced = 64

// A raceFinder looks at the node where a listing breaks, for its last step that had only to wait
// for another and nothing would have broken. It plays each such order instead of guessing.
//
// In "label, seal, append" the log checks the label, seals, and then appends. Had the seal waited
// for the append, nothing would have broken: so the seal won a race that the append lost.
type raceFinder struct {
	ctx     context.Context
	table   *sim.Table
	listing reports.Listing
	names   []string
	// node is where a race is sought, and broken what the listing breaks.
	node   string
	broken sim.Marks
	// waits has the names of the steps that had to wait for a timer.
	waits map[string]bool
	// rivals says of each step of the listing whether it can lose a race, and canLose does for any other.
	rivals  []bool
	canLose func(sim.Step) bool
}

// findRace returns nil if no two steps raced. Unless the scenario is JudgedWhereItRaces, it goes on to the other
// nodes: a client may be where a promise breaks, though the race was at a server.
func findRace(ctx context.Context, scenario Scenario, table *sim.Table, listing reports.Listing) *reports.Race {
	if len(listing.Steps) == 0 || len(listing.Steps) > maxRaced {
		return nil
	}
	f := raceFinder{ctx: ctx, table: table, listing: listing, names: listing.StepNames()}
	f.broken = sim.Halt // an order in which a user's code breaks down shows nothing
	for _, breach := range listing.Breaches {
		f.broken |= table.Marks(breach.Property)
	}
	f.waits = map[string]bool{}
	f.canLose = func(step sim.Step) bool { return scenario.CanLose == nil || scenario.CanLose(step.Input.Value) }
	p := newPlayer(ctx, table)
	for _, name := range f.names {
		step, possible := p.find(name)
		f.waits[name] = possible && step.Input.Waits()
		f.rivals = append(f.rivals, possible && f.canLose(step))
		p.playWhatFits(name)
	}
	race := f.last(func(node string) bool { return node == f.breaksAt() })
	if race == nil && !scenario.JudgedWhereItRaces {
		race = f.last(func(node string) bool { return node != f.breaksAt() })
	}
	return race
}

// last returns the race with the latest winner, at a node that is wanted.
func (f raceFinder) last(wanted func(node string) bool) *reports.Race {
	for at, step := range slices.Backward(f.listing.Steps) {
		if !wanted(step.To) {
			continue
		}
		f.node = step.To
		if race := f.overtookListed(at); race != nil {
			return race
		}
		if race := f.overtookUnlisted(at); race != nil {
			return race
		}
	}
	return nil
}

func (f raceFinder) breaksAt() string { return f.listing.Steps[len(f.names)-1].To }

// overtookListed looks for a later step of the listing that the one at this place overtook.
func (f raceFinder) overtookListed(at int) *reports.Race {
	for later := at + 1; later < len(f.names); later++ {
		rival := f.listing.Steps[later]
		if rival.To == f.node && f.rivals[later] && f.avoided(at, f.names[at+1:later], rival.Step, f.names[later+1:]) {
			return &reports.Race{Winner: at + 1, Loser: later + 1, Overtaken: rival.Short()}
		}
	}
	return nil
}

// overtookUnlisted looks for a loser that the listing ends without.
func (f raceFinder) overtookUnlisted(at int) *reports.Race {
	state := f.playerAt(at).state
	for _, rival := range state.Steps() {
		name := f.table.Name(rival)
		left := f.table.Spends(rival) == sim.NoFault && f.atNode(rival) && f.canLose(rival) && !slices.Contains(f.names[at:], name)
		if left && f.avoided(at, nil, name, f.names[at+1:]) {
			return &reports.Race{Winner: at + 1, Overtaken: reports.Step{Event: state.Tell(rival)}.Short()}
		}
	}
	return nil
}

// avoided lets the step at a place wait for a rival, and for what can happen of the steps between
// them. It says whether all that matters still happens then, and nothing breaks.
func (f raceFinder) avoided(at int, between []string, rival string, rest []string) bool {
	p := f.playerAt(at)
	early := p.playWhatFits(between...)
	before := p.state.Steps()
	first := p.playWhatFits(rival)
	finished := p.runOn(func(step sim.Step) bool { // a call that the rival began runs to its end
		return step.Kind == sim.Own && f.atNode(step) && !slices.Contains(before, step)
	})
	second := p.playWhatFits(f.names[at])
	late := p.playWhatFits(slices.Concat(early.skipped, rest)...)
	lost := second.skipped != nil && !f.waits[f.names[at]] // a timer that is put off has only come second
	if first.skipped != nil || lost || slices.ContainsFunc(late.skipped, f.essential) {
		return false
	}
	return (early.marks|first.marks|finished|second.marks|late.marks|p.runOn(nil))&f.broken == 0
}

// essential is false for the steps that may fall away: the node's own, as an append does when its label
// is turned down, and after a race elsewhere all that followed from its old outcome. A step that
// is only too early has not fallen away.
func (f raceFinder) essential(name string) bool {
	step := f.listing.Steps[slices.Index(f.names, name)]
	return f.node == f.breaksAt() && (step.To != f.node || step.Kind != sim.Own.String() || f.waits[name])
}

func (f raceFinder) atNode(step sim.Step) bool { return step.Input.To[0].Node == f.node }

// playerAt has played the steps before a place.
func (f raceFinder) playerAt(at int) *player {
	p := newPlayer(f.ctx, f.table)
	p.playWhatFits(f.names[:at]...)
	return p
}
