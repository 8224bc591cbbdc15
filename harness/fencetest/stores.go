package fencetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/fencesim/fencesim/internal/gate/gogate"
	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/gate/store/stores"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/scenarios"
)

// Stores says where a gate keeps its state.
type Stores struct {
	// Use has what --store takes: "postgres" or "redis" for a throwaway server, or the URL of a running one.
	Use []string
	// Schema is SQL that creates the gate's tables. SetUp, if set, runs after it, as for a tool that
	// migrates. What the two leave is the starting point of every history.
	Schema string
	SetUp  func(URLs) error
}

// URLs are where a gate finds its stores. It must connect to nothing else.
type URLs struct{ Postgres, Redis string }

// CheckStores is Check for a gate on PostgreSQL or Redis, with any client library. Every statement,
// commit and command is a step, with no Pause in the gate's code.
//
// newGate is called for each instance, and again after each restart. If the gate has a Close method,
// that is called once it has been replaced.
func CheckStores[G gate.Gate](t testing.TB, stores Stores, newGate func(URLs) (G, error), options ...Option) {
	t.Helper()
	onStores(t, stores, newGate, options).check()
}

// ReplayStores is Replay for a gate on PostgreSQL or Redis.
func ReplayStores[G gate.Gate](t testing.TB, stores Stores, newGate func(URLs) (G, error), steps string, options ...Option) {
	t.Helper()
	onStores(t, stores, newGate, options).replay(steps)
}

func onStores[G gate.Gate](t testing.TB, with Stores, newGate func(URLs) (G, error), options []Option) *subject {
	t.Helper()
	if len(with.Use) == 0 {
		t.Fatalf(`Stores.Use names no store; expected "postgres", "redis" or a URL`)
	}
	servers, err := stores.Open(t.Context(), with.Use)
	if err != nil {
		t.Fatalf("%v", err)
	}
	s := onServers(t, servers, with, options, func(env []string) (gate.Gate, func(), error) {
		g, err := newGate(urlsIn(env))
		switch closer := any(g).(type) {
		case io.Closer:
			return g, func() { closer.Close() }, err
		case interface{ Close() }:
			return g, closer.Close, err
		}
		return g, nil, err
	})
	s.replayCall = "fencetest.ReplayStores(t, stores, newGate"
	return s
}

func onServers(t testing.TB, servers []store.Server, with Stores, options []Option, build gogate.Builder) *subject {
	t.Helper()
	service := &store.Service{Servers: servers}
	t.Cleanup(service.Close)
	s := newSubject(t, options)
	service.Patience = s.patience
	var gap string
	s.must(t, service.SetUp(t.Context(), func(ctx context.Context, env []string) error {
		err := with.setUp(ctx, env)
		if err == nil && !s.realClock {
			gap = s.host.Try(build, env, s.patience)
		}
		return err
	}))
	service.Launch = gogate.Launcher(s.host, build, s.realClock, gap)
	s.end = func() {
		s.supply.Close()
		service.Close()
		s.host.Close()
	}
	service.Supply(t.Context(), s.supply)
	s.bound = service.Bound
	s.defaults = scenarios.ForDatabases
	if s.wholeCalls {
		s.defaults = scenarios.ForGates
	}
	return s
}

func (s Stores) setUp(ctx context.Context, env []string) error {
	urls := urlsIn(env)
	if s.Schema != "" {
		if err := execute(ctx, urls.Postgres, s.Schema); err != nil {
			return fmt.Errorf("the schema: %w", err)
		}
	}
	if s.SetUp == nil {
		return nil
	}
	return s.SetUp(urls)
}

func execute(ctx context.Context, url, statements string) error {
	if url == "" {
		return errors.New("it needs PostgreSQL among the stores")
	}
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statements).Close()
}

func urlsIn(env []string) (urls URLs) {
	for _, entry := range env {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case "DATABASE_URL":
			urls.Postgres = value + "?sslmode=disable" // A Go gate does not get the variable that says so.
		case "REDIS_URL":
			urls.Redis = value
		}
	}
	return urls
}
