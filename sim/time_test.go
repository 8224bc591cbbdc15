package sim_test

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/simtest"
	"github.com/fencesim/fencesim/sim/timed"
)

var mostDials = flag.Int("dials", 300, "the most states of a model that is searched tick by tick")

// wander takes random steps, and holds the steps on offer to those that some timing allows.
func wander(t *rapid.T, c clockwork, table *sim.Table, most int) (state *sim.State, dials []dial, names []string) {
	state, dials = table.Start(), []dial{c.dial()}
	for range most {
		var want []string
		for _, d := range waiting(dials, map[string]bool{}) {
			want = append(want, d.table.Names(d.steps())...)
		}
		steps := state.Steps()
		got := slices.Sorted(slices.Values(table.Names(steps)))
		if diff := cmp.Diff(slices.Compact(slices.Sorted(slices.Values(want))), got); diff != "" {
			t.Fatalf("after %q, -ticks +state:\n%s", names, diff)
		}
		if len(steps) == 0 {
			break
		}
		// Most steps end a wait, so those that wait would be rare if they had only their fair share.
		if waits := slices.DeleteFunc(slices.Clone(steps), func(s sim.Step) bool { return !s.Input.Waits() }); len(waits) > 0 && rapid.Bool().Draw(t, "waits") {
			steps = waits
		}
		step := steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")]
		state.Do(step, nil)
		names = append(names, table.Name(step))
		dials = play(dials, table.Name(step))
	}
	return state, dials, names
}

// playAt holds steps to their times.
func playAt(t *rapid.T, c clockwork, names []string, times []time.Duration) {
	d := c.dial()
	var now time.Duration
	for i, name := range names {
		later, possible := d.wait(times[i] - now)
		steps := later.steps()
		at := d.table.Find(steps, name)
		if times[i] < now || !possible || at < 0 {
			t.Fatalf("step %d of %q cannot happen at the times %v", i+1, names, times)
		}
		after, _ := later.do(steps[at])
		d = after[0]
		now = times[i]
	}
}

func TestStatesAllowWhatTicksAllow(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		c := drawClockwork(t)
		table := c.table(1)
		for range 2 {
			state, _, names := wander(t, c, table, 14)
			times := state.Times()
			if times == nil {
				times = make([]time.Duration, len(names))
			}
			playAt(t, c, names, times)
		}
	})
}

func TestEnginesFindWhatTicksFind(t *testing.T) {
	t.Parallel()
	var searched, barred int
	rapid.Check(t, func(t *rapid.T) {
		c := drawClockwork(t)
		table := c.table(rapid.SampledFrom([]time.Duration{1, 86_400}).Draw(t, "scale"))
		start, dials, _ := wander(t, c, table, rapid.IntRange(0, 2).Draw(t, "prefix"))
		want, complete := searchTicks(dials, *mostDials)
		if !complete {
			t.Skip("too large to search tick by tick")
		}
		for name, search := range engines {
			result, err := search(t.Context(), table, sim.Options{From: start})
			if (err != nil) != (want.Unjudged != 0 && want.Marks&table.Breakable() == 0) {
				t.Fatalf("%s: with %+v, the error is %v", name, want, err)
			}
			if diff := cmp.Diff(want, answerOf(t, table, start, result)); diff != "" {
				t.Fatalf("-ticks +%s:\n%s", name, diff)
			}
			property := rapid.IntRange(0, len(table.Properties)-1).Draw(t, "until")
			until, _ := search(t.Context(), table, sim.Options{From: start, Until: 1 << property, NoPaths: true})
			if until.Marks.Has(property) != want.Marks.Has(property) || until.Marks&^want.Marks != 0 {
				t.Fatalf("%s, until property %d: marks %b, want as in %b", name, property, until.Marks, want.Marks)
			}
			simtest.CheckHurried(t, search, table, start, sim.Marks(rapid.IntRange(1, 1<<len(table.Properties)-1).Draw(t, "wanted")), want.Marks)
		}
		searched++
		if timeless, _ := engines["explicit"](t.Context(), dials[0].table, sim.Options{From: dials[0].state}); timeless.Marks != want.Marks {
			barred++
		}
	})
	if barred*10 < searched {
		t.Errorf("time changed a verdict in only %d of %d models", barred, searched)
	}
}

