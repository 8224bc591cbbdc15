package harness

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/fencesim/fencesim/internal/fence/timing"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// maxLearned is the size at which a worker starts its table afresh, so memory does not grow with the runs.
const maxLearned = 100_000

// A worker draws histories of one scenario, and counts what they show.
type worker struct {
	// modelled is the scenario that the table is of: one attempt, if they are independent.
	modelled  scenarios.Scenario
	plan      timed.Plan
	system    fence.System
	table     *sim.Table
	breakable sim.Marks
	simulator *timed.Simulator

	meter    *timing.Meter
	recorder *timing.Recorder
	log      io.Writer
	counts   counts
}

func newWorker(scenario scenarios.Scenario, log io.Writer) *worker {
	w := &worker{modelled: scenario, meter: timing.NewMeter(scenario.Bounds), log: log}
	// Attempts share only the restarts, the flush and the budgets. Nobody can say that of a supplied gate.
	if scenario.System(fence.ToPlay).Gate.Scope() != fence.Everything {
		w.modelled.Bounds.Attempts = 1
	}
	w.plan = scenario.Timing.Plan(scenario.Design, scenario.Bounds.Attempts/w.modelled.Bounds.Attempts)
	if w.plan.Watch = []timed.Watch{w.meter.Watch}; log != nil {
		w.recorder = timing.NewRecorder()
		w.plan.Watch = append(w.plan.Watch, w.recorder.Watch)
	}
	w.startAfresh()
	w.breakable, w.counts = w.table.Breakable(), newCounts(w.table)
	return w
}

func (w *worker) startAfresh() {
	w.system.Close()
	w.system = w.modelled.System(fence.ToPlay)
	w.table = w.system.Model().Table()
	var err error
	if w.simulator, err = timed.New(w.table, w.plan); err != nil {
		sim.Abort(err)
	}
}

// run draws the history with this place in the whole job.
func (w *worker) run(ctx context.Context, place int64, draw timed.Draw) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if w.simulator.Learned() > maxLearned {
		w.startAfresh()
	}
	w.meter.Start()
	history, err := w.simulator.Draw(ctx, draw, nil)
	if err != nil {
		return err
	}
	c, broken := &w.counts, history.Marks&w.breakable
	c.marks |= history.Marks
	c.miss(w.system.Gate.Gaps())
	if c.All.count(draw); history.Unconfirmed {
		c.Unconfirmed++
	}
	if broken != 0 {
		c.Any.countBroken(draw, history, broken)
	}
	for i := range broken.All() {
		c.Broken[i].countBroken(draw, history, 1<<i)
		if found := (rank{draw.Hunt, history.Breaks[i].Step, place}); c.Failures[i] == nil || found.before(c.Failures[i].Rank) {
			c.Failures[i] = &failure{Rank: found, draw: draw, at: history.Breaks[i]}
		}
	}
	terms := terms{int64(history.Numerator), int64(history.Denominator)}
	if c.Ratio.add(terms); !draw.Hunt {
		c.TimedRatio.add(terms)
		costs, latencies := w.meter.Read()
		if history.Marks&sim.Halt != 0 { // nobody knows whether the rest would have been sealed
			costs.Generations = int64(len(latencies))
		}
		c.Costs.Add(costs)
		for _, latency := range latencies {
			c.Latencies.Count(int64(latency))
		}
		for i, spent := range history.Spent {
			c.Spent[i] += int64(spent)
		}
	}
	if w.recorder != nil {
		return w.recorder.Write(w.log, place+1)
	}
	return nil
}

// finish fills a tally in from the worker's counts, and shrinks the failure that was kept for each property.
func (w *worker) finish(ctx context.Context, t *tally) (err error) {
	defer sim.Recover(&err)
	t.counts = w.counts
	for _, fault := range w.table.Faults {
		t.Faults = append(t.Faults, fault.Name)
	}
	for i := range t.marks.All() {
		t.Marked = append(t.Marked, w.table.Properties[i].Name)
	}
	for i, f := range t.Failures {
		if f == nil {
			continue
		}
		if f.Trace, err = w.shrink(ctx, f, i); err != nil {
			return err
		}
		// Nothing is shown on the simulator's word alone.
		replayed, err := play(f.Trace)
		if err != nil {
			return err
		}
		f.Listing = replayed.listing
		f.Listing.Breaches = slices.DeleteFunc(f.Listing.Breaches, func(b reports.Breach) bool { return b.Step != len(f.Trace.Steps) })
		if !replayed.marks.Has(i) {
			return fmt.Errorf("a simulated failure does not fail when it is replayed:\n%s", f.Listing.Command)
		}
	}
	return nil
}

func (w *worker) shrink(ctx context.Context, f *failure, property int) (*scenarios.Trace, error) {
	if w.modelled.Gate != nil {
		w.startAfresh() // and let it end before the replay starts another
		defer w.system.Close()
	}
	w.meter.Start()
	path, err := w.simulator.Path(ctx, f.draw, f.at)
	if err == nil {
		path, err = timed.Shrink(w.table, path, property)
	}
	trace := scenarios.NewTrace(w.modelled, nil)
	for _, step := range path {
		trace.Steps, trace.TimesMS = append(trace.Steps, w.table.Name(step.Step)), append(trace.TimesMS, step.Time.Milliseconds())
	}
	return trace, err
}
