package fencetest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

const timedSchema = `
CREATE TABLE runs (job text, n int, status text, hash text, auths int DEFAULT 0, PRIMARY KEY (job, n),
                   leased_until timestamptz, sealed_on date, sealed_unix bigint, note text)`

// timed is a service on pgx that is sound as long as its sealed runs are kept. The tests vary it.
type timed struct {
	pool *pgxpool.Pool
	ways `fencesim:"-"`
	// sealedAt is what some of them remember.
	sealedAt atomic.Pointer[time.Time]
}

type ways struct {
	// note is stored by a seal, and an open that finds it expired deletes the run. Purge is the background job.
	note    func(*timed) string
	expired func(g *timed, note string) bool
	purge   func(context.Context, *timed) error
	// leases has a label take one, fenced has its write test the run again, and releases gives it up after an error.
	leases, fenced, releases bool
	// around runs a label.
	around func(ctx context.Context, label func(context.Context) (gate.Result, error)) (gate.Result, error)
}

func (w ways) newGate(urls URLs) (*timed, error) {
	pool, err := pgxpool.New(context.Background(), urls.Postgres)
	return &timed{pool: pool, ways: w}, err
}

func (g *timed) Close() { g.pool.Close() }

func (g *timed) exec(ctx context.Context, sql string, values ...any) error {
	_, err := g.pool.Exec(ctx, sql, values...)
	return err
}

func (g *timed) Open(ctx context.Context, id gate.ID, hash string) error {
	var note string
	if g.expired != nil && g.pool.QueryRow(ctx, "SELECT note FROM runs WHERE status = 'sealed'").Scan(&note) == nil && g.expired(g, note) {
		if err := g.exec(ctx, "DELETE FROM runs"); err != nil {
			return err
		}
	}
	return g.exec(ctx, "INSERT INTO runs (job, n, status, hash) VALUES ($1, $2, 'open', $3) ON CONFLICT DO NOTHING", id.Attempt, id.Generation, hash)
}

func (g *timed) Label(ctx context.Context, id gate.ID, hash, _ string) (gate.Result, error) {
	label := func(ctx context.Context) (gate.Result, error) { return g.authorize(ctx, id, hash) }
	if g.around != nil {
		return g.around(ctx, label)
	}
	return label(ctx)
}

func (g *timed) authorize(ctx context.Context, id gate.ID, hash string) (gate.Result, error) {
	const run = " WHERE job = $1 AND n = $2 AND hash = $3 AND auths = 0 AND "
	fence := "status = 'open'"
	if g.leases {
		var until time.Time
		lease := "UPDATE runs SET leased_until = $4::timestamptz + '30s'" + run + fence + " RETURNING leased_until"
		err := g.pool.QueryRow(ctx, lease, id.Attempt, id.Generation, hash, time.Now()).Scan(&until)
		if errors.Is(err, pgx.ErrNoRows) {
			return gate.Reject, nil
		} else if err != nil {
			return "", err
		}
		if time.Now().After(until) {
			return "", gate.ErrFailed
		}
		if !g.fenced {
			fence = "true"
		}
	}
	tag, err := g.pool.Exec(ctx, "UPDATE runs SET auths = 1, leased_until = NULL"+run+fence, id.Attempt, id.Generation, hash)
	if err != nil && g.releases {
		_ = g.exec(context.WithoutCancel(ctx), "UPDATE runs SET leased_until = NULL")
	}
	return []gate.Result{gate.Reject, gate.Accept}[tag.RowsAffected()], err
}

