package sim_test

import (
	"slices"
	"testing"

	"github.com/fencesim/fencesim/sim"
)

// The engines are held to sim.State, so these tests hold sim.State to the manual.
func TestPossibleSteps(t *testing.T) {
	ordered := func(s *sketch) {
		s.Ordered = func(string) bool { return true }
		s.a.Sends = []string{"1", "2", "1"}
	}
	waits := func(s *sketch) {
		s.a.Sends = []string{"1", "2"}
		s.b.Ready = func(state int, message string) bool { return message == "2" || state > 0 }
	}
	crashes := func(s *sketch) {
		s.Faults[sim.Crashes("a", "b")] = 1
		s.offers(step{Input: "tick"})
	}
	cuts := func(s *sketch) { s.Faults[sim.Partitions("a")] = 1 }
	starts := func(s *sketch) { s.b.Starts = []int{4, 5} }
	for name, c := range map[string]struct {
		change      func(*sketch)
		after, want []string
	}{
		"an ordered link offers its oldest":    {ordered, nil, []string{"deliver 1"}},
		"and then the next":                    {ordered, []string{"deliver 1"}, []string{"deliver 2"}},
		"a message waits":                      {waits, nil, []string{"deliver 2"}},
		"until its receiver is ready":          {waits, []string{"deliver 2"}, []string{"deliver 1"}},
		"either node may crash":                {crashes, nil, []string{"crash a", "crash b", "deliver ping", "tick"}},
		"a node that is down does nothing":     {crashes, []string{"crash b"}, []string{"lose ping", "recover b"}},
		"a message can outwait a crash":        {crashes, []string{"crash b", "recover b"}, []string{"deliver ping", "tick"}},
		"a crashed node's messages still come": {crashes, []string{"crash a"}, []string{"deliver ping", "recover a", "tick"}},
		"nothing crosses a cut":                {cuts, []string{"cut off a"}, []string{"lose ping", "reconnect a"}},
		"until it heals":                       {cuts, []string{"cut off a", "reconnect a"}, []string{"deliver ping"}},
		"the start is picked first":            {starts, nil, []string{"start b as 4", "start b as 5"}},
		"and only once":                        {starts, []string{"start b as 5"}, []string{"deliver ping"}},
		"equal steps of two nodes are told apart": {func(s *sketch) {
			s.offers(step{Input: "tick"})
			s.a = s.b
			s.a.At = a
		}, []string{"tick at b"}, []string{"tick at a"}},
	} {
		s := newSketch()
		c.change(s)
		table := s.table()
		state := table.Start()
		_, err := state.Play(c.after)
		got := slices.Sorted(slices.Values(table.Names(state.Steps())))
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: the steps are %q, error %v; want %q", name, got, err, c.want)
		}
	}
}

func TestMessageThatWaitsForEverIsJudgedAtRest(t *testing.T) {
	for name, search := range engines {
		s := newSketch()
		s.Properties[0].Kind = sim.AtRest
		s.b.Ready = func(int, string) bool { return false }
		s.b.AtRest = func(_ int, findings *sim.Findings) { findings.Break("safe", "a ping", "none") }
		result, err := search(t.Context(), s.table(), sim.Options{})
		if err != nil || !result.Marks.Has(0) {
			t.Errorf("%s: marks %b, error %v", name, result.Marks, err)
		}
	}
}

func TestInvariantOverNodesOfTwoTypes(t *testing.T) {
	c := sim.Address{Node: "c"}
	for name, search := range engines {
		s := newSketch()
		sim.AddNode(&s.Model, sim.Node[string, string]{At: c, Starts: []string{"calm", "wary"}})
		sim.AddInvariant(&s.Model, sim.Invariant[any]{Of: []sim.Address{b, c}, Always: func(states []any, findings *sim.Findings) {
			if states[0] == 1 && states[1] == "wary" {
				findings.Break("safe", "", "")
			}
		}})
		table := s.table()
		result, err := search(t.Context(), table, sim.Options{})
		path := table.Names(result.Paths[0])
		if err != nil || result.States.Int64() != 4 || !slices.Equal(path, []string{"start c as wary", "deliver ping"}) {
			t.Errorf("%s: %v states, broken by %q, error %v", name, result.States, path, err)
		}
	}
}
