package postgres

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// Each of these gates differs from SharedLock in one method.

const isOpen = "SELECT FROM generations WHERE attempt = $1 AND generation = $2 AND status = 'open' AND hash = $3"

// selectThenInsert looks at the status in one statement, and writes the auth in the next.
type selectThenInsert struct{ SharedLock }

func (g selectThenInsert) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" {
		return gate.Reject, nil
	}
	if err := g.db.QueryRowContext(ctx, isOpen, id.Attempt, id.Generation, hash).Scan(); errors.Is(err, sql.ErrNoRows) {
		return gate.Reject, nil
	} else if err != nil {
		return "", err
	}
	result, err := g.db.ExecContext(ctx, "INSERT INTO auths VALUES ($1, $2) ON CONFLICT DO NOTHING", id.Attempt, id.Generation)
	return acceptedIf(result, err, gate.Duplicate)
}

// insertWhereExists does both in one statement, which locks nothing and commits a moment later.
type insertWhereExists struct{ SharedLock }

func (g insertWhereExists) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" {
		return gate.Reject, nil
	}
	result, err := g.db.ExecContext(ctx,
		"INSERT INTO auths SELECT $1, $2 WHERE EXISTS ("+isOpen+") ON CONFLICT DO NOTHING", id.Attempt, id.Generation, hash)
	return acceptedIf(result, err, gate.Reject)
}

// countInTheUpdate waits for the labels, but counts from the snapshot that it took before the wait.
type countInTheUpdate struct{ SharedLock }

func (g countInTheUpdate) Seal(ctx context.Context, id gate.ID) (auths int, err error) {
	err = g.db.QueryRowContext(ctx, seal+" RETURNING ("+countAuths+")", id.Attempt, id.Generation).Scan(&auths)
	return auths, err
}

func TestEachFaultyGateIsCaughtForItsOwnRace(t *testing.T) {
	needs.CI(t)
	postgres := fencetest.Postgres{URL: needs.Postgres(t), Schema: SharedLockSchema}
	for name, c := range map[string]struct {
		newGate func(*sql.DB) gate.Gate
		race    string
	}{
		"select, then insert": {func(db *sql.DB) gate.Gate { return selectThenInsert{NewSharedLock(db)} },
			`SELECT FROM generations [^\n]* ⇒ found.*INSERT INTO auths VALUES .* ⇒ 1 row.*> \d+ .*returns`},
		"insert where exists": {func(db *sql.DB) gate.Gate { return insertWhereExists{NewSharedLock(db)} },
			`INSERT INTO auths SELECT .* ⇒ 1 row.*SELECT count\(\*\) FROM auths .* ⇒ \[0\].*COMMIT, returns accept`},
		"count in the update": {func(db *sql.DB) gate.Gate { return countInTheUpdate{NewSharedLock(db)} },
			`FOR SHARE ⇒ .*RETURNING [^\n]* ⇒ waits for a lock.*(?i:COMMIT), returns accept.*RETURNING [^\n]* ⇒ \[0\].*COMMIT, returns 0`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needs.Failure(t, `(?s)\[sealed-auth-count-unchanged\].*`+c.race+`.*g1.auths stays 0, as its seal reported.*no fault is needed`, func(t testing.TB) {
				fencetest.CheckPostgres(t, postgres, c.newGate)
			})
		})
	}
}
