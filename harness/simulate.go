package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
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

const (
	// fewestDefaultRuns is the least that the default number of runs falls to, however large a history is.
	fewestDefaultRuns = 20
	// batchRuns is how many histories of size 1 a worker takes at a time.
	batchRuns = 256
)

// A Simulator draws random histories on a virtual clock. The zero value draws both ways, on every core.
type Simulator struct {
	// Runs is the number of histories. The default is the scenario's own.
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
func (s Simulator) SimulateAll(ctx context.Context, all []Scenario) (reports.Report, error) {
	tallies, err := s.tallyAll(ctx, all)
	if err != nil {
		return reports.Report{}, err
	}
	work := work{Tallies: tallies}
	return s.Shard.label(work.report(), s.job("simulate", all), &work)
}

// Simulate judges random histories of one scenario. A limit or an interrupt is no error: the result says so.
func (s Simulator) Simulate(ctx context.Context, scenario Scenario) (reports.Result, error) {
	report, err := s.SimulateAll(ctx, []Scenario{scenario})
	if err != nil {
		return reports.Result{}, err
	}
	return report.Results[0], nil
}

func (s Simulator) job(command string, all []Scenario) job {
	job := newJob(command, all)
	job["--seed"] = fmt.Sprint(s.Seed)
	job["--draw"] = cmp.Or(s.Draw, Draws[0])
	job["--runs"] = "the default"
	if s.Runs != 0 {
		job["--runs"] = fmt.Sprint(s.Runs)
	}
	return job
}

func (s Simulator) tallyAll(ctx context.Context, all []Scenario) ([]*tally, error) {
	for _, scenario := range all {
		if err := scenario.fits(Simulating); err != nil {
			return nil, err
		}
	}
	tallies := make([]*tally, len(all))
	for i, scenario := range all {
		tally, err := s.tally(ctx, scenario)
		if err != nil {
			return nil, scenario.fault(err)
		}
		tallies[i] = tally
	}
	return tallies, nil
}

// tally draws this shard's histories of one scenario.
func (s Simulator) tally(ctx context.Context, scenario Scenario) (*tally, error) {
	clock := scenario.Clock()
	threads := cmp.Or(s.Workers, clock.Workers, runtime.GOMAXPROCS(0))
	if s.Histories != nil && clock.Recorder == nil {
		return nil, errors.New("--histories: this protocol has no log format")
	} else if s.Histories != nil { // a log has one order
		threads = 1
	}
	if ctx.Err() != nil { // one worker is enough to say that nothing was drawn
		threads = 1
	}
	runs := &dealer{batch: max(batchRuns/clock.Size, 1)}
	runs.from, runs.to = s.Shard.span(cmp.Or(s.Runs, max(clock.Runs/clock.Size, fewestDefaultRuns)))
	workers := make([]*worker, max(1, min(int64(threads), (runs.to-runs.from+runs.batch-1)/runs.batch)))

	group, running := errgroup.WithContext(ctx)
	for i := range workers {
		group.Go(func() (err error) {
			defer sim.Recover(&err)
			workers[i] = newWorker(scenario, clock, s.Histories)
			return s.work(running, workers[i], runs, i == 0)
		})
	}
	stopped := group.Wait()
	if stopped != nil && (!isLimit(ctx, stopped) || slices.Contains(workers, nil)) {
		return nil, stopped
	}

	w := workers[0]
	for _, other := range workers[1:] {
		w.counts.add(&other.counts)
	}
	t := &tally{scenario: scenario, Heading: scenario.heading(), Seed: fmt.Sprint(s.Seed), Timing: clock.Timing}
	if stopped != nil {
		t.CutShort = verdict.Gap(fmt.Sprintf("the simulation was cut short%s: %v", s.Shard.place(), stopped))
	}
	return t, w.finish(ctx, t)
}

// A dealer hands the histories from one place up to another out to workers, a batch at a time.
type dealer struct {
	from, to, batch int64
	taken           atomic.Int64
}

// next returns an empty range once all are dealt.
func (d *dealer) next() (first, end int64) {
	first = d.from + d.taken.Add(d.batch) - d.batch
	return first, min(first+d.batch, d.to)
}

func (s Simulator) work(ctx context.Context, w *worker, runs *dealer, speaks bool) error {
	defer func() { w.system.Close() }()
	for first, end := runs.next(); first < end; first, end = runs.next() {
		if s.Progress != nil && speaks {
			s.Progress(fmt.Sprintf("%s: %s of %s histories", w.modelled.Name, humanize.Comma(first-runs.from), humanize.Comma(runs.to-runs.from)))
		}
		sim.Options{MaxMemory: s.MaxMemory}.Reserve(ctx, 0)
		for n := first; n < end; n++ {
			if err := w.run(ctx, n, s.draw(n)); err != nil {
				return err
			}
		}
	}
	w.system.Table.Recheck(ctx)
	return nil
}

// draw numbers the timed and the hunted histories apart, so that hunting leaves the estimates alone.
func (s Simulator) draw(n int64) timed.Draw {
	if s.Draw == "timed" || s.Draw == "hunt" {
		return timed.Draw{Seed: s.Seed, Number: uint64(n), Hunt: s.Draw == "hunt"}
	}
	return timed.Draw{Seed: s.Seed, Number: uint64(n / 2), Hunt: n%2 == 1}
}
