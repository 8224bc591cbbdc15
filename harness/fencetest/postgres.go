package fencetest

import (
	"database/sql"
	"slices"
	"testing"

	"github.com/fencesim/fencesim/internal/gate/gogate"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/pggate"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/scenarios"
)

// Postgres says where a gate on database/sql is checked.
type Postgres struct {
	// URL reaches a server as a role that may create databases. All work is done in new ones, which
	// are dropped afterwards; the database that the URL names is left alone.
	URL string
	// Schema is the SQL that creates the gate's tables.
	Schema string
	// Ignore lists columns, as "table.column", that decide nothing and never repeat: times and serial ids.
	Ignore []string
}

// CheckPostgres is Check for a gate on database/sql. Every statement and every commit is a step,
// with no Pause in the gate's code. newGate is called again after each restart, on the same tables.
//
// With no scenario named, the gate meets those of Check with WholeCalls, and then three small ones
// statement by statement: every answer and a stray label; two generations; and one generation with
// a retry, a duplicate and a log restart.
func CheckPostgres[G gate.Gate](t testing.TB, postgres Postgres, newGate func(*sql.DB) G, options ...Option) {
	t.Helper()
	s := onPostgres(t, postgres, newGate, options)
	if s.sources == nil && !s.wholeCalls {
		onPostgres(t, postgres, newGate, append(slices.Clip(options), WholeCalls())).check()
	}
	s.check()
}

// ReplayPostgres is Replay for a gate on database/sql.
func ReplayPostgres[G gate.Gate](t testing.TB, postgres Postgres, newGate func(*sql.DB) G, steps string, options ...Option) {
	t.Helper()
	onPostgres(t, postgres, newGate, options).replay(steps)
}

func onPostgres[G gate.Gate](t testing.TB, postgres Postgres, newGate func(*sql.DB) G, options []Option) *subject {
	config := pggate.Config{URL: postgres.URL, Schema: postgres.Schema, Ignore: postgres.Ignore, NewGate: func(db *sql.DB) gate.Gate { return newGate(db) }}
	s := newSubject(t, func() gogate.World { return pggate.NewWorld(config) }, options)
	s.supply.Effort, s.supply.Assumes = live.Frugal, pggate.Assumes
	s.defaults, s.replayCall = scenarios.ForDatabases, "fencetest.ReplayPostgres(t, postgres, newGate"
	if config.WholeCalls = s.wholeCalls; s.wholeCalls {
		s.defaults, s.supply.Assumes = scenarios.ForGates, "no race between statements: each call ran whole"
	}
	return s
}
