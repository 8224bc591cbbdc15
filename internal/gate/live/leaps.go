package live

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// leapEvery is in steps of a walk. Each leap has a trial of its own.
const leapEvery = 8

// tryLeaps is for a gate that does not name `clock`, so that no time passes in its search. If its supply can make
// the real clock leap all the same, a step that then goes otherwise shows that the search has missed something.
// If it cannot, a pass needs the user's word.
// A gate that does name it may still have timers out of its reach, which only its supply can find.
func (g *Gate) tryLeaps(ctx context.Context) {
	if g.supply.Doubt != nil {
		if gap := g.supply.Doubt(); gap != "" {
			g.evidence.Miss(gap)
		}
	}
	if g.can.Has(CanClock) || g.supply.StartLeaping == nil {
		return
	}
	if !g.startLeaping() {
		if !g.supply.RealClock {
			g.evidence.Miss("no time can pass for the gate; have it name clock in its reply to reset, or state with --real-clock that time decides nothing in it")
		}
		return
	}
	defer func() {
		g.driver.Close()
		g.driver = nil
		g.at = cursor{}
	}()
	for _, t := range g.leapTrials() {
		if ctx.Err() != nil {
			sim.Abort(context.Cause(ctx))
		}
		if !t.decidesAlike(0, g.farthest(g.root)) {
			g.evidence.Miss(verdict.Gap(fmt.Sprintf("the gate goes otherwise if time passes after the calls [%s], but no search can move its clock; "+
				"give it the helper that fencesim init writes, or have it name clock in its reply to reset", t.before)))
			return
		}
	}
}

// startLeaping replaces the gate's driver by one that takes an advance, and says whether there is such a one.
func (g *Gate) startLeaping() bool {
	if g.supply.cannotLeap.Load() {
		return false
	}
	g.Close()
	g.driver = g.supply.StartLeaping()
	g.supply.cannotLeap.Store(g.driver == nil)
	return g.driver != nil
}

// leapTrials has time pass before and after one step of each kind, and somewhere in random walks. A walk
// carries what a step has left outside the dump, such as a deadline, to the later step that it decides.
func (g *Gate) leapTrials() (trials []*trial) {
	listed := map[string]bool{}
	for _, n := range g.nodes {
		for _, e := range n.edges {
			if e.to == nil || e.choice > 0 || e.response.Choices > 0 {
				continue
			}
			t := g.trial(n, e)
			if kinds := fmt.Sprint(t.kinds()); !listed[kinds] {
				listed[kinds] = true
				trials = append(trials, t, g.trialOf(n.path.then(e), e.to, nil))
			}
		}
	}
	dice := rand.New(rand.NewPCG(1, 1))
	for range g.supply.Effort.Histories {
		steps := g.walk(dice)
		var before *trail
		for i, e := range steps {
			if i > 0 && i%leapEvery == 0 && e.choice == 0 {
				trials = append(trials, g.trialOf(before, e.from, steps[i:]))
			}
			before = before.then(e)
		}
	}
	return trials
}
