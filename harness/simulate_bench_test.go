package harness

import (
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
	"github.com/fencesim/fencesim/sim/timed"
)

// Each of these benchmarks measures one ratio, and fails if it misses its target.

// fastest runs the jobs in turn for as long as the benchmark lasts, and gives each one's best time in
// nanoseconds, which is the least disturbed by other work on the machine.
func fastest(b *testing.B, jobs ...func()) []float64 {
	best := slices.Repeat([]float64{math.Inf(1)}, len(jobs))
	for b.Loop() {
		for i, job := range jobs {
			began := time.Now()
			job()
			best[i] = min(best[i], float64(time.Since(began)))
		}
	}
	b.ReportMetric(0, "ns/op")
	return best
}

func BenchmarkSimulateAgainstPorcupine(b *testing.B) {
	const runs = 20_000
	scenario := scenarioWith(b, "sound")
	var calls *linear.History
	plan := scenario.Clock().Plan
	plan.Watch = []timed.Watch{func(_ *sim.Part, outcome *sim.Outcome) timed.Watcher {
		return func(int, timed.Time) { calls.Record(outcome.Facts) }
	}}
	simulator, _ := timed.New(scenario.Build(Replaying).Table, plan)
	var partitions [][]porcupine.Operation
	for n := range int64(runs) {
		calls = &linear.History{}
		if _, err := simulator.Draw(b.Context(), Simulator{}.draw(n), nil); err != nil {
			b.Fatal(err)
		}
		for _, partition := range calls.Partitions {
			// The bare model knows no unanswered call. Leaving those few out only favours porcupine.
			if !slices.ContainsFunc(partition.Calls, func(call porcupine.Operation) bool { return call.Output == linear.Unknown{} }) {
				partitions = append(partitions, partition.Calls)
			}
		}
	}

	best := fastest(b, func() { simulated(b, Simulator{Runs: runs, Workers: 1}, scenario) }, func() {
		for _, partition := range partitions {
			if !porcupine.CheckOperations(fence.Contract{}.Specification().Model, partition) {
				b.Fatal("the sound design is not linearizable")
			}
		}
	})
	b.ReportMetric(best[0]/runs, "ns/history")
	b.ReportMetric(best[1]/runs, "ns/porcupine")
	if b.ReportMetric(best[0]/best[1], "times"); best[0]/best[1] > 2 {
		b.Errorf("a history costs %.2f times a bare check, and the target is at most 2", best[0]/best[1])
	}
}

func BenchmarkSimulateOnTwoWorkers(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("it needs two cores")
	}
	const runs = 400_000
	on := func(workers int) func() {
		return func() { simulated(b, Simulator{Runs: runs, Workers: workers}, scenarioWith(b, "sound")) }
	}
	best := fastest(b, on(1), on(2))
	b.ReportMetric(runs/best[1]*1e9, "histories/s")
	if b.ReportMetric(best[0]/best[1], "times"); best[0]/best[1] < 1.8 {
		b.Errorf("two workers give %.2f times one, and the target is at least 1.8", best[0]/best[1])
	}
}

func BenchmarkSimulateTenTimesTheAttempts(b *testing.B) {
	for _, size := range []struct {
		few, many string
		runs      int64
	}{{"10", "100", 400}, {"100", "1000", 100}, {"1000", "10000", 20}, {"10000", "100000", 4}} {
		b.Run(size.few+"-to-"+size.many, func(b *testing.B) {
			of := func(attempts string) func() {
				scenario := scenarioWith(b, "sound", "bounds.attempts="+attempts)
				return func() { simulated(b, Simulator{Runs: size.runs, Workers: 1}, scenario) }
			}
			best := fastest(b, of(size.few), of(size.many))
			b.ReportMetric(best[1]/float64(size.runs)/1e6, "ms/history")
			if b.ReportMetric(best[1]/best[0], "times"); best[1]/best[0] > 12 {
				b.Errorf("ten times the attempts cost %.2f times the time, and the target is at most 12", best[1]/best[0])
			}
		})
	}
}

func BenchmarkSimulateMemory(b *testing.B) {
	// held is the most live memory that was seen during a simulation.
	held := func(runs int64) (most float64) {
		var batches int64
		simulated(b, Simulator{Runs: runs, Workers: 1, Progress: func(string) {
			if batches++; batches%(runs/batchRuns/10) == 0 {
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				most = max(most, float64(memory.HeapAlloc)/1e6)
			}
		}}, scenarioWith(b, "sound"))
		return most
	}
	var few, many float64
	for b.Loop() {
		few, many = held(500_000), held(5_000_000)
	}
	b.ReportMetric(few, "MB-at-500k")
	if b.ReportMetric(many, "MB-at-5M"); many > few+1 {
		b.Errorf("ten times the runs take %.1f MB in place of %.1f MB", many, few)
	}
}