func (g *timed) Seal(ctx context.Context, id gate.ID) (auths int, err error) {
	const seal = `INSERT INTO runs (job, n, status, sealed_on, sealed_unix, note) VALUES ($1, $2, 'sealed', CURRENT_DATE, $3, $4)
		ON CONFLICT (job, n) DO UPDATE SET status = 'sealed', sealed_on = excluded.sealed_on, sealed_unix = $3, note = $4
		WHERE coalesce(runs.leased_until < $5, true) RETURNING auths`
	var note string
	if g.note != nil {
		note = g.note(g)
	}
	for {
		err := g.pool.QueryRow(ctx, seal, id.Attempt, id.Generation, time.Now().Unix(), note, time.Now()).Scan(&auths)
		if !errors.Is(err, pgx.ErrNoRows) {
			return auths, err
		}
		time.Sleep(time.Second / 2)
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

var (
	byDate     = purgeWhere("sealed_on < CURRENT_DATE - $1::int", func() any { return 7 })
	byUnixTime = purgeWhere("sealed_unix < $1", func() any { return time.Now().Add(-time.Hour).Unix() })
)

// inBase64 keeps the time of a seal in a form that no proxy knows. Only a late open looks at it.
var inBase64 = ways{
	note: func(*timed) string {
		return base64.StdEncoding.EncodeToString([]byte(time.Now().Format(time.DateTime)))
	},
	expired: func(_ *timed, note string) bool {
		text, _ := base64.StdEncoding.DecodeString(note)
		sealed, _ := time.ParseInLocation(time.DateTime, string(text), time.Local)
		return time.Since(sealed) > 7*time.Minute
	},
}

// byHour keeps a sealed run for so many hours after that of its seal.
func byHour(kept int64) ways {
	hour := func() int64 { return time.Now().Unix() / 3600 }
	return ways{
		note: func(*timed) string { return strconv.FormatInt(hour(), 10) },
		expired: func(_ *timed, note string) bool {
			sealed, _ := strconv.ParseInt(note, 10, 64)
			return hour() > sealed+kept
		},
	}
}

var inMemoryOnly = ways{
	note: func(g *timed) string {
		g.sealedAt.CompareAndSwap(nil, new(time.Now()))
		return ""
	},
	expired: func(g *timed, _ string) bool { return time.Since(*g.sealedAt.Load()) > time.Minute },
}

// afterAnHour has a timer do something an hour after a seal.
func afterAnHour(work func(*timed)) ways {
	return ways{
		note: func(g *timed) string {
			g.sealedAt.Store(&time.Time{})
			time.AfterFunc(time.Hour, func() { work(g) })
			return ""
		},
		expired: func(g *timed, _ string) bool { return g.sealedAt.Load() == nil },
	}
}

// timingOut gives a label five seconds. One that guesses takes an error to mean that nothing was written.
func timingOut(guesses bool) ways {
	return ways{around: func(ctx context.Context, label func(context.Context) (gate.Result, error)) (gate.Result, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		result, err := label(ctx)
		if err != nil && guesses {
			return gate.Reject, nil
		}
		return result, err
	}}
}

// timingItself guesses likewise after a slow statement, by a reading of the clock that it sends nowhere.
var timingItself = ways{around: func(ctx context.Context, label func(context.Context) (gate.Result, error)) (gate.Result, error) {
	began := time.Now()
	result, err := label(ctx)
	if time.Since(began) > time.Minute {
		return gate.Reject, nil
	}
	return result, err
}}

var sleeping = ways{around: func(ctx context.Context, label func(context.Context) (gate.Result, error)) (gate.Result, error) {
	time.Sleep(time.Second + rand.N(time.Hour))
	<-time.After(time.Hour)
	return label(ctx)
}}

func TestTimeOnAStore(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: timedSchema}
	const (
		lateOpen = "design.seal=own-clock bounds.overlap=1"
		purging  = lateOpen + " faults.background=1"
		promptly = " bounds.max-delay=10s"
		reopened = `(?s)violated.*wait\(%s\).*DELETE FROM runs.*INSERT INTO runs`
		stalled  = `(?s)violated.*RETURNING leased_until.*wait\(30s\).*'sealed'.*SET auths = 1`
		guessed  = `(?s)violated.*wait\(%s\).*returns reject`
	)
	forgetting := afterAnHour(func(g *timed) { g.sealedAt.Store(nil) })
	deleting := afterAnHour(func(g *timed) { _ = g.exec(context.Background(), "DELETE FROM runs") })
	releasing := ways{leases: true, releases: true, around: timingOut(false).around}
	for name, c := range map[string]struct {
		ways
		set, failure string
	}{
		"a date column":                       {byDate, purging, fmt.Sprintf(reopened, "7d1s")},
		"a rare path, with a time in base64":  {inBase64, lateOpen, fmt.Sprintf(reopened, "7m")},
		"a rare path, and a short delay":      {inBase64, lateOpen + promptly, ""},
		"the number of the hour":              {byHour(0), lateOpen + promptly, fmt.Sprintf(reopened, "1s")},
		"the hour, with one to spare":         {byHour(1), lateOpen + promptly, ""},
		"a time in memory":                    {inMemoryOnly, lateOpen, fmt.Sprintf(reopened, "1m")},
		"a time in memory, and a short delay": {inMemoryOnly, lateOpen + promptly, ""},
		"a timer that forgets":                {forgetting, lateOpen, fmt.Sprintf(reopened, "1h")},
		"a timer, and a short delay":          {forgetting, lateOpen + promptly, ""},
		"a timer that deletes":                {deleting, lateOpen, `(?s)violated.*wait\(1h\).*statements outside its calls.*DELETE FROM runs`},
		"a timeout that is taken for a no":    {timingOut(true), "", fmt.Sprintf(guessed, "5s")},
		"a timeout that is passed on":         {timingOut(false), "", ""},
		"a write that outlives its timeout":   {releasing, promptly, `(?s)violated.*times out.*leased_until = NULL.*'sealed'.*SET auths = 1`},
		"a call that times itself":            {timingItself, "bounds.overlap=1", fmt.Sprintf(guessed, "1m")},
		"a call that sleeps":                  {sleeping, "", ""},
		"a lease that stalls":                 {ways{leases: true}, "", stalled},
		"a lease, and a write that is sure":   {ways{leases: true, fenced: true}, "", ""},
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

func TestOnTheRealClockTimesAreTranslated(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: timedSchema}
	late := Set("bounds.instances=1", "bounds.overlap=1", "design.seal=own-clock", "faults.background=1")
	needs.Failure(t, `(?s)violated.*wait\(1h0m5s\).*DELETE FROM runs.*RealClock`, func(t testing.TB) {
		CheckStores(t, stores, byUnixTime.newGate, append(slices.Clip(tiny), late, RealClock())...)
	})
}

func TestACounterexampleOnAStoreReplays(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: timedSchema}
	const steps = "seal-timer(g1); deliver seal(g1); resume seal(g1); resume seal(g1); wait(8d); background; resume background; resume background; " +
		"deliver open(g1); resume open(g1); resume open(g1)"
	needs.Failure(t, `(?s)seal-is-terminal.*DELETE FROM runs[^\n]*1 row`, func(t testing.TB) {
		ReplayStores(t, stores, byDate.newGate, steps, append(slices.Clip(tiny), Set("design.seal=own-clock", "faults.background=1"))...)
	})
}
