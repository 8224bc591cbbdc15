package fencetest

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/examples/gates/postgres"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// scripted is the one-row gate with another way to authorize.
type scripted struct {
	postgres.OneRow
	db     *sql.DB
	script *script `fencesim:"-"`
}

// A script is the statements of a label's transaction. The last one authorizes if it changes a row.
type script struct {
	isolation  sql.IsolationLevel
	statements []string
}

const authorize = "UPDATE generations SET auths = 1 WHERE attempt = $1 AND generation = $2 AND status = 'open' AND hash = $3 AND auths = 0"

func labelling(isolation sql.IsolationLevel, statements ...string) func(*sql.DB) gate.Gate {
	return func(db *sql.DB) gate.Gate {
		return scripted{postgres.NewOneRow(db), db, &script{isolation, statements}}
	}
}

func (g scripted) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" {
		return gate.Reject, nil
	}
	// An early return leaves the rollback to the context.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tx, err := g.db.BeginTx(ctx, &sql.TxOptions{Isolation: g.script.isolation})
	if err != nil {
		return "", err
	}
	var rows int64
	for _, statement := range g.script.statements {
		var args []any
		if strings.Contains(statement, "$3") {
			args = []any{id.Attempt, id.Generation, hash}
		}
		result, err := tx.Exec(statement, args...)
		if err != nil {
			return "", err
		}
		rows, _ = result.RowsAffected()
	}
	if rows == 0 {
		return gate.Reject, nil
	}
	return gate.Accept, tx.Commit()
}

// cached trusts a set in memory, which the seal fills before its statement and a restart empties.
type cached struct {
	postgres.OneRow
	db     *sql.DB
	sealed map[gate.ID]bool
}

func (g cached) Seal(ctx context.Context, id gate.ID) (int, error) {
	g.sealed[id] = true
	return g.OneRow.Seal(ctx, id)
}

func (g cached) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" || g.sealed[id] {
		return gate.Reject, nil
	}
	result, err := g.db.ExecContext(ctx, strings.Replace(authorize, "AND status = 'open'", "", 1), id.Attempt, id.Generation, hash)
	if err != nil {
		return "", err
	}
	if rows, _ := result.RowsAffected(); rows == 0 {
		return gate.Reject, nil
	}
	return gate.Accept, nil
}

// tiny has a label and a seal, and twoLabels a second label.
var (
	tiny      = []Option{Scenario("sound"), Set("design.seal=after-open", "bounds={generations: 1, retries: 0, answers: [yes]}", "faults={duplicates: 0, strays: 0, restarts: 0}"), Timeout(time.Minute)}
	twoLabels = append(slices.Clip(tiny), Set("bounds.retries=1"))
)

const extras = `
ALTER TABLE generations ADD id serial, ADD created timestamptz DEFAULT now(), ADD took real DEFAULT random();
CREATE TABLE kinds (name text PRIMARY KEY);
INSERT INTO kinds VALUES ('job');
ALTER TABLE generations ADD kind text DEFAULT 'job' REFERENCES kinds;`

func TestSoundGatesPassOnPostgres(t *testing.T) {
	needs.CI(t)
	url := needs.Postgres(t)
	for name, c := range map[string]struct {
		newGate func(*sql.DB) gate.Gate
		options []Option
	}{
		"a serialization failure is sent again": {labelling(sql.LevelRepeatableRead, authorize), twoLabels},
		"serializable":                          {labelling(sql.LevelSerializable, authorize), twoLabels},
		"a deadlock ends one of its calls":      {labelling(sql.LevelDefault, "SELECT FROM generations FOR SHARE", authorize), twoLabels},
		"an advisory lock":                      {labelling(sql.LevelDefault, "SELECT pg_advisory_xact_lock(1)", authorize), twoLabels},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			CheckPostgres(t, Postgres{URL: url, Schema: postgres.OneRowSchema}, c.newGate, c.options...)
		})
	}
	t.Run("ignored columns and seed rows", func(t *testing.T) {
		t.Parallel()
		CheckPostgres(t, Postgres{url, postgres.OneRowSchema + extras, []string{"generations.took"}}, postgres.NewOneRow, tiny...)
	})
}