func answerOf(t *rapid.T, table *sim.Table, start *sim.State, result sim.Result) timedAnswer {
	a := timedAnswer{Marks: result.Marks, Unjudged: result.Unjudged, Shortest: map[int][2]int{}, Cheapest: map[int]int{}}
	for property, path := range result.Paths {
		state := start.Clone()
		marks := state.Judge(nil)
		events, err := state.Play(table.Names(path))
		if len(events) > 0 {
			marks = events[len(events)-1].Marks
		}
		if err != nil || !marks.Has(property) {
			t.Fatalf("%q does not break property %d: %v", table.Names(path), property, err)
		}
		a.Shortest[property] = [2]int{len(path), total(table.Spent(state.Left))}
		a.Cheapest[property] = total(result.Cheapest[property])
	}
	return a
}

func TestSimulatedTimesKeepTheLimits(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		c := drawClockwork(t)
		table := c.table(1)
		const delay = "0 to 4s"
		simulator, err := timed.New(table, timed.Plan{
			Copies: 1, MaxSteps: 40, Duplicates: 0.3, Drops: 0.2, Redelivery: delay, Downtime: delay,
			Rule: func(*sim.Input) timed.Rule { return timed.Rule{Delay: delay, Chance: 0.5} },
		})
		for n := uint64(0); n < 6 && err == nil; n++ {
			var names []string
			var times []time.Duration
			_, err = simulator.Draw(t.Context(), timed.Draw{Seed: 1, Number: n, Hunt: n%2 == 1}, func(step timed.Step) {
				names = append(names, table.Name(step.Step))
				times = append(times, time.Duration(step.Time)*time.Microsecond)
			})
			playAt(t, c, names, times)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

// lease is a holder that writes once, and a store that forgets the lease after a time.
func lease(change func(*sim.Model[string], *sim.Node[bool, string])) *sim.Table {
	holder, store := sim.Address{Node: "holder"}, sim.Address{Node: "store"}
	model := &sim.Model[string]{
		Properties: []sim.Property{{Name: "in-time"}},
		Route:      func(string) (sim.Address, sim.Address) { return holder, store },
		Time:       &sim.Time[string]{MaxDelay: 10 * time.Second},
	}
	node := sim.Node[bool, string]{At: store, Steps: offering(sim.OwnStep[string]{After: 30 * time.Second})}
	node.Handle = func(lapsed bool, in string, out *sim.Effects[string]) bool {
		if lapsed {
			out.Break("in-time", "", "")
		}
		return lapsed || in == "lapse"
	}
	change(model, &node)
	sim.AddNode(model, sim.Node[bool, string]{At: holder, Sends: []string{"write"}})
	sim.AddNode(model, node)
	return model.Table()
}

func offering(step sim.OwnStep[string]) func(bool) []sim.OwnStep[string] {
	step.Input = "lapse"
	return func(lapsed bool) []sim.OwnStep[string] {
		if lapsed {
			return nil
		}
		return []sim.OwnStep[string]{step}
	}
}

func TestALimitIncludesItsEnd(t *testing.T) {
	for delay, breaks := range map[time.Duration]bool{30*time.Second - 1: false, 30 * time.Second: true, 0: true} {
		for name, search := range engines {
			table := lease(func(m *sim.Model[string], _ *sim.Node[bool, string]) { m.Time.MaxDelay = delay })
			result, err := search(t.Context(), table, sim.Options{})
			if err != nil || result.Marks.Has(0) != breaks {
				t.Errorf("%s, with a delay of %v: marks %b, error %v", name, delay, result.Marks, err)
			}
		}
	}
}

// A duplicate keeps its message in flight, and so holds time back. A drop lets it pass.
func TestTheFaultsOfAMessageInARace(t *testing.T) {
	for fault, want := range map[string][]int{sim.Duplicates: nil, sim.Drops: {1}} {
		for name, search := range engines {
			result, err := search(t.Context(), lease(func(m *sim.Model[string], n *sim.Node[bool, string]) {
				m.Faults = map[string]int{fault: 1}
				n.Handle = func(done bool, in string, out *sim.Effects[string]) bool {
					if in == "lapse" {
						out.Break("in-time", "", "")
					}
					return true
				}
			}), sim.Options{})
			if err != nil || !slices.Equal(result.Cheapest[0], want) {
				t.Errorf("%s, with %s: it takes the faults %v, want %v; error %v", name, fault, result.Cheapest[0], want, err)
			}
		}
	}
}

func TestACopyIsDueWhenItsOriginalIs(t *testing.T) {
	for name, search := range engines {
		table := lease(func(m *sim.Model[string], _ *sim.Node[bool, string]) { m.Faults = map[string]int{sim.Duplicates: 1} })
		if result, err := search(t.Context(), table, sim.Options{}); err != nil || result.Marks != 0 {
			t.Errorf("%s: marks %b, error %v", name, result.Marks, err)
		}
	}
}

// The first path that a search finds comes too early. Of the real ones, the shorter takes a fault.
func TestARefinedPathIsAShortestOne(t *testing.T) {
	for name, search := range engines {
		table := lease(func(m *sim.Model[string], n *sim.Node[bool, string]) {
			m.Faults = map[string]int{sim.Drops: 1}
			n.Handle = func(lapsed bool, in string, out *sim.Effects[string]) bool {
				switch in {
				case "write":
					out.Send("flush")
				case "lapse":
					out.Break("in-time", "", "")
				}
				return lapsed || in == "lapse"
			}
		})
		result, err := search(t.Context(), table, sim.Options{})
		if got := table.Names(result.Paths[0]); err != nil || !slices.Equal(got, []string{"drop write", "lapse"}) {
			t.Errorf("%s: the path is %q, error %v", name, got, err)
		}
	}
}

func TestARestThatTimeNeverAllowsIsNoPass(t *testing.T) {
	for name, search := range engines {
		result, err := search(t.Context(), lease(func(m *sim.Model[string], n *sim.Node[bool, string]) {
			m.Properties = []sim.Property{{Name: "ends-well", Kind: sim.AtRest}}
			n.AtRest = func(bool, *sim.Findings) {}
			n.Steps = func(lapsed bool) []sim.OwnStep[string] {
				if lapsed {
					return nil
				}
				return []sim.OwnStep[string]{{Input: "lapse", After: time.Minute}, {Input: "renew", Within: time.Second}}
			}
			n.Handle = func(lapsed bool, in string, out *sim.Effects[string]) bool {
				out.Reset("lapse")
				return lapsed || in == "lapse"
			}
		}), sim.Options{})
		if err == nil || result.Unjudged != 1 {
			t.Errorf("%s: unjudged %b, error %v", name, result.Unjudged, err)
		}
	}
}

// The first stand-in breaks the property, as it has no race yet, and no real history does.
func TestAMistypedBudgetIsNoPassInTime(t *testing.T) {
	for name, search := range engines {
		_, err := search(t.Context(), lease(func(m *sim.Model[string], _ *sim.Node[bool, string]) {
			m.Faults = map[string]int{"duplicate": 1}
		}), sim.Options{})
		if _, slip := errors.AsType[*sim.ModelError](err); !slip {
			t.Errorf("%s: the error is %v, want a slip", name, err)
		}
	}
}

func TestSlipsAboutTime(t *testing.T) {
	type model = *sim.Model[string]
	type node = *sim.Node[bool, string]
	offer := func(step sim.OwnStep[string]) func(model, node) {
		return func(m model, n node) {
			m.Faults = map[string]int{"leaks": 0}
			n.Steps = offering(step)
		}
	}
	for want, change := range map[string]func(model, node){
		"the model has no Time":   func(m model, _ node) { m.Time = nil },
		"below 0":                 func(m model, _ node) { m.Time.MaxDelay = -1 },
		"can have no MaxDelay":    func(m model, _ node) { m.Persistent = true },
		"where there is no node":  func(m model, _ node) { m.Time.Races = []sim.Race[string]{{Among: []sim.Address{{Node: "shop"}}}} },
		"which it never can":      offer(sim.OwnStep[string]{After: 2, Within: 1}),
		"is one of several parts": offer(sim.OwnStep[string]{After: 1, Together: true}),
		"need never happen":       offer(sim.OwnStep[string]{Within: 1, Fault: "leaks"}),
		"differ in the timers":    func(_ model, n node) { n.Starts = []bool{false, true} },
		"could outlive MaxDelay":  func(_ model, n node) { n.Ready = func(lapsed bool, _ string) bool { return lapsed } },
		"and no After on either": func(_ model, n node) {
			n.Handle = func(lapsed bool, _ string, out *sim.Effects[string]) bool {
				out.Keep("lapse", "lapse")
				return lapsed
			}
		},
	} {
		for name, search := range engines {
			_, err := search(t.Context(), lease(change), sim.Options{})
			if _, slip := errors.AsType[*sim.ModelError](err); !slip || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: the error is %v, want a slip with %q", name, err, want)
			}
		}
	}
}
