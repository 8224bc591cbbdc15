package proof

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// The tests in this file plant a fault that only some larger number shows, or that breaks a condition
// of the argument. The proof must leave the property open or keep the bound.

// A leakyGate is the built-in gate, except that it has no fence at the append where leaks says so.
type leakyGate struct {
	fence.Transparent
	config fence.Config
	leaks  func(leakyGate, fence.GateState, fence.Input) bool
}

func (g leakyGate) Do(state fence.GateState, in fence.Input) (fence.GateState, fence.Reply) {
	if in.Kind == fence.Append && g.leaks(g, state, in) {
		g.config.Design.Fence = fence.FenceAtGate
		return builtIn(g.config).Do(state, in)
	}
	return g.Transparent.Do(state, in)
}

func builtIn(config fence.Config) fence.Transparent {
	return fence.NewSystem(config, nil, fence.ToCover).Gate.(fence.Transparent)
}

// requireCaught checks that a bound remains for the reason given or, with none given, that the property is open.
func requireCaught(t *testing.T, p Prover, property, kept string) {
	t.Helper()
	p.Config.Bounds.Answers = []fence.Answer{fence.Yes}
	proof, err := p.Outline(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	said := keptBy(proof) + string(proof.Why)
	open := !slices.Contains(proof.Holds, property)
	if kept == "" && (!open || proof.Kept != nil || proof.Holds == nil) || !strings.Contains(said, kept) {
		t.Errorf("%s is open: %v; the proof says %q, want %q", property, open, said, kept)
	}
}

func TestFaultsInTheGateAreCaught(t *testing.T) {
	t.Parallel()
	type gate = leakyGate
	type state = fence.GateState
	for name, c := range map[string]struct {
		accept, kept string
		leaks        func(gate, state, fence.Input) bool
	}{
		"in the second attempt": {"once", "at most 1 attempt (they are not all treated alike)",
			func(_ gate, _ state, in fence.Input) bool { return in.Gen.Attempt == 2 }},
		"in the second generation": {"once", "at most 2 generations (they are not all treated alike)",
			func(_ gate, _ state, in fence.Input) bool { return in.Gen.Number == 2 }},
		"in the last of several generations": {"once", "", func(g gate, _ state, in fence.Input) bool {
			return in.Gen.Number > 1 && in.Gen.Number == g.config.Bounds.Generations
		}},
		"in all generations but the last": {"once", "",
			func(g gate, _ state, in fence.Input) bool { return in.Gen.Number < g.config.Bounds.Generations }},
		"in an only generation": {"once", "",
			func(g gate, _ state, _ fence.Input) bool { return g.config.Bounds.Generations == 1 }},
		"with two calls unfinished": {"once", "",
			func(g gate, s state, in fence.Input) bool { return len(g.Running(s, in.Gen)) >= 2 }},
		"with fifty calls unfinished": {"once", "at most 2 unfinished calls",
			func(g gate, s state, in fence.Input) bool { return len(g.Running(s, in.Gen)) >= 50 }},
		"for a call that is not the oldest": {"once", "at most 2 unfinished calls",
			func(_ gate, _ state, in fence.Input) bool { return in.N > 0 }},
		"once there are two auths": {"every", "",
			func(g gate, s state, in fence.Input) bool { return g.Read(s, in.Gen).Auths >= 2 }},
		"once there are nine auths": {"every", "the gate tells counts above 1 apart",
			func(g gate, s state, in fence.Input) bool { return g.Read(s, in.Gen).Auths >= 9 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := proverOf(unbounded("accept", c.accept))
			p.gate = func(config fence.Config) fence.Gate { return leakyGate{builtIn(config), config, c.leaks} }
			requireCaught(t, p, fence.SealedAuthCountUnchanged, c.kept)
		})
	}
}

// With a clock only the first attempt is searched, and its first or only generation stands for the others.
func TestFaultsInAGateWithAClockBarTheShortcut(t *testing.T) {
	t.Parallel()
	type gate = leakyGate
	for name, leaks := range map[string]func(gate, fence.Generation) bool{
		"nowhere":                          func(gate, fence.Generation) bool { return false },
		"in the first generation":          func(g gate, in fence.Generation) bool { return in.Number < g.config.Bounds.Generations },
		"in the second attempt":            func(_ gate, in fence.Generation) bool { return in.Attempt == 2 },
		"in a middle generation":           func(g gate, in fence.Generation) bool { return in.Number == 2 && g.config.Bounds.Generations > 2 },
		"in the last of three generations": func(_ gate, in fence.Generation) bool { return in.Number == 3 },
		"in a last generation, but a second": func(g gate, in fence.Generation) bool {
			return in.Number == g.config.Bounds.Generations && in.Number != 2
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := fence.Config{Design: fence.Default().Design}
			config.Design.TombstoneTTL = "1m"
			config.Bounds = fence.Bounds{Attempts: 3, Generations: 3, Answers: []fence.Answer{fence.Yes}, MaxDelay: "1s"}
			p := proverOf(config)
			p.gate = func(config fence.Config) fence.Gate {
				return leakyGate{builtIn(config), config, func(g gate, _ fence.GateState, in fence.Input) bool { return leaks(g, in.Gen) }}
			}
			_, ok, err := p.Shortcut(t.Context(), p.argue(t.Context()).system(config).Model().Table(), search)
			if err != nil || ok != (name == "nowhere") {
				t.Errorf("the shortcut is taken: %v; error %v", ok, err)
			}
		})
	}
}

