package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/gate/store/stores"
	"github.com/fencesim/fencesim/scenarios"
)

// storeOption is the flags that put a gate on a real database.
type storeOption struct {
	stores []string
	setUp  string
}

func (s *storeOption) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&s.stores, "store", nil, "make each statement of your gate a step, on this `store`: postgres or redis for a throwaway server, or the URL of a running one")
	cmd.Flags().StringVar(&s.setUp, "setup", "", "run this `command` once before your gate, to create its tables")
}

func (g *gateOption) storeGiven() bool {
	return g.cmd.Flags().Changed("store") || g.cmd.Flags().Changed("setup")
}

// openStores puts a gate's supply on its stores, if it has any, and fills in the bounds that go with them.
func (g *gateOption) openStores(ctx context.Context, supply *live.Supply, all []scenarios.Scenario) (stop func(), err error) {
	switch {
	case !g.storeGiven():
		return func() {}, nil
	case len(g.stores) == 0:
		return nil, errors.New("--setup prepares a store, so it needs --store")
	case g.cmd.Flags().Changed("setup") && strings.TrimSpace(g.setUp) == "":
		return nil, errors.New("--setup: the command is empty")
	}
	servers, err := stores.Open(ctx, g.stores)
	if err != nil {
		return nil, fmt.Errorf("--store: %w", err)
	}
	service := &store.Service{Servers: servers, Launch: command.Launcher(g.command, g.patience, supply), Patience: g.patience}
	var setUp func(context.Context, []string) error
	if g.setUp != "" {
		setUp = command.SetUp(g.setUp)
	}
	if err := service.SetUp(ctx, setUp); err != nil {
		service.Close()
		return nil, err
	}
	service.Supply(ctx, supply)
	supply.Flags = command.StoreFlags(g.stores, g.setUp)
	supply.Identity += "\x00" + g.setUp
	for i := range all {
		all[i].Bounds = service.Bound(all[i].Bounds)
		all[i].SideBySide = supply.Independent
	}
	return service.Close, nil
}
