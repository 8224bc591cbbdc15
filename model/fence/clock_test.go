package fence_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
	"github.com/fencesim/fencesim/sim/symbolic"
)

// smallest is one generation with no fault, and then these settings.
func smallest(t testing.TB, settings string) scenarios.Scenario {
	t.Helper()
	s, err := scenarios.Default().With(strings.Fields(
		"bounds.generations=1 bounds.retries=0 bounds.answers=[yes] faults.duplicates=0 faults.strays=0 faults.restarts=0 " + settings)...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func check(t *testing.T, s scenarios.Scenario, explain bool) reports.Result {
	t.Helper()
	result, err := harness.Checker{NoExplain: !explain}.Check(t.Context(), protocol.Of(s))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Each chain is the longest run of delays, worked out from the protocol, between a seal's write and
// something that writes the record again. A TTL has to be longer than that many delays.
var chains = []struct {
	settings string
	delays   int
	why      string
}{
	{"", 1, "the open, sent just before the seal"},
	{"design.seal=after-open faults.duplicates=1", 1, "a copy of the open or the seal, which has the deadline of the original"},
	{"faults.restarts.planner=1", 2, "the reply, and the seal that the planner sends again just before it gets that"},
	{"faults.restarts.planner=1 design.compensation=outbox-keyed bounds.answers=[no]", 1, "a second seal has the same count and key, so only the open"},
	{"faults.restarts.planner=1 design.compensation=after-seal", 3, "the outside call, the reply, and the seal sent again"},
	{"design.compensation=after-seal design.seal=after-open faults.restarts.log=1", 2, "the outside call until the restart, and the seal sent again"},
}

func TestThresholdsAreThoseWorkedOutByHand(t *testing.T) {
	t.Parallel()
	for _, chain := range chains {
		delays := chain.delays
		want := &reports.Threshold{Key: "bounds.max-delay", HoldsUpTo: fmt.Sprintf("%d.999s", 30/delays-1), BreaksFrom: fmt.Sprintf("%ds", 30/delays)}
		var got *reports.Threshold
		for _, listing := range check(t, smallest(t, "design.tombstone-ttl=30s "+chain.settings), true).Listings {
			if threshold := listing.Breaches[0].Explanation.Threshold; threshold != nil {
				got = threshold
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (%s):\n%s", chain.settings, chain.why, diff)
		}
	}
}

// A label that was checked before the seal breaks the count at any delay. The rest takes a late message.
func TestOnlyWhatLatenessBreaksHasAThreshold(t *testing.T) {
	t.Parallel()
	got := map[string]string{}
	for _, listing := range check(t, smallest(t, "design.tombstone-ttl=30s design.fence=at-gate faults.restarts.planner=1"), true).Listings {
		for _, breach := range listing.Breaches {
			if threshold := breach.Explanation.Threshold; threshold != nil {
				got[breach.Property] = threshold.BreaksFrom
			}
		}
	}
	want := map[string]string{fence.SealIsTerminal: "15s", fence.AtMostOneAuth: "15s", fence.AtMostOneCompensation: "15s"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestVerdictsAreThoseOfASearchTickByTick(t *testing.T) {
	t.Parallel()
	compare := func(settings string, ttl, delay int) {
		s := smallest(t, fmt.Sprintf("design.tombstone-ttl=%ds bounds.max-delay=%ds %s", ttl, delay, settings))
		found, err := symbolic.Search(t.Context(), s.System(fence.ToCover).Model().Table(), sim.Options{})
		got := map[int]int{}
		for property, path := range found.Paths {
			got[property] = len(path)
		}
		marks, want := searchTicks(s.Config, ttl, delay)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || marks != found.Marks {
			t.Errorf("%s, a TTL of %d and a delay of %d: marks %b, want %b; error %v; steps by property:\n%s", settings, ttl, delay, found.Marks, marks, err, diff)
		}
	}
	for _, chain := range chains {
		compare(chain.settings, chain.delays, 1)
		compare(chain.settings, chain.delays+1, 1)
	}
	compare("faults.restarts.planner=1", 3, 2)
	// Here a label is late by the whole way from the planner: four messages and the answer, or also its append.
	for ttl := 5; ttl <= 8; ttl++ {
		compare("design.fence=in-memory", ttl, 1)
		compare("design.fence=at-gate bounds.retries=1", ttl-4, 1)
	}
	compare("design.compensation=before-seal faults.duplicates=1", 2, 1)
	compare("design.compensation=before-seal faults.duplicates=1", 3, 1)
}

// An instant is a state of one generation with the exact age, in ticks, of all that has a limit.
type instant struct {
	state    *sim.State
	messages map[string][]int // oldest first
	calls    []int
	// answer and tombstone are -1 while the server is idle, and while the record is not sealed.
	answer, tombstone int
}

// searchTicks reads the limits as docs/protocol.md words them, on a model that has no deadlines.
// It returns the marks, and the length of each shortest counterexample.
func searchTicks(config fence.Config, ttl, delay int) (marks sim.Marks, shortest map[int]int) {
	config.Bounds.MaxDelay = fence.NoLimit
	table := fence.System{Config: config}.Model().Table()
	shortest = map[int]int{}
	seen := map[string]bool{}
	layer := []instant{{state: table.Start(), messages: map[string][]int{"open(g1)": {0}}, answer: -1, tombstone: -1}}
	for depth := 1; len(layer) > 0; depth++ {
		var next []instant
		for _, now := range layer {
			for ; now.inTime(ttl, delay) && !seen[now.key()]; now = now.tick() {
				seen[now.key()] = true
				for _, step := range now.state.Steps() {
					if table.Name(step) == "expire(g1)" && now.tombstone < ttl {
						continue
					}
					after, event := now.do(step)
					for property := range (event.Marks &^ marks & table.Breakable()).All() {
						shortest[property] = depth
					}
					marks |= event.Marks
					next = append(next, after)
				}
			}
		}
		layer = next
	}
	return marks, shortest
}

func (i instant) key() string {
	return fmt.Sprint(i.state.Parts, i.state.Left, i.messages, i.calls, i.answer, i.tombstone)
}

func (i instant) inTime(ttl, delay int) bool {
	ages := slices.Concat(append(slices.Collect(maps.Values(i.messages)), i.calls, []int{i.answer})...)
	return slices.Max(ages) <= delay && i.tombstone <= ttl
}

func (i instant) tick() instant {
	older := func(ages ...int) (later []int) {
		for _, age := range ages {
			later = append(later, age+min(age+1, 1))
		}
		return later
	}
	next := instant{i.state, map[string][]int{}, older(i.calls...), older(i.answer)[0], older(i.tombstone)[0]}
	for name, ages := range i.messages {
		next.messages[name] = older(ages...)
	}
	return next
}

func (i instant) do(step sim.Step) (instant, sim.Event) {
	i.state = i.state.Clone()
	i.messages = maps.Clone(i.messages)
	event := i.state.Tell(step)
	if step.Kind == sim.Deliver || step.Kind == sim.Drop {
		i.messages[event.Input] = i.messages[event.Input][1:]
	}
	for _, name := range event.Sends {
		i.messages[name] = append(slices.Clip(i.messages[name]), 0)
	}
	maps.DeleteFunc(i.messages, func(_ string, ages []int) bool { return len(ages) == 0 })
	for _, change := range event.Changes {
		if change.Field == "g1.busy" {
			i.answer = map[string]int{"yes": 0, "no": -1}[change.After]
		}
	}
	for _, fact := range event.Facts {
		switch fact := fact.(type) {
		case linear.Event:
			if fact.Output == nil {
				i.calls = append(slices.Clip(i.calls), 0)
			} else {
				i.calls = slices.Delete(slices.Clone(i.calls), fact.Place, fact.Place+1)
			}
		case fence.Touch:
			writes := fact.Call.Kind == fence.Seal && !fact.Reply.CalledOut
			if fact.After.Status != fence.StatusSealed {
				i.tombstone = -1
			} else if writes || fact.Before.Status != fence.StatusSealed {
				i.tombstone = 0
			}
		}
	}
	return i, event
}

func TestWithNoLimitOnDelayEveryTTLIsViolated(t *testing.T) {
	for _, ttl := range []string{"1ms", "30s", "3660d"} {
		if got := check(t, smallest(t, "design.tombstone-ttl="+ttl), false).Named(reports.Violated); !slices.Contains(got, fence.SealIsTerminal) {
			t.Errorf("a TTL of %s breaks %q", ttl, got)
		}
	}
}

// With no fence, whether a second yes can outlast the record rests on every message of two generations.
func TestAViolatedCheckGivesUpOnALongChainOfDelays(t *testing.T) {
	needs.CI(t)
	t.Parallel()
	s, err := scenarios.Default().With("design.fence=none", "design.tombstone-ttl=10m", "bounds.max-delay=10s")
	if err != nil {
		t.Fatal(err)
	}
	result := check(t, s, false)
	if result.Verdict != reports.Violated || !slices.Contains(result.Named(reports.Inconclusive), fence.AtMostOneAuth) {
		t.Errorf("it is %s, and leaves %q open", result.Verdict, result.Named(reports.Inconclusive))
	}
}

func TestADelayAloneChangesNoCount(t *testing.T) {
	const settings = "faults.duplicates=1 bounds.retries=1"
	want := check(t, smallest(t, settings), false)
	got := check(t, smallest(t, settings+" bounds.max-delay=1s"), false)
	if got.States != want.States || got.Histories != want.Histories || got.Histories == "" {
		t.Errorf("%s states and %s histories, want %s and %s", got.States, got.Histories, want.States, want.Histories)
	}
}

func TestAVanishedRecordIsJudgedAsSealed(t *testing.T) {
	const yes = "deliver open(g1); deliver opened(g1); deliver classify(g1); deliver infer(g1); decide(g1, yes); deliver answer(g1, yes); "
	const counted = yes + "duplicate label(g1, yes); append(g1, yes); seal-timer(g1); duplicate seal(g1); expire(g1)"
	const empty = "seal-timer(g1); duplicate seal(g1); expire(g1)"
	for _, c := range []struct {
		settings, steps string
		want            []string
	}{
		{"", counted, nil},
		{"", counted + "; deliver label(g1, yes)", nil},
		{"", empty + "; deliver open(g1)", []string{fence.SealIsTerminal}},
		{"", empty + "; deliver seal(g1)", []string{fence.AtMostOneCompensation}},
		{"design.compensation=outbox-keyed", empty + "; relay(g1); clear(g1); deliver seal(g1); relay(g1)", nil},
		{"design.early-seal=ignore", counted + "; deliver seal(g1)", []string{fence.SealedAuthCountUnchanged, fence.Linearizable}},
		{"design.fence=none", counted + "; deliver label(g1, yes); append(g1, yes)", []string{fence.SealedAuthCountUnchanged, fence.AtMostOneAuth, fence.Linearizable}},
		{"design.writes=buffered faults.restarts.log=1", "seal-timer(g1); deliver seal(g1); flush; expire(g1); restart log", nil},
	} {
		s := smallest(t, "design.tombstone-ttl=1m faults.duplicates=2 "+c.settings)
		result, err := harness.Replay(t.Context(), harness.Trace{Scenario: protocol.Of(s), Steps: strings.Split(c.steps, "; ")})
		if got := result.Named(reports.Violated); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s; %s: breaks %q, want %q; error %v", c.settings, c.steps, got, c.want, err)
		}
	}
}

func TestTheTTLRunsFromTheLastSeal(t *testing.T) {
	table := smallest(t, "design.tombstone-ttl=15s bounds.max-delay=10s faults.duplicates=1").System(fence.ToPlay).Model().Table()
	const sealedTwice = "seal-timer(g1); deliver open(g1); deliver opened(g1); duplicate seal(g1); deliver sealed(g1, 0); deliver seal(g1); "
	// The second reply is due 10s after the second seal, and so before the record can expire.
	for rest, possible := range map[string]bool{"expire(g1)": false, "deliver sealed(g1, 0); expire(g1)": true} {
		if _, err := table.Start().Play(strings.Split(sealedTwice+rest, "; ")); (err == nil) != possible {
			t.Errorf("%s: the error is %v", rest, err)
		}
	}
}

func TestSpansAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]fence.TTL{
		"30s": "30s", "30 S": "30s", "90s": "1m30s", "1.5h": "1h30m", "168h": "7d", "36h": "1d12h", "Never": "never",
		"30": "", "0s": "", "-1s": "", "1us": "", "3661d": "", "1.5d": "1d12h", "soon": "",
	} {
		s, err := scenarios.Default().With("design.tombstone-ttl=" + typed)
		if (err != nil) != (want == "") || err == nil && s.Design.TombstoneTTL != want {
			t.Errorf("%q gives %q and the error %v, want %q", typed, s.Design.TombstoneTTL, err, want)
		}
	}
}

// With a TTL and a delay, the default scenario should cost at most ten times what it does without,
// whatever their ratio. Where it is violated, the figure includes the further checks of the explanation.
func BenchmarkTombstones(b *testing.B) {
	for _, ttl := range []string{"never", "5s", "20s", "30s", "1m", "24h"} {
		b.Run(ttl, func(b *testing.B) {
			s, err := scenarios.Default().With("design.tombstone-ttl=" + ttl)
			if ttl != "never" {
				s.Bounds.MaxDelay = "10s"
			}
			for err == nil && b.Loop() {
				var result reports.Result
				result, err = harness.Checker{}.Check(b.Context(), protocol.Of(s))
				if result.Verdict == reports.Inconclusive {
					b.Fatalf("%s; error %v", result.Reason, err)
				}
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
