package live

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/model/fence"
)

const day = 24 * time.Hour

// rungs are the jumps after which each kind of step is tried. A step may go otherwise only for a while, as in a
// grace period, by night or at the end of a month. Such a window is found if one of them falls into it.
var rungs = func() (all []time.Duration) {
	for _, ladder := range []struct{ step, top time.Duration }{
		{10 * time.Millisecond, 50 * time.Millisecond},
		{100 * time.Millisecond, 500 * time.Millisecond},
		{time.Second, 5 * time.Second},
		{5 * time.Second, time.Minute},
		{time.Minute, time.Hour},
		{30 * time.Minute, day},
		{day, 31 * day},
		{30 * day, 360 * day},
	} {
		for span := ladder.step; span <= ladder.top; span += ladder.step {
			all = append(all, span+tick)
		}
	}
	return distinct(all)
}()

// storeRungs are fewer, since each try on a store is dear. So the rungs for the days of a month serve for the hours of a day too.
var storeRungs = func() (all []time.Duration) {
	for _, count := range []time.Duration{5, 10, 15, 30} {
		all = append(all, count*time.Second, count*time.Minute)
	}
	all = append(all, time.Minute, 2*time.Minute, time.Hour, 2*time.Hour, 6*time.Hour, 12*time.Hour)
	for earlier := range time.Duration(31) {
		all = append(all, (earlier+1)*day+earlier%24*time.Hour)
	}
	return distinct(all)
}()

func (g *Gate) allRungs() []time.Duration {
	if g.onStore() {
		return storeRungs
	}
	return rungs
}

// rungs leaves out the days for the middle of a call on a store. The trial from that call's start shows what the date decides.
func (t *trial) rungs() []time.Duration {
	if t.onStore() && len(t.steps) > 0 && t.steps[0].resume {
		return storeRungs[:slices.Index(storeRungs, day)+1]
	}
	return t.allRungs()
}

// farthest is the jump that takes the clock from a node to the horizon. It stops short of 2038, when seconds
// no longer fit 32 bits. Only a clock that starts at today's date can come near that.
func (g *Gate) farthest(n *node) time.Duration {
	horizon := fence.Horizon
	if g.onStore() || !g.can.Has(CanClock) {
		const year = fence.LongWait
		horizon = min(horizon, time.Until(time.Unix(math.MaxInt32, 0)).Truncate(year)-year)
	}
	return max(horizon-n.era.passed(), fence.LongWait)
}

// rungsAssumed words what the search for thresholds takes on trust.
func (g *Gate) rungsAssumed() string {
	tried := g.allRungs()
	return fmt.Sprintf("whatever time decides shows after one of %d jumps from %s to %s, after a year, or after about ten",
		len(tried), spans.Text(tried[0].Truncate(10*tick)), spans.Text(tried[len(tried)-1].Truncate(day)))
}
