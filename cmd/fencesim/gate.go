package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/harness/cli"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/scenarios"
)

// gateOption is the flags that put a user's gate in place of the built-in one.
type gateOption struct {
	cmd        *cobra.Command
	command    string
	patience   time.Duration
	wholeCalls bool
	realClock  bool
	storeOption
}

func gateFlag(cmd *cobra.Command) *gateOption {
	g := &gateOption{cmd: cmd}
	cmd.Flags().StringVar(&g.command, "gate", "", "use your own gate, which this `command` starts, in place of the built-in one")
	cmd.Flags().DurationVar(&g.patience, "gate-timeout", 5*time.Second, "how long your gate may take over one request")
	cmd.Flags().BoolVar(&g.wholeCalls, "whole-calls", false, "state that your gate's calls never overlap, so that it can pass with no pause in it")
	cmd.Flags().BoolVar(&g.realClock, "real-clock", false, "state that time decides nothing where no jump of the clock reaches, as in a child process")
	g.addFlags(cmd)
	return g
}

// given goes by the flag, not its value, so that an empty variable cannot pass on the built-in gate.
func (g *gateOption) given() bool { return g.cmd.Flags().Changed("gate") }

// apply puts the gate in the scenarios. Its processes end at stop, or with ctx.
func (g *gateOption) apply(ctx context.Context, all []scenarios.Scenario) (stop func(), err error) {
	stop = func() {}
	switch {
	case !g.given() && g.storeGiven():
		return stop, errors.New("--store and --setup are for your own gate, so they need --gate")
	case !g.given():
		return stop, errors.New("--whole-calls and --real-clock speak of your own gate, so they need --gate")
	case strings.TrimSpace(g.command) == "":
		return stop, errors.New("--gate: the command is empty")
	case g.patience <= 0:
		return stop, errors.New("--gate-timeout: expected a time above zero, such as 30s")
	}
	supply := command.Supply(ctx, g.command, g.patience)
	supply.WholeCalls = g.wholeCalls
	supply.RealClock = g.realClock
	closeStores, err := g.openStores(ctx, supply, all)
	if err != nil {
		return stop, err
	}
	stop = func() {
		supply.Close()
		closeStores()
	}
	for i := range all {
		all[i], err = all[i].WithGate(supply)
		if err != nil {
			return stop, err
		}
	}
	return stop, nil
}

// bindGate adds the gate's flags to a command, and gives the fence with the gate that they name.
func bindGate(cmd *cobra.Command) cli.Bind {
	g := gateFlag(cmd)
	return func(ctx context.Context) (harness.Protocol, func()) {
		stop := func() {}
		if !g.given() && !g.wholeCalls && !g.realClock && !g.storeGiven() {
			return protocol.Fence(nil), stop
		}
		defaults := scenarios.ForGates
		if g.storeGiven() {
			defaults = scenarios.ForDatabases
		}
		supply := func(all []scenarios.Scenario) (err error) {
			stop, err = g.apply(ctx, all)
			return err
		}
		return protocol.Fence(&protocol.Gate{Defaults: defaults, Supply: supply}), func() { stop() }
	}
}
