package sim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

type (
	effects = sim.Effects[string]
	step    = sim.OwnStep[string]
)

var a, b = sim.Address{Node: "a"}, sim.Address{Node: "b"}

// A sketch is a small valid model, in which a sends one message to b, before it is put together.
type sketch struct {
	sim.Model[string]
	a, b sim.Node[int, string]
}

func newSketch() *sketch {
	return &sketch{
		Model: sim.Model[string]{
			Properties: []sim.Property{{Name: "safe"}, {Name: "seen", Kind: sim.Sometimes}},
			Faults:     map[string]int{},
			Route:      func(string) (from, to sim.Address) { return a, b },
		},
		a: sim.Node[int, string]{At: a, Sends: []string{"ping"}},
		b: sim.Node[int, string]{At: b, Handle: func(int, string, *effects) int { return 1 }},
	}
}

func (s *sketch) table() *sim.Table {
	sim.AddNode(&s.Model, s.a)
	sim.AddNode(&s.Model, s.b)
	return s.Table()
}

// does makes b's handler do this too.
func (s *sketch) does(effect func(*effects)) {
	s.b.Handle = func(_ int, _ string, out *effects) int {
		effect(out)
		return 1
	}
}

func (s *sketch) offers(steps ...step) {
	s.b.Steps = func(state int) []step {
		if state > 0 {
			return nil
		}
		return steps
	}
}

func TestSlipsAreNamed(t *testing.T) {
	observe := func(int, int, *sim.Findings) int { return 0 }
	calls := 0
	count := func() int {
		calls++
		return calls
	}
	for want, slip := range map[string]func(*sketch){
		`"restarts.B" names "B", which is no node. The nodes are a, b`: func(s *sketch) { s.Faults[sim.Restarts("B")] = 1 },
		`"crashes.a,c" names "c"`:                                      func(s *sketch) { s.Faults[sim.Crashes("a", "c")] = 0 },
		`"partitions.a+c" names "c"`:                                   func(s *sketch) { s.Faults[sim.Partitions(sim.Side("a", "c"))] = 1 },
		`no node is on the other side`:                                 func(s *sketch) { s.Faults[sim.Partitions(sim.Side("a", "b"))] = 1 },
		`a is named twice`:                                             func(s *sketch) { s.Faults = map[string]int{sim.Crashes("a"): 1, sim.Crashes("a", "b"): 1} },
		`"duplicate" names nothing`:                                    func(s *sketch) { s.Faults["duplicate"] = 1 },
		`"drops" is -1`:                                                func(s *sketch) { s.Faults[sim.Drops] = -1 },
		`Optional has "x"`:                                             func(s *sketch) { s.Optional = []string{"x"} },
		`the budget "crsh", which is no key`: func(s *sketch) {
			s.Faults["crash"] = 1
			s.offers(step{Input: "fail", Fault: "crsh"})
		},
		`neither a fault nor Unanimous`:    func(s *sketch) { s.offers(step{Input: "x", Together: true, Unanimous: true}) },
		`two nodes are at the address "a"`: func(s *sketch) { s.b.At = a },
		`no node is at "b"`:                func(s *sketch) { s.b.At.Part = "1" },
		`has no Route`:                     func(s *sketch) { s.Route = nil },
		`has no Handle`:                    func(s *sketch) { s.b.Handle = nil },
		`cannot be Ordered`: func(s *sketch) {
			s.Persistent = true
			s.Ordered = func(string) bool { return true }
		},
		`share the name "m"`: func(s *sketch) {
			s.Name = func(string) string { return "m" }
			s.a.Sends = []string{"ping", "pong"}
		},
		`"sfe" is not declared`:      func(s *sketch) { s.does(func(out *effects) { out.Break("sfe", "", "") }) },
		`"late" is not declared`:     func(s *sketch) { s.Ratio = sim.Ratio{Among: "late", Unless: "safe"} },
		`Break is called for "seen"`: func(s *sketch) { s.does(func(out *effects) { out.Break("seen", "", "") }) },
		`Reach is called for "safe"`: func(s *sketch) { s.does(func(out *effects) { out.Reach("safe") }) },
		`"safe" is declared twice`:   func(s *sketch) { s.Properties[1].Name = "safe" },
		`has an AtRest function`:     func(s *sketch) { s.Properties[0].Kind = sim.AtRest },
		`observer 1 looks at no node`: func(s *sketch) {
			sim.AddObserver(&s.Model, sim.Observer[int, int]{Observe: observe})
		},
		`looks at "c", where there is no node`: func(s *sketch) {
			sim.AddObserver(&s.Model, sim.Observer[int, int]{Watches: []sim.Address{{Node: "c"}}, Observe: observe})
		},
		`neither Always nor AtRest`: func(s *sketch) { sim.AddInvariant(&s.Model, sim.Invariant[int]{Of: []sim.Address{a}}) },
		`takes states of type bool, but the node at "a" has int`: func(s *sketch) {
			sim.AddInvariant(&s.Model, sim.Invariant[bool]{Of: []sim.Address{a}, Always: func([]bool, *sim.Findings) {}})
		},
		`the handler of b, given ping in the state 0, gave another result`: func(s *sketch) {
			s.b.Handle = func(int, string, *effects) int { return count() }
		},
		`the handler of b, given ping in the state 7, gave another result`: func(s *sketch) {
			s.b.Start = 7
			s.b.Handle = func(int, string, *effects) int {
				for key := range map[int]bool{1: true, 2: true, 3: true, 4: true, 5: true} {
					return key
				}
				return 0
			}
		},
		`Steps of b, in the state`: func(s *sketch) {
			s.Faults["off"] = 0
			s.b.Steps = func(int) []step { return []step{{Input: fmt.Sprint(count()), Fault: "off"}} }
		},
	} {
		for name, search := range engines {
			s := newSketch()
			slip(s)
			_, err := search(t.Context(), s.table(), sim.Options{})
			if _, ok := errors.AsType[*sim.ModelError](err); !ok || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: the error is %v; want %s", name, err, want)
			}
		}
	}
}

