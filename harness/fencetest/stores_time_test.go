package fencetest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
)

const timedSchema = `
CREATE TABLE runs (job text, n int, status text, hash text, auths int DEFAULT 0, PRIMARY KEY (job, n),
                   leased_until timestamptz, sealed_on date, sealed_unix bigint, note text)`

// timed is a service on pgx that is sound as long as its sealed runs are kept. The tests vary it.
type timed struct {
	pool *pgxpool.Pool
	ways `fencesim:"-"`
}

type ways struct {
	// note is stored by a seal, and purge is the background job.
	note  func(*timed) string
	purge func(context.Context, *timed) error
	// ownClock takes a label's lease by time.Now, and not by now(). Without leases there is none.
	leases, ownClock bool
	// fenced has a label's write test the run again, and hurries gives up after a slow statement.
	fenced, hurries bool
}

func (w ways) newGate(urls URLs) (*timed, error) {
	pool, err := pgxpool.New(context.Background(), urls.Postgres)
	return &timed{pool, w}, err
}

func (g *timed) Close() { g.pool.Close() }

func (g *timed) exec(ctx context.Context, sql string, values ...any) error {
	_, err := g.pool.Exec(ctx, sql, values...)
	return err
}

// now is an argument that is NULL where the server's clock is to serve.
func (g *timed) now() any {
	if g.ownClock {
		return time.Now()
	}
	return nil
}

func (g *timed) Open(ctx context.Context, id gate.ID, hash string) error {
	return g.exec(ctx, "INSERT INTO runs (job, n, status, hash) VALUES ($1, $2, 'open', $3) ON CONFLICT DO NOTHING", id.Attempt, id.Generation, hash)
}

func (g *timed) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	const run = " WHERE job = $1 AND n = $2 AND hash = $3 AND auths = 0 AND "
	fence := "status = 'open'"
	if g.leases {
		began := time.Now()
		var until time.Time
		lease := "UPDATE runs SET leased_until = coalesce($4, now()) + '30s'" + run + fence + " RETURNING leased_until"
		err := g.pool.QueryRow(ctx, lease, id.Attempt, id.Generation, hash, g.now()).Scan(&until)
		if errors.Is(err, pgx.ErrNoRows) {
			return gate.Reject, nil
		} else if err != nil {
			return "", err
		}
		if g.ownClock && time.Now().After(until) || g.hurries && time.Since(began) > time.Minute {
			return "", gate.ErrFailed
		}
		if !g.fenced {
			fence = "true"
		}
	}
	tag, err := g.pool.Exec(ctx, "UPDATE runs SET auths = 1, leased_until = NULL"+run+fence, id.Attempt, id.Generation, hash)
	return []gate.Result{gate.Reject, gate.Accept}[tag.RowsAffected()], err
}

func (g *timed) Seal(ctx context.Context, id gate.ID) (auths int, err error) {
	const seal = `INSERT INTO runs (job, n, status, sealed_on, sealed_unix, note) VALUES ($1, $2, 'sealed', CURRENT_DATE, $3, $4)
		ON CONFLICT (job, n) DO UPDATE SET status = 'sealed', sealed_on = excluded.sealed_on, sealed_unix = $3, note = $4
		WHERE coalesce(runs.leased_until < coalesce($5, now()), true) RETURNING auths`
	var note string
	if g.note != nil {
		note = g.note(g)
	}
	for {
		err := g.pool.QueryRow(ctx, seal, id.Attempt, id.Generation, time.Now().Unix(), note, g.now()).Scan(&auths)
		if !errors.Is(err, pgx.ErrNoRows) {
			return auths, err
		}
	}
}

func (g *timed) Background(ctx context.Context) error {
	if g.purge == nil {
		return nil
	}
	return g.purge(ctx, g)
}

func (g *timed) Read(ctx context.Context, id gate.ID) (record gate.Record, err error) {
	err = g.pool.QueryRow(ctx, "SELECT status, auths FROM runs WHERE job = $1 AND n = $2", id.Attempt, id.Generation).Scan(&record.Status, &record.Auths)
	if errors.Is(err, pgx.ErrNoRows) {
		return record, nil
	}
	return record, err
}

// purgeWhere deletes by a condition, whose argument comes from the clock.
func purgeWhere(condition string, argument func() any) ways {
	return ways{purge: func(ctx context.Context, g *timed) error {
		return g.exec(ctx, "DELETE FROM runs WHERE "+condition, argument())
	}}
}

