package harness

import (
	"context"
	"io"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// maxLearned is the size at which a worker starts its table afresh, so memory does not grow with the runs.
const maxLearned = 100_000

// A worker draws histories of one scenario, and counts what they show.
type worker struct {
	// modelled is the scenario that the table is of. A history may have several copies of it.
	modelled  Scenario
	plan      timed.Plan
	system    System
	breakable sim.Marks
	simulator *timed.Simulator

	// meter and recorder may be nil.
	meter    Meter
	recorder Recorder
	log      io.Writer
	counts   counts
}

func newWorker(scenario Scenario, clock Clock, log io.Writer) *worker {
	w := &worker{modelled: scenario, plan: clock.Plan, log: log}
	if clock.Copy != nil {
		w.modelled = *clock.Copy
	}
	if calls := scenario.Calls; calls != nil {
		w.plan.Spec = calls.Spec
		w.plan.Linearizable = calls.Property
	}
	if clock.Meter != nil {
		w.meter = clock.Meter()
		w.plan.Watch = append(slices.Clip(w.plan.Watch), w.meter.Watch)
	}
	if log != nil {
		w.recorder = clock.Recorder()
		w.plan.Watch = append(slices.Clip(w.plan.Watch), w.recorder.Watch)
	}
	w.start()
	w.breakable = w.system.Table.Breakable()
	w.counts = newCounts(w.system.Table)
	return w
}

func (w *worker) start() {
	w.system = w.modelled.Build(Simulating)
	simulator, err := timed.New(w.system.Table, w.plan)
	if err != nil {
		sim.Abort(err)
	}
	w.simulator = simulator
}

func (w *worker) startAfresh() {
	w.system.Close()
	w.start()
}

func (w *worker) startMeter() {
	if w.meter != nil {
		w.meter.Start()
	}
}

// run draws the history with this place in the whole job.
func (w *worker) run(ctx context.Context, place int64, draw timed.Draw) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if w.simulator.Learned() > maxLearned {
		w.system.Table.Recheck(ctx)
		w.startAfresh()
	}
	w.startMeter()
	history, err := w.simulator.Draw(ctx, draw, nil)
	if err != nil {
		return err
	}
	w.counts.miss(w.system.Gaps())
	w.counts.count(place, draw, history, w.breakable)
	if w.plan.MaxSteps > 0 && history.Steps >= w.plan.MaxSteps {
		w.counts.Unfinished++
	}
	if w.meter != nil && !draw.Hunt {
		w.counts.measure(w.meter, history)
	}
	if w.recorder != nil {
		return w.recorder.Write(w.log, place+1)
	}
	return nil
}

// finish fills a tally in from the worker's counts, and shrinks the failure that was kept for each property.
func (w *worker) finish(ctx context.Context, t *tally) (err error) {
	defer sim.Recover(&err)
	ctx, cancel := withGrace(ctx)
	defer cancel()
	table := w.system.Table
	t.counts = w.counts
	t.Properties = table.Properties
	for _, fault := range table.Faults {
		t.Faults = append(t.Faults, fault.Name)
	}
	for i := range t.marks.All() {
		t.Marked = append(t.Marked, table.Properties[i].Name)
	}
	for i, f := range t.Failures {
		if f == nil {
			continue
		}
		f.Listing, err = w.listing(ctx, f)
		if isLimit(ctx, err) {
			t.Failures[i] = nil
			t.miss([]verdict.Gap{errNoGrace})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// listing draws a failure again, cuts it down, and confirms it.
func (w *worker) listing(ctx context.Context, f *failure) (reports.Listing, error) {
	if w.modelled.Setup.SuppliedGate {
		w.startAfresh()
	}
	w.startMeter()
	path, err := w.simulator.Path(ctx, f.draw, f.at)
	var trace Trace
	if err == nil {
		trace, err = shrink(w.modelled, w.system.Table, path, f.property)
	}
	w.system.Close() // before the replay starts another
	if err != nil {
		return reports.Listing{}, err
	}
	replayed, err := confirm(ctx, trace, w.system.Table.Properties[f.property].Name)
	return replayed.listing, err
}