// Under after-label the log answers a stray, which in a later generation may be long before the planner arrives.
func TestNothingMayHappenBeforeThePlannerArrivesIfTimeCounts(t *testing.T) {
	t.Parallel()
	for strays, want := range []bool{true, false} {
		config := fence.Config{Design: fence.Default().Design.With("seal", "after-label"), Faults: fence.Faults{Strays: strays}}
		config.Design.TombstoneTTL = "1m"
		config.Bounds = fence.Bounds{Attempts: 1, Generations: 9, Answers: []fence.Answer{fence.Yes}, MaxDelay: "1s"}
		s := shortcut{argument: proverOf(config).argue(t.Context()), table: fence.System{Config: config}.Model().Table()}
		if got := s.cutsInTime(true); got != want {
			t.Errorf("with %d strays, the generations are cut apart: %v", strays, got)
		}
	}
}

type model = sim.Model[fence.Input]

var first = fence.Generation{Attempt: 1, Number: 1}

// countTouches gives each generation an observer that breaks a property when its count comes to seven.
func countTouches(count func(int, fence.Touch) int) func(fence.System, *model) {
	return func(s fence.System, m *model) {
		for attempt := 1; attempt <= s.Bounds.Attempts; attempt++ {
			for number := 1; number <= s.Bounds.Generations; number++ {
				sim.AddObserver(m, sim.Observer[int, fence.Touch]{
					Watches: []sim.Address{addressOf(s, fence.Log, fence.Generation{Attempt: attempt, Number: number})},
					Observe: func(n int, touch fence.Touch, findings *sim.Findings) int {
						n = min(count(n, touch), 7)
						if n == 7 {
							findings.Break(fence.AtMostOneAuth, "fewer", "seven")
						}
						return n
					},
				})
			}
		}
	}
}

func addressOf(s fence.System, node string, g fence.Generation) sim.Address {
	addresses := s.Addresses(g)
	return addresses[slices.IndexFunc(addresses, func(a sim.Address) bool { return a.Node == node })]
}

func TestALooseCoverStillSeesWhatTheLaneSends(t *testing.T) {
	t.Parallel()
	config := unbounded("token", "not-on-labels")
	config.Faults = fence.Faults{}
	config.Bounds.Generations = 2
	requireCaught(t, proverOf(config), fence.OnlyMatchingYesAuthorizes, "")
}

func TestFaultsThatTakeManyRepeatsAreCaught(t *testing.T) {
	t.Parallel()
	seals := func(n int, touch fence.Touch) int { return n + bit(touch.Call.Kind == fence.Seal) }
	labels := func(n int, touch fence.Touch) int { return n + bit(touch.Call.Kind == fence.Label && touch.Arrived) }
	appendsInARow := func(n int, touch fence.Touch) int { return (n + 1) * bit(!touch.Arrived) }
	for name, c := range map[string]struct {
		count   func(int, fence.Touch) int
		retries int
		faults  fence.Faults
	}{
		"duplicates":          {count: seals, faults: fence.Faults{Duplicates: fence.Any}},
		"six duplicates":      {count: seals, faults: fence.Faults{Duplicates: 6}},
		"planner restarts":    {count: seals, faults: fence.Faults{Restarts: fence.Restarts{Planner: fence.Any}}},
		"retries":             {count: labels, retries: fence.Any},
		"strays":              {count: labels, faults: fence.Faults{Strays: fence.Any}},
		"calls at once":       {count: appendsInARow, faults: fence.Faults{Duplicates: fence.Any}},
		"a thousand restarts": {count: seals, faults: fence.Faults{Restarts: fence.Restarts{Planner: 1000}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := unbounded()
			config.Bounds.Retries = c.retries
			config.Faults = c.faults
			requireCaught(t, rewired(config, countTouches(c.count)), fence.AtMostOneAuth, "")
		})
	}
}

