package live

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A gate that reads its clock may only stamp a record, or it may decide by a threshold that nothing shows,
// as in `if now - started > 6 minutes`. So after a search, each step that read the clock is taken again
// after a jump. If all go as before, time decides nothing, and the search stands. If one does not, bisection
// finds each length of jump at which it changes, and the search starts again with those jumps as steps.

const (
	// maxThresholds limits the jumps that every state is offered, besides the longest.
	maxThresholds = 8
	// maxAddedJumps limits how often a search starts again with one more jump in each history.
	maxAddedJumps = 2
	// walkLength is the steps of a random walk.
	walkLength = 24
)

// errThresholds has the search start again, by way of SlowDown.
var errThresholds = errors.New("the gate decides by its clock, so it needs a search in which time passes")

// findThresholds returns errThresholds if the search has left out a jump that could matter.
func (g *Gate) findThresholds(ctx context.Context) error {
	if !g.can.Has(CanClock) || !g.readsClock && len(g.eras) == 0 {
		return nil
	}
	tooMany := func() bool { return g.supply.jumps.overflow.Load() != nil }
	var earlier, last []*trial
	for _, t := range g.trials() {
		if ctx.Err() != nil {
			sim.Abort(context.Cause(ctx))
		}
		switch era := t.from.era; {
		case tooMany(), era != nil && era.span == fence.LongWait: // No jump follows the longest.
		case era.jumps() == g.mostJumps:
			last = append(last, t)
		case era.jumps() < g.mostJumps:
			earlier = append(earlier, t)
			t.unlessSettled(t.findsThresholds(), g.tryLater)
		}
	}
	if !g.missesJumps() && !tooMany() {
		g.tryWalks(ctx)
	}
	if !g.missesJumps() && !tooMany() && g.config.Bounds.Jumps == 0 {
		g.tryAnotherJump(ctx, earlier, last)
	}
	if g.missesJumps() {
		return errThresholds
	}
	if tooMany() {
		g.evidence.Miss(*g.supply.jumps.overflow.Load())
	}
	return nil
}

// A trialKey is all that a trial depends on. What a step does depends on its own call and on the gate,
// whichever other calls are unfinished, but these may keep it from getting as far.
type trialKey struct {
	dump string
	era  *era
	move
	steps int
}

// trials lists those of the looks and the steps in which time may play a part. A search that has started
// again gets the same ones, which remember how they went.
func (g *Gate) trials() (trials []*trial) {
	listed := map[trialKey]bool{}
	list := func(n *node, m move, steps []*edge) {
		key := trialKey{n.dump, n.era, m, len(steps)}
		if g.onStore() {
			key.dump = n.data()
		}
		if g.tried[key] == nil {
			g.tried[key] = g.trialOf(n.path, n, steps)
		}
		if !listed[key] {
			listed[key] = true
			trials = append(trials, g.tried[key])
		}
	}
	for _, n := range g.nodes {
		// A node with no edges lies behind a jump for which no history has the time.
		if n.chooser() != nil || n.edges == nil || g.staysDuring(n) {
			continue
		}
		if len(n.timers) > 0 || slices.ContainsFunc(n.records, func(r Response) bool { return r.Clock }) {
			list(n, move{}, nil)
		}
		for _, e := range n.edges {
			// A step that begins with a choice has a trial for each way that it can go.
			for _, way := range chosen(e) {
				last := way[len(way)-1]
				if e.Kind == fence.Wait || last.to == nil {
					continue
				}
				steps := append(way, wholeCall(last)[1:]...)
				if g.onStore() { // A statement may see the time at which an earlier step began its transaction.
					way = steps
				}
				if slices.ContainsFunc(way, func(e *edge) bool { return e.response.Clock }) {
					list(n, last.move, steps)
				}
			}
		}
	}
	return trials
}

// chosen lists the ways in which the step of an edge is known to end. With no choice, that is the edge alone.
func chosen(e *edge) (ways [][]*edge) {
	if e.response.Choices == 0 || e.to == nil {
		return [][]*edge{{e}}
	}
	for _, choice := range e.to.edges {
		ways = append(ways, []*edge{e, choice})
	}
	return ways
}

// tryLater adds the thresholds at which a trial changes.
func (g *Gate) tryLater(t *trial) (settled bool) {
	// A call that runs after a jump on a store can only meet a second one within the longest delay.
	if delay := g.config.Bounds.MaxDelay.Duration(); g.onStore() && delay > 0 && t.from.era != nil && len(t.from.calls) > 0 && t.goesAlike(0, delay) {
		return true
	}
	spans := []time.Duration{0, fence.LongWait}
	if g.supply.jumps.note(t.kinds()...) {
		spans = append(spans, t.rungs()...)
		spans = append(spans, g.farthest(t.from))
	}
	if g.thresholds != nil {
		spans = append(spans, t.likely()...)
	}
	spans = distinct(spans)
	alike := t.goesAlike
	if t.drifts().exists {
		alike = t.driftsAlike
	}
	var found []time.Duration
	most := maxThresholds + 1 + len(t.from.timers) // That many are too many, even if each timer is one of them.
	for i := 1; i < len(spans); i++ {
		found = append(found, t.changes(spans[i-1], spans[i], alike, most-len(found))...)
	}
	if found != nil && t.steps != nil {
		g.supply.jumps.addHeeders(t.steps[0].Kind)
	}
	if !g.supply.jumps.known().mindsDate && t.changesByDate(found) {
		g.supply.jumps.mindDate()
	}
	g.supply.jumps.note(t.effects()...)
	g.addThresholds(t.from, found)
	t.settle(t.findsEffects())
	return true
}

