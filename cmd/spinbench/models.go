//go:build linux

package main

import (
	"context"
	"fmt"
	"os"

	"github.com/fencesim/fencesim/cmd/spinbench/internal/models"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/symbolic"
)

// The names of other people's models.
const (
	paxos4      = "Paxos, 4 ballots"
	paxos5      = "Paxos, 5 ballots"
	ring        = "ring election, 12 nodes"
	mutex       = "Lamport's mutex"
	termination = "Safra's termination detection"
)

var tables = map[string]func() *sim.Table{
	paxos4:      func() *sim.Table { return models.Paxos(4).Table() },
	paxos5:      func() *sim.Table { return models.Paxos(5).Table() },
	ring:        func() *sim.Table { return models.Ring(12, true).Table() },
	mutex:       func() *sim.Table { return models.Mutex(6).Table() },
	termination: func() *sim.Table { return models.Termination(3, 2).Table() },
}

// searchModel is the whole work of the process that is measured for a model.
func searchModel(name string) error {
	if tables[name] == nil {
		return fmt.Errorf("no model is called %q", name)
	}
	table := tables[name]()
	result, err := symbolic.Search(context.Background(), table, sim.Options{})
	if err != nil {
		return err
	}
	if result.Marks&table.Breakable() != 0 {
		return fmt.Errorf("%s breaks a property", name)
	}
	fmt.Printf("\"states\": \"%v\"\n", result.States)
	return nil
}

// paxos compares the two checkers on the same states.
func (b *bench) paxos() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	spin, err := b.spin(paxos4, []string{"paxos.py", "4"}, 26, 1)
	if err != nil {
		return err
	}
	own := b.compare(spin, target{1. / 20, spin.memory / 5}, paxos4, self, "-model", paxos4)
	if own.states != spin.states {
		return fmt.Errorf("the states of Paxos differ: %s by Spin, and %s by fencesim", spin.states, own.states)
	}
	return nil
}

// others times the models that have no Promela twin.
func (b *bench) others() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if _, err := measure("", "go", "build", "-o", b.dir, "./examples/twophase"); err != nil {
		return err
	}
	for _, name := range []string{paxos5, ring, mutex, termination} {
		if err := alone(name, self, "-model", name); err != nil {
			return err
		}
	}
	return alone("two-phase commit, 50 managers", b.dir+"/twophase", "check", "--set", "n=50", "--format", "json")
}

func alone(name, program string, args ...string) error {
	own, err := median(1, statesPattern, "", program, args...)
	if err == nil {
		own.print(name, "", "")
	}
	return err
}
