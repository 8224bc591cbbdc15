package fencetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// The faults of this file hide in orders that lie next to those which a search of a store leaves out.

const oneRunSchema = `
CREATE TABLE run (status text, auths int, opened_at timestamptz, stale bool, holder text, leased_until timestamptz);
INSERT INTO run VALUES ('absent', 0, NULL, false, NULL, NULL)`

const (
	authorizeIfOpen = "UPDATE run SET auths = 1 WHERE status = 'open' AND auths = 0 RETURNING 1"
	authorizeAnyway = "UPDATE run SET auths = 1 RETURNING 1"
	mayAuthorize    = "SELECT 1 FROM run WHERE status = 'open' AND auths = 0"
	sealAndCount    = "UPDATE run SET status = 'sealed' RETURNING auths"
	isOldAndOpen    = "status = 'open' AND opened_at < now() - interval '1h'"
)

// A query runs a statement. It gives the number in the row that came back, or -1 if none did.
type query func(sql string) int

// A plan is the calls of a service on one run. Those that it leaves out are sound.
type plan struct {
	label      func(query) (accepted bool)
	seal       func(query) (auths int)
	background func(query)
	// With inTransaction, the job's statements share one. With impatient, a seal that counts -1 fails.
	inTransaction, impatient bool
}

type oneRun struct {
	pool *pgxpool.Pool
	plan `fencesim:"-"`
}

func (p plan) newGate(urls URLs) (*oneRun, error) {
	pool, err := pgxpool.New(context.Background(), urls.Postgres)
	return &oneRun{pool, p}, err
}

func (g *oneRun) Close() { g.pool.Close() }

type queryer interface {
	QueryRow(context.Context, string, ...any) pgx.Row
}

// queryOn keeps the first error, after which every statement seems to succeed, so that loops end.
func queryOn(ctx context.Context, db queryer, failure *error) query {
	return func(sql string) (number int) {
		err := *failure
		if err == nil {
			err = db.QueryRow(ctx, sql).Scan(&number)
		}
		if errors.Is(err, pgx.ErrNoRows) {
			return -1
		}
		*failure = err
		return number
	}
}

func (g *oneRun) Open(ctx context.Context, _ gate.ID, _ string) (err error) {
	queryOn(ctx, g.pool, &err)("UPDATE run SET status = 'open', opened_at = now() WHERE status = 'absent'")
	return err
}

func (g *oneRun) Label(ctx context.Context, _ gate.ID, _, _ string) (_ gate.Result, err error) {
	q := queryOn(ctx, g.pool, &err)
	if g.label == nil && q(authorizeIfOpen) > 0 || g.label != nil && g.label(q) {
		return gate.Accept, err
	}
	return gate.Reject, err
}

func (g *oneRun) Seal(ctx context.Context, _ gate.ID) (auths int, err error) {
	if g.seal == nil {
		auths = queryOn(ctx, g.pool, &err)(sealAndCount)
	} else {
		auths = g.seal(queryOn(ctx, g.pool, &err))
	}
	if g.impatient && auths < 0 {
		return 0, gate.ErrFailed
	}
	return auths, err
}

func (g *oneRun) Background(ctx context.Context) (err error) {
	if g.inTransaction {
		return pgx.BeginFunc(ctx, g.pool, func(tx pgx.Tx) (err error) {
			g.background(queryOn(ctx, tx, &err))
			return err
		})
	}
	if g.background != nil {
		g.background(queryOn(ctx, g.pool, &err))
	}
	return err
}

func (g *oneRun) Read(ctx context.Context, _ gate.ID) (record gate.Record, err error) {
	err = g.pool.QueryRow(ctx, "SELECT status, auths FROM run").Scan(&record.Status, &record.Auths)
	return record, err
}

// holding does some work under a lock on the run, which is a lease if it has a length.
func holding(q query, holder, length string, work func(waited bool)) {
	take := "UPDATE run SET holder = '" + holder + "', leased_until = " + length + " WHERE holder IS NULL OR leased_until < now() RETURNING 1"
	waited := false
	for q(take) < 0 {
		waited = true
		time.Sleep(time.Millisecond)
	}
	work(waited)
	q("UPDATE run SET holder = NULL, leased_until = NULL WHERE holder = '" + holder + "'")
}

