package models

import (
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
	"github.com/fencesim/fencesim/sim/symbolic"
)

func TestCountsMatchOtherCheckers(t *testing.T) {
	engines := map[string]sim.Engine{"explicit": explicit.Engine{}.Search, "symbolic": symbolic.Search}
	for name, c := range map[string]struct {
		table  *sim.Table
		states int64
		slow   bool
	}{
		"Paxos, by Spin":                        {Paxos(3).Table(), 494_784, false},
		"the ring election, by TLC":             {Ring(3, false).Table(), 137, false},
		"Safra's termination detection, by TLC": {Termination(3, 2).Table(), 321_370, false},
		"Lamport's mutex, by TLC":               {Mutex(6).Table(), 724_274, true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.slow {
				needs.CI(t)
			}
			for engine, search := range engines {
				result, err := search(t.Context(), c.table, sim.Options{})
				if err != nil || result.States.Int64() != c.states || result.Marks&c.table.Breakable() != 0 {
					t.Errorf("%s engine: %v states, marks %b, error %v; want %d", engine, result.States, result.Marks, err, c.states)
				}
			}
		})
	}
}