// purgeInProcess reads a column, and compares it with the process's own clock.
func purgeInProcess(column string) ways {
	return ways{purge: func(ctx context.Context, g *timed) error {
		var sealed time.Time
		err := g.pool.QueryRow(ctx, "SELECT "+column+" FROM runs WHERE status = 'sealed' LIMIT 1").Scan(&sealed)
		if errors.Is(err, pgx.ErrNoRows) || err == nil && time.Since(sealed) < 48*time.Hour {
			return nil
		}
		return errors.Join(err, g.exec(ctx, "DELETE FROM runs WHERE status = 'sealed'"))
	}}
}

func TestTimeOnAStore(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: timedSchema}
	const (
		purging  = "design.seal=own-clock faults.background=1 bounds.overlap=1"
		reopened = `(?s)violated.*wait\(%s\).*DELETE FROM runs.*open\(g1\)`
		stalled  = `(?s)violated.*RETURNING leased_until.*wait\(30s\).*'sealed'.*SET auths = 1`
		encoded  = "(?s)inconclusive.*a timer, or makes a date or a number of its own clock"
	)
	byDate := purgeWhere("sealed_on < CURRENT_DATE - $1::int", func() any { return 7 })
	byUnixTime := purgeWhere("sealed_unix < $1", func() any { return time.Now().Add(-time.Hour).Unix() })
	for name, c := range map[string]struct {
		ways
		set, failure string
	}{
		"a date column":                     {byDate, purging, fmt.Sprintf(reopened, "7d5s")},
		"a date column, and a short delay":  {byDate, purging + " bounds.max-delay=1m", ""},
		"a Unix time":                       {byUnixTime, purging, fmt.Sprintf(reopened, "1h0m5s")},
		"a time that the process compares":  {purgeInProcess("to_timestamp(sealed_unix)"), purging, fmt.Sprintf(reopened, "2d")},
		"a lease by now()":                  {ways{leases: true}, "", stalled},
		"a lease by time.Now":               {ways{leases: true, ownClock: true}, "", stalled},
		"a lease, and a write that is sure": {ways{leases: true, ownClock: true, fenced: true}, "", ""},
		"a date that the process compares":  {purgeInProcess("sealed_on"), purging, encoded},
		"a call that times itself":          {ways{leases: true, fenced: true, hurries: true}, "bounds.overlap=1", "(?s)inconclusive.*label keeps a reading"},
		"a hash of the month": {ways{note: func(*timed) string {
			return fmt.Sprintf("%.4x", sha256.Sum256([]byte(time.Now().Format("2006-01"))))
		}}, "bounds.overlap=1", encoded},
		"a timer": {ways{note: func(g *timed) string {
			time.AfterFunc(time.Hour, func() { _ = g.exec(context.Background(), "DELETE FROM runs") })
			return ""
		}}, "bounds.overlap=1", encoded},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := func(t testing.TB) {
				CheckStores(t, stores, c.newGate, append(slices.Clip(tiny), Set("bounds.instances=1", "bounds.jumps=1"), Set(strings.Fields(c.set)...))...)
			}
			if c.failure == "" {
				check(t)
			} else {
				needs.Failure(t, c.failure, check)
			}
		})
	}
}

func TestRealClockSparesTheRehearsal(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: timedSchema}
	dated := ways{note: func(*timed) string { return time.Now().Format("2006") }}
	s := onStores(t, stores, dated.newGate, append(slices.Clip(tiny), Set("bounds.overlap=1"), RealClock()))
	result, err := harness.Checker{NoExplain: true}.Check(t.Context(), protocol.Of(s.scenarios()[0]))
	s.must(t, err)
	if result.Verdict != reports.Holds || !strings.Contains(fmt.Sprint(result), "time decides nothing") {
		t.Errorf("the result is %+v", result)
	}
}

func TestACounterexampleOnAStoreReplays(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: timedSchema}
	const steps = "seal-timer(g1); deliver seal(g1); resume seal(g1); resume seal(g1); wait(8d); background; resume background; deliver open(g1); resume open(g1)"
	purging := purgeWhere("sealed_on < CURRENT_DATE - $1::int", func() any { return 7 })
	needs.Failure(t, `(?s)seal-is-terminal.*DELETE FROM runs[^\n]*1 row`, func(t testing.TB) {
		ReplayStores(t, stores, purging.newGate, steps, append(slices.Clip(tiny), Set("design.seal=own-clock", "faults.background=1"))...)
	})
}
