package timing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/internal/fence/timing"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim/timed"
)

// clockwork has fixed delays and no faults, so each history can be worked out on paper.
const clockwork = `
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 0, strays: 0, restarts: 0}
timing: {seal: 100ms, retry: 20ms, answer: 10ms, append: 2ms, flush: 30ms, network: 1ms, redelivery: 7ms, downtime: 50ms, rates: {duplicates: 1, drops: 1, strays: 1}}
`

func TestHistoriesKeepToTheClock(t *testing.T) {
	for _, test := range []struct {
		name, set string
		// steps are all those that have one of the words in them.
		words, steps string
		costs        reports.Costs
		latencies    []timed.Time
	}{{
		name: "each link has its delay", words: "(",
		set:   "timing.links={planner-to-log: 1ms, log-to-planner: 2ms, planner-to-lane: 4ms, lane-to-server: 8ms, server-to-lane: 16ms, lane-to-log: 32ms}",
		steps: "1 deliver open(g1); 3 deliver opened(g1); 7 deliver classify(g1); 15 deliver infer(g1); 25 decide(g1, yes); 41 deliver answer(g1, yes); 73 deliver label(g1, yes); 75 append(g1, yes); 100 seal-timer(g1); 101 deliver seal(g1); 103 deliver sealed(g1, 1)",
		costs: reports.Costs{Generations: 1, LogWrites: 3, ModelCalls: 1}, latencies: []timed.Time{103_000},
	}, {
		name: "a late yes is lost", set: "timing.answer=200ms", words: "label", steps: "206 deliver label(g1, yes)",
		costs: reports.Costs{Generations: 1, StaleDrops: 1, LateYesesLost: 1, LogWrites: 2, ModelCalls: 1}, latencies: []timed.Time{102_000},
	}, {
		name: "advice saves all but the last", set: "timing.answer=200ms; design.advice=late-yes; bounds.generations=2",
		words: "timer", steps: "100 seal-timer(g1); 307 seal-timer(g2)",
		costs: reports.Costs{Generations: 2, StaleDrops: 2, LateYesesLost: 1, LogWrites: 4, ModelCalls: 2}, latencies: []timed.Time{102_000, 102_000},
	}, {
		name: "each retry waits anew, and the seal does not", set: "bounds.retries=2; design.seal=after-open",
		words: "timer", steps: "22 retry-timer(g1); 42 retry-timer(g1); 102 seal-timer(g1)",
		costs: reports.Costs{Generations: 1, LogWrites: 3, ModelCalls: 3}, latencies: []timed.Time{104_000},
	}, {
		name: "an append keeps its time when it moves up", set: "bounds.retries=1; timing.append=50ms",
		words: "append", steps: "66 append(g1, yes); 86 append(g1, yes)",
		costs: reports.Costs{Generations: 1, LogWrites: 3, ModelCalls: 2}, latencies: []timed.Time{102_000},
	}, {
		name: "a node that is down keeps its messages waiting", set: "faults.restarts.log=1; timing.uptime.log=5ms",
		words: "restart label", steps: "55 restart log; 55 deliver label(g1, yes)",
		costs: reports.Costs{Generations: 1, LogWrites: 3, ModelCalls: 1}, latencies: []timed.Time{102_000},
	}, {
		name: "a lost answer stalls a planner that waits", set: "design.seal=after-label; faults.restarts.server=1; timing.uptime=5ms",
		words: "restart decide", steps: "55 restart server", costs: reports.Costs{Generations: 1, LogWrites: 1, ModelCalls: 1},
	}, {
		name: "faults strike while their budgets last", set: "faults.duplicates=1; faults.drops=1; faults.strays=1",
		words: "open( drop stray", steps: "1 stray(g1); 1 duplicate open(g1); 3 drop classify(g1); 8 deliver open(g1)",
		costs: reports.Costs{Generations: 1, StaleDrops: 1, LogWrites: 2}, latencies: []timed.Time{102_000},
	}, {
		name: "one flush serves all attempts", set: "design.writes=buffered; bounds.attempts=2", words: "flush", steps: "31 flush; 131 flush",
		costs: reports.Costs{Generations: 2, LogWrites: 6, ModelCalls: 2}, latencies: []timed.Time{102_000, 102_000},
	}} {
		t.Run(test.name, func(t *testing.T) {
			scenario := struct {
				fence.Config
				Timing timing.Timing `json:"timing"`
			}{fence.Default(), timing.Default()}
			err := input.Decode("clockwork", []byte(clockwork), &scenario)
			for assignment := range strings.SplitSeq(test.set, "; ") {
				if err == nil {
					err = input.Set(assignment, &scenario)
				}
			}
			if err != nil {
				t.Fatal(err)
			}
			plan, meter := scenario.Timing.Plan(scenario.Design, scenario.Bounds.Attempts), timing.NewMeter(scenario.Bounds)
			plan.Watch, scenario.Bounds.Attempts = []timed.Watch{meter.Watch}, 1
			table := fence.System{Config: scenario.Config}.Model().Table()
			simulator, _ := timed.New(table, plan)

			var steps []string
			meter.Start()
			_, err = simulator.Draw(t.Context(), timed.Draw{}, func(step timed.Step) {
				name := table.Name(step.Step)
				if slices.ContainsFunc(strings.Fields(test.words), func(word string) bool { return strings.Contains(name, word) }) {
					steps = append(steps, fmt.Sprint(step.Time.Milliseconds(), " ", name))
				}
			})
			costs, latencies := meter.Read()
			if diff := cmp.Diff([]any{nil, test.steps, test.costs, test.latencies}, []any{err, strings.Join(steps, "; "), costs, latencies}); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}