// addThresholds has a jump offered into each stretch of time that begins at one of these, as seen from a node.
func (g *Gate) addThresholds(n *node, starts []time.Duration) {
	var added []time.Duration
	known := g.supply.jumps.known().thresholds
	if n.era != nil {
		known = slices.Concat(known, g.supply.jumps.known().seconds[n.era.span])
		known = slices.DeleteFunc(known, func(span time.Duration) bool { return span == fence.LongWait }) // It is never a second.
	}
	for i, start := range starts {
		end := fence.Horizon + tick
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		// Any jump into the stretch will do for a second one.
		if delay := g.config.Bounds.MaxDelay.Duration(); n.era == nil {
			end = start + tick
		} else if start <= delay {
			end = min(end, delay+tick)
		}
		if !slices.ContainsFunc(slices.Concat(n.timers, known), func(span time.Duration) bool { return start <= span && span < end }) {
			added = append(added, start)
		}
	}
	if added == nil {
		return
	}
	all := distinct(slices.Concat(known, added, []time.Duration{fence.LongWait}))
	if len(all) > maxThresholds+1 {
		g.supply.jumps.overflow.Store(new(verdict.Gap(fmt.Sprintf("the gate goes otherwise after more than %d lengths of time, such as %s, %s and %s, which are too many to search; "+
			"give it fewer deadlines for the check, and leave a count of ticks out of its dump", maxThresholds, spans.Text(all[0]), spans.Text(all[1]), spans.Text(all[2])))))
		// A fault may still show at the first of them, or after the last.
		if g.thresholds == nil {
			g.supply.jumps.add(all[0], fence.LongWait)
		}
		return
	}
	if n.era == nil {
		g.supply.jumps.add(all...)
	} else {
		g.supply.jumps.addSeconds(n.era.span, added)
	}
}

// tryWalks finds the times that decide something only in a later step, as when two stamps are compared. While
// the clock stands still those are equal, and no trial of one call shows it. So time passes between all
// the steps of some random walks, though less in all than up to the horizon or any deadline that is known.
func (g *Gate) tryWalks(ctx context.Context) {
	limits := slices.Concat(g.thresholds, g.supply.Jumps(g.config.Bounds).Spans, []time.Duration{g.farthest(g.root)})
	span := (slices.Min(limits) / (walkLength + 1)).Truncate(tick)
	dice := rand.New(rand.NewPCG(1, 1))
	for i := 0; i < g.supply.Effort.Histories && span > 0 && ctx.Err() == nil; i++ {
		steps := g.walk(dice)
		whole := g.trialOf(nil, g.root, steps)
		if got := whole.play(span, true); got.declined || got.decidesAs(whole.at(0)) {
			continue
		}
		g.supply.jumps.addHeeders(fence.CallKinds...) // Any of them may have played a part.
		g.supply.jumps.mindDate()
		var before *trail
		for i, e := range steps {
			if t := g.trialOf(before, e.from, steps[i:]); e.choice == 0 && !t.decidesAlike(0, span) {
				g.addThresholds(e.from, t.changes(0, span, t.decidesAlike, 1))
				return
			}
			before = before.then(e)
		}
		// It takes more than one jump.
		g.addThresholds(g.root, []time.Duration{span})
		return
	}
}

// walk draws steps from the root, with no jump among them. It does not end within a step, at a choice.
func (g *Gate) walk(dice *rand.Rand) (steps []*edge) {
	for n := g.root; len(steps) < walkLength; n = steps[len(steps)-1].to {
		onward := slices.DeleteFunc(slices.Clone(n.edges), func(e *edge) bool { return e.to == nil || e.Kind == fence.Wait })
		if len(onward) == 0 {
			break
		}
		steps = append(steps, onward[dice.IntN(len(onward))])
	}
	for len(steps) > 0 && steps[len(steps)-1].response.Choices > 0 {
		steps = steps[:len(steps)-1]
	}
	return steps
}

// tryAnotherJump is given the trials from where a history has a jump left, and from where it has none. If one more would have an
// effect that no earlier one has had, as when a tombstone is only made once a lease has run out, histories get one more.
func (g *Gate) tryAnotherJump(ctx context.Context, earlier, last []*trial) {
	// Under a longest delay, it takes two jumps for a deadline to pass during a call. One search must have had those.
	limited := g.config.Bounds.MaxDelay != fence.NoLimit && len(g.eras) > 0
	lacksPair := limited && g.supply.jumps.note("a pair of jumps") && g.mostJumps < 2
	hasOldEffects := func(t *trial) bool {
		// The earlier trial with the same effect may have been spared.
		for ; g.supply.jumps.hasNew(t.effects()) && len(earlier) > 0 && ctx.Err() == nil; earlier = earlier[1:] {
			g.supply.jumps.note(earlier[0].effects()...)
		}
		return !g.supply.jumps.hasNew(t.effects())
	}
	hasNewEffect := func(t *trial) bool { return ctx.Err() == nil && !t.unlessSettled(t.findsEffects(), hasOldEffects) }
	if !lacksPair && !slices.ContainsFunc(last, hasNewEffect) {
		return
	}
	if g.mostJumps < g.config.Bounds.UsualJumps()+maxAddedJumps {
		g.supply.cover(g.config.Bounds, func(covered *fence.Jumps) { covered.Most++ })
		return
	}
	g.evidence.Miss(verdict.Gap(fmt.Sprintf("after %d jumps of its clock, another would still take the gate somewhere new; "+
		"state with bounds.jumps how many a history may have", g.mostJumps)))
}