func TestBudgetsThatAreOffOrOptionalAreNoSlips(t *testing.T) {
	for name, search := range engines {
		s := newSketch()
		s.Faults = map[string]int{"off": 0, "rare": 1}
		s.Optional = []string{"rare"}
		s.offers(step{Input: "fail", Fault: "off"})
		result, err := search(t.Context(), s.table(), sim.Options{})
		if err != nil || result.States.Int64() != 2 {
			t.Errorf("%s: %v states, error %v; want 2", name, result.States, err)
		}
	}
}

func TestAtRestThatWasNeverJudgedIsNoPass(t *testing.T) {
	for mode, restless := range map[string]func(*sketch){
		"a Persistent network": func(s *sketch) { s.Persistent = true },
		"in every state":       func(s *sketch) { s.does(func(out *effects) { out.Send("ping") }) },
	} {
		for name, search := range engines {
			s := newSketch()
			s.Properties[0].Kind = sim.AtRest
			s.b.AtRest = func(_ int, findings *sim.Findings) { findings.Break("safe", "", "") }
			restless(s)
			result, err := search(t.Context(), s.table(), sim.Options{})
			gap, _ := errors.AsType[verdict.Gap](err)
			if result.Unjudged != 1 || !strings.Contains(string(gap), "safe was never judged: "+mode) {
				t.Errorf("%s: unjudged %b, error %v", name, result.Unjudged, err)
			}
		}
	}
}

func TestSearchThatNeverBeganCountsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, search := range engines {
		result, err := search(ctx, newSketch().table(), sim.Options{})
		if !errors.Is(err, context.Canceled) || result.States.Sign() != 0 {
			t.Errorf("%s: %v states, error %v", name, result.States, err)
		}
	}
}
