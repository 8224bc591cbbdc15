package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// Draws are the values of Simulator.Draw.
var Draws = []string{"both", "timed", "hunt"}

// The limits of a simulation.
const (
	MaxRuns    = 1_000_000_000_000
	MaxWorkers = 1024
)

// These numbers of runs are for the default bounds. Larger histories get fewer.
const (
	defaultRuns, defaultGateRuns, fewestDefaultRuns = 100_000, 4000, 20
	// batchRuns is how much work a worker takes at a time.
	batchRuns = 256
)

// A Simulator draws random histories on a virtual clock. The zero value draws both ways, on every core.
type Simulator struct {
	// Runs is the number of histories. The default is 100,000, and fewer for large bounds or a supplied gate.
	Runs int64
	Seed uint64
	// Draw is one of Draws. Under the first, every second history is hunted.
	Draw string
	// Workers never changes the result.
	Workers int
	// Histories, if set, gets every history as a recorded log.
	Histories io.Writer
	Shard     Shard
	MaxMemory int64
	Progress  func(string)
}

// SimulateAll simulates scenarios in turn. Once the context has ended, the rest are inconclusive.
func (s Simulator) SimulateAll(ctx context.Context, all []scenarios.Scenario) (reports.Report, error) {
	tallies, err := s.tallyAll(ctx, all)
	if err != nil {
		return reports.Report{}, err
	}
	work := work{Tallies: tallies}
	return s.Shard.label(work.report(), s.job("simulate", all), &work)
}

// Simulate judges random histories of one scenario. A limit or an interrupt is no error: the result says so.
func (s Simulator) Simulate(ctx context.Context, scenario scenarios.Scenario) (reports.Result, error) {
	report, err := s.SimulateAll(ctx, []scenarios.Scenario{scenario})
	if err != nil {
		return reports.Result{}, err
	}
	return report.Results[0], nil
}

func (s Simulator) job(command string, all []scenarios.Scenario) job {
	job := newJob(command, all)
	job["--seed"], job["--draw"], job["--runs"] = fmt.Sprint(s.Seed), cmp.Or(s.Draw, Draws[0]), "the default"
	if s.Runs != 0 {
		job["--runs"] = fmt.Sprint(s.Runs)
	}
	return job
}

func (s Simulator) tallyAll(ctx context.Context, all []scenarios.Scenario) ([]*tally, error) {
	for _, scenario := range all {
		if err := scenario.Timing.Fits(scenario.Bounds); err != nil {
			return nil, fmt.Errorf("%s: %w", scenario.Source, err)
		}
	}
	tallies := make([]*tally, len(all))
	for i, scenario := range all {
		var err error
		if tallies[i], err = s.tally(ctx, scenario); err != nil {
			return nil, fmt.Errorf("%s: %w", scenario.Source, err)
		}
	}
	return tallies, nil
}

func (s Simulator) tally(ctx context.Context, scenario scenarios.Scenario) (*tally, error) {
	size := int64(scenario.Bounds.Attempts * max(scenario.Bounds.Generations/2, 1))
	runs, threads := int64(defaultRuns), cmp.Or(s.Workers, runtime.GOMAXPROCS(0))
	if scenario.Gate != nil { // two of its processes might share a database
		runs, threads = defaultGateRuns, cmp.Or(s.Workers, 1)
	}
	if s.Histories != nil { // a log has one order
		threads = 1
	}
	from, to := s.Shard.span(cmp.Or(s.Runs, max(runs/size, fewestDefaultRuns)))
	batch := max(batchRuns/size, 1)
	workers := make([]*worker, max(1, min(int64(threads), (to-from+batch-1)/batch)))

	var taken atomic.Int64
	group, running := errgroup.WithContext(ctx)
	for i := range workers {
		group.Go(func() (err error) {
			defer sim.Recover(&err)
			w := newWorker(scenario, s.Histories)
			workers[i] = w
			defer func() { w.system.Close() }()
			for first := from + taken.Add(batch) - batch; first < to; first = from + taken.Add(batch) - batch {
				if s.Progress != nil && i == 0 {
					s.Progress(fmt.Sprintf("%s: %s of %s histories", scenario.Name, humanize.Comma(first-from), humanize.Comma(to-from)))
				}
				sim.Options{MaxMemory: s.MaxMemory}.Reserve(running, 0)
				for n := first; n < min(first+batch, to); n++ {
					if err := w.run(running, n, s.draw(n)); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	stopped := group.Wait()
	if stopped != nil && !isLimit(ctx, stopped) {
		return nil, stopped
	}

	w := workers[0]
	for _, other := range workers[1:] {
		w.counts.add(&other.counts)
	}
	t := &tally{Heading: newResult(scenario), SuppliedGate: scenario.Gate != nil, Seed: fmt.Sprint(s.Seed), Timing: scenario.Timing}
	if stopped != nil {
		t.CutShort = fmt.Sprintf("the simulation was cut short%s: %v", s.Shard.place(), stopped)
	}
	// What was found before a limit is still worth showing.
	return t, w.finish(context.WithoutCancel(ctx), t)
}

// draw numbers the timed and the hunted histories apart, so that hunting leaves the estimates alone.
func (s Simulator) draw(n int64) timed.Draw {
	if s.Draw == "timed" || s.Draw == "hunt" {
		return timed.Draw{Seed: s.Seed, Number: uint64(n), Hunt: s.Draw == "hunt"}
	}
	return timed.Draw{Seed: s.Seed, Number: uint64(n / 2), Hunt: n%2 == 1}
}