// Four seals wait at once, and a restart has each sent again. A folded gate shows only two of them.
func TestARestartResendsAllOfManyCalls(t *testing.T) {
	t.Parallel()
	config := unbounded("compensation", "before-seal")
	config.Bounds.Retries = 0
	config.Faults = fence.Faults{Duplicates: 3, Restarts: fence.Restarts{Log: 1}}
	seals := func(n int, touch fence.Touch) int { return n + bit(touch.Call.Kind == fence.Seal && touch.Arrived) }
	requireCaught(t, rewired(config, countTouches(seals)), fence.AtMostOneAuth, "")
}

func rewired(config fence.Config, rewire func(fence.System, *model)) Prover {
	p := proverOf(config)
	p.model = func(s fence.System) *model {
		m := s.Model()
		rewire(s, m)
		return m
	}
	return p
}

// reroute sends a kind of message to the part that holds another generation.
func reroute(kind fence.Kind, other func(fence.Generation) fence.Generation) func(fence.System, *model) {
	return func(_ fence.System, m *model) {
		route := m.Route
		m.Route = func(in fence.Input) (sim.Address, sim.Address) {
			from, to := route(in)
			if in.Kind == kind {
				in.Gen = other(in.Gen)
				_, to = route(in)
			}
			return from, to
		}
	}
}

func TestWiringThatBreaksAConditionKeepsItsBound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kept   string
		rewire func(fence.System, *model)
	}{
		"one server for all generations": {"at most 2 generations (one of them can reach another)",
			reroute(fence.Infer, func(g fence.Generation) fence.Generation { return fence.Generation{Attempt: g.Attempt, Number: 1} })},
		"one server for all attempts": {"at most 1 attempt (one of them can reach another)",
			reroute(fence.Infer, func(g fence.Generation) fence.Generation { return fence.Generation{Attempt: 1, Number: g.Number} })},
		"an observer of two attempts": {"at most 1 attempt", func(s fence.System, m *model) {
			last := fence.Generation{Attempt: s.Bounds.Attempts, Number: 1}
			sim.AddObserver(m, sim.Observer[bool, fence.Touch]{
				Watches: []sim.Address{addressOf(s, fence.Log, first), addressOf(s, fence.Lane, last)},
				Observe: func(bool, fence.Touch, *sim.Findings) bool { return true },
			})
		}},
		"a second attempt that ends badly": {"at most 1 attempt (they are not all treated alike)", func(s fence.System, m *model) {
			if s.Bounds.Attempts > 1 {
				sim.AddObserver(m, sim.Observer[bool, fence.Touch]{
					Watches: []sim.Address{addressOf(s, fence.Log, fence.Generation{Attempt: 2, Number: 1})},
					Observe: func(bool, fence.Touch, *sim.Findings) bool { return false },
					AtRest: func(_ bool, _ any, findings *sim.Findings) {
						findings.Break(fence.EveryGenerationSeals, "a good end", "a bad one")
					},
				})
			}
		}},
		"a fifth node": {"keeps its number (the model has a part that belongs to no generation)",
			func(_ fence.System, m *model) {
				sim.AddNode(m, sim.Node[bool, fence.Input]{At: sim.Address{Node: "relay"}})
			}},
		"messages in order": {"keeps its number (the proof does not cover a model that uses sim's Ordered)",
			func(_ fence.System, m *model) { m.Ordered = func(fence.Input) bool { return true } }},
		"crashes": {"sim's Outages", func(_ fence.System, m *model) { m.Faults[sim.Crashes(fence.Lane)] = 1 }},
		"an invariant": {"sim's Always", func(s fence.System, m *model) {
			sim.AddInvariant(m, sim.Invariant[any]{Of: s.Addresses(first), Always: func([]any, *sim.Findings) {}})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := unbounded()
			config.Faults = fence.Faults{Duplicates: fence.Any}
			requireCaught(t, rewired(config, c.rewire), fence.AtMostOneAuth, c.kept)
		})
	}
}
