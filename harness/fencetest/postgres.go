package fencetest

import (
	"database/sql"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // It is the driver behind the gate's *sql.DB.

	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/gate/store/postgres"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// Postgres says where a gate on database/sql is checked.
type Postgres struct {
	// URL reaches a server as a role that may create databases. All work is done in new ones, which
	// are dropped afterwards; the database that the URL names is left alone.
	URL string
	// Schema is the SQL that creates the gate's tables.
	Schema string
	// Ignore lists columns, as "table.column", that decide nothing and never repeat, such as a measured
	// duration. Times, serial ids and UUIDs need not be listed.
	Ignore []string
}

// CheckPostgres is CheckStores for a gate on database/sql, and a server that is running already.
func CheckPostgres[G gate.Gate](t testing.TB, postgres Postgres, newGate func(*sql.DB) G, options ...Option) {
	t.Helper()
	onPostgres(t, postgres, newGate, options).check()
}

// ReplayPostgres is Replay for a gate on database/sql.
func ReplayPostgres[G gate.Gate](t testing.TB, postgres Postgres, newGate func(*sql.DB) G, steps string, options ...Option) {
	t.Helper()
	onPostgres(t, postgres, newGate, options).replay(steps)
}

func onPostgres[G gate.Gate](t testing.TB, p Postgres, newGate func(*sql.DB) G, options []Option) *subject {
	t.Helper()
	server, err := postgres.Connect(p.URL)
	if err != nil {
		t.Fatalf("%v", err)
	}
	server.Ignore = p.Ignore
	s := onServers(t, []store.Server{server}, Stores{Schema: p.Schema}, options, func(env []string) (gate.Gate, func(), error) {
		db, err := sql.Open("pgx", urlsIn(env).Postgres)
		if err != nil {
			return nil, nil, err
		}
		db.SetMaxIdleConns(8)
		return newGate(db), func() { db.Close() }, nil
	})
	s.replayCall = "fencetest.ReplayPostgres(t, postgres, newGate"
	return s
}