// afterWaiting has a label that trusts, once it has waited for the lock, what it had read before.
func afterWaiting(trusts bool) plan {
	return plan{
		label: func(q query) (accepted bool) {
			may := q(mayAuthorize) > 0
			holding(q, "label", "NULL", func(waited bool) {
				accepted = may && (waited && trusts || q(mayAuthorize) > 0) && q(authorizeAnyway) > 0
			})
			return accepted
		},
		seal: func(q query) (auths int) {
			holding(q, "seal", "NULL", func(bool) { auths = q(sealAndCount) })
			return auths
		},
	}
}

// halfFenced has each write test something, but a label that has lost its lease can still get in between
// a seal's count and its write. Neither call can run whole within the other for that.
func halfFenced() plan {
	const lease = "now() + '30s'"
	return plan{
		label: func(q query) (accepted bool) {
			holding(q, "label", lease, func(bool) { accepted = q(authorizeIfOpen) > 0 })
			return accepted
		},
		seal: func(q query) (auths int) {
			for sealed := false; !sealed; {
				holding(q, "seal", lease, func(bool) {
					auths = q("SELECT auths FROM run")
					sealed = q("UPDATE run SET status = 'sealed' WHERE holder = 'seal' RETURNING 1") >= 0
				})
			}
			return auths
		},
	}
}

// It is not parallel, as it would then run beside the goroutines that later tests leave behind, which slow it.
func TestFaultsBesideTheOrdersThatAreLeftOut(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: oneRunSchema}
	reaper := func(write string) plan {
		return plan{background: func(q query) {
			if q("SELECT 1 FROM run WHERE "+isOldAndOpen) > 0 {
				q(write)
			}
		}}
	}
	racyOnceStale := plan{
		background: func(q query) { q("UPDATE run SET stale = true WHERE " + isOldAndOpen) },
		label: func(q query) bool {
			if q(mayAuthorize+" AND stale") > 0 {
				return q(authorizeAnyway) > 0
			}
			return q(authorizeIfOpen) > 0
		},
	}
	// There, now() is the time of an earlier step, which has not read it.
	lateInTransaction := plan{inTransaction: true, background: func(q query) {
		q(mayAuthorize)
		if q("SELECT 1 FROM run WHERE "+isOldAndOpen) > 0 {
			q("UPDATE run SET status = 'open'")
		}
	}}
	failsWhileLeased := func(length string) plan {
		return plan{impatient: true, seal: func(q query) int {
			if q("UPDATE run SET leased_until = "+length+" WHERE coalesce(leased_until < now(), true) RETURNING 1") < 0 {
				return -1
			}
			return q("UPDATE run SET status = 'sealed', leased_until = NULL RETURNING auths")
		}}
	}
	const crash = "faults.restarts.log=1 bounds.overlap=1"
	for name, c := range map[string]struct {
		plan
		set, failure string
	}{
		"a job that reopens an old run":     {reaper("UPDATE run SET status = 'open'"), "faults.background=1", `\[seal-is-terminal\].*wait\(1h\)`},
		"a job that looks again":            {reaper("UPDATE run SET status = 'open' WHERE status = 'open'"), "faults.background=1", ""},
		"a job in a transaction":            {lateInTransaction, "faults.background=1", `\[seal-is-terminal\].*wait\(1h\)`},
		"a seal that fails for a while":     {failsWhileLeased("now() + '30s'"), crash, ""},
		"a seal that fails for good":        {failsWhileLeased("'infinity'"), crash, "it failed, though no other call had overlapped it"},
		"a race only once a run is stale":   {racyOnceStale, "faults.background=1", `\[sealed-auth-count-unchanged\].*wait\(1h\).*stale = true`},
		"a label that remembers its wait":   {afterWaiting(true), "", `\[sealed-auth-count-unchanged\]`},
		"a label that forgets its wait":     {afterWaiting(false), "", ""},
		"a lost lease within another lease": {halfFenced(), "", `\[sealed-auth-count-unchanged\].*wait\(30s\)`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := func(t testing.TB) {
				CheckStores(t, stores, c.newGate, append(slices.Clip(tiny), Set("bounds.overlap=2"), Set(strings.Fields(c.set)...))...)
			}
			if c.failure == "" {
				check(t)
			} else {
				needs.Failure(t, "(?s)"+c.failure, check)
			}
		})
	}
}