func TestNothingDoubtfulPassesOnPostgres(t *testing.T) {
	needs.CI(t)
	url := needs.Postgres(t)
	plain, sound := Postgres{URL: url, Schema: postgres.OneRowSchema}, labelling(sql.LevelDefault, authorize)
	withCache := func(db *sql.DB) gate.Gate { return cached{postgres.NewOneRow(db), db, map[gate.ID]bool{}} }
	for name, c := range map[string]struct {
		postgres Postgres
		newGate  func(*sql.DB) gate.Gate
		options  []Option
		message  string
	}{
		"a restart that empties memory": {plain, withCache, []Option{WholeCalls(), Set("bounds.instances=1")},
			`(?s)\[sealed-auth-count-unchanged\].*RESTART.*fencetest.WholeCalls\(\)\)`},
		"attempts that are mixed up": {plain, labelling(sql.LevelDefault, strings.Replace(authorize, "attempt = $1", "$1 <> ''", 1)), nil,
			`(?s)two-attempts: violated.*\[only-matching-yes-authorizes\]`},
		"a wrong statement": {plain, labelling(sql.LevelDefault, "SELECT FROM nowhere"), tiny, `(?s)\[gate-answers\].*relation "nowhere" does not exist`},
		"a hang":            {plain, labelling(sql.LevelDefault, "SELECT pg_sleep(60)"), append(slices.Clip(tiny), Timeout(time.Second)), `(?s)\[gate-answers\].*it hung`},
		"a random number":   {Postgres{URL: url, Schema: postgres.OneRowSchema + extras}, sound, tiny, `state\.data\.generations\[0\]\.took`},
		"an unknown column": {Postgres{url, postgres.OneRowSchema, []string{"created"}}, sound, tiny, `no column "created" to ignore`},
		"a wrong schema":    {Postgres{URL: url, Schema: "CREATE TABEL"}, sound, tiny, `the schema: .*syntax error`},
		"no URL":            {Postgres{}, sound, tiny, `no URL`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needs.Failure(t, c.message, func(t testing.TB) { CheckPostgres(t, c.postgres, c.newGate, c.options...) })
		})
	}
	t.Run("a race between memory and a statement, which replays", func(t *testing.T) {
		t.Parallel()
		tiny := append(slices.Clip(tiny), Set("bounds.instances=1"))
		message := needs.Failure(t, `(?s)\[sealed-auth-count-unchanged\].*no fault is needed.*Repeat: `, func(t testing.TB) { CheckPostgres(t, plain, withCache, tiny...) })
		steps, _ := strconv.Unquote(regexp.MustCompile(`ReplayPostgres\(t, postgres, newGate, (".*?")`).FindStringSubmatch(message)[1])
		needs.Failure(t, `\[sealed-auth-count-unchanged\]`, func(t testing.TB) { ReplayPostgres(t, plain, withCache, steps, tiny...) })
	})
}

func TestPostgresIsLeftAsItWas(t *testing.T) {
	needs.CI(t)
	url := needs.Postgres(t)
	server, err := sql.Open("pgx", url)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	used := map[string]bool{}
	t.Run("check", func(t *testing.T) {
		CheckPostgres(t, Postgres{URL: url, Schema: postgres.OneRowSchema}, func(db *sql.DB) postgres.OneRow {
			var name string
			if err := db.QueryRow("SELECT current_database()").Scan(&name); err != nil {
				t.Error(err)
			}
			used[name] = true
			return postgres.NewOneRow(db)
		}, tiny...)
	})
	for name := range used {
		var left bool
		if err := server.QueryRow("SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)", name).Scan(&left); left || err != nil {
			t.Errorf("the gate worked in the database %s, which is still there (%v)", name, err)
		}
	}
	if len(used) == 0 || used["postgres"] {
		t.Errorf("the gate worked in the databases %v", used)
	}
}
