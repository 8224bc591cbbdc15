// Package postgres has two sound ways to build a fence on PostgreSQL, at READ COMMITTED.
// Its tests check them on a real server, beside three that look sound and are not.
package postgres

import (
	"context"
	"database/sql"
	"errors"

	"github.com/fencesim/fencesim/model/fence/gate"
)

// OneRowSchema keeps the status and the auth in one row.
const OneRowSchema = `
CREATE TABLE generations (
    attempt    text,
    generation int,
    status     text NOT NULL,
    hash       text,
    auths      int NOT NULL DEFAULT 0,
    PRIMARY KEY (attempt, generation)
);`

// OneRow fences with one conditional UPDATE. A statement that has waited for the row tests its
// condition again on the row's newest version.
type OneRow struct{ db *sql.DB }

// NewOneRow returns the gate on a database with OneRowSchema.
func NewOneRow(db *sql.DB) OneRow { return OneRow{db} }

// Open inserts the row if it is absent.
func (g OneRow) Open(ctx context.Context, id gate.ID, hash string) error {
	return open(ctx, g.db, id, hash)
}

// Label authorizes in the statement that tests the fence.
func (g OneRow) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" {
		return gate.Reject, nil
	}
	result, err := g.db.ExecContext(ctx, `
		UPDATE generations SET auths = 1
		WHERE attempt = $1 AND generation = $2 AND status = 'open' AND hash = $3 AND auths = 0`, id.Attempt, id.Generation, hash)
	return acceptedIf(result, err, gate.Reject)
}

// Seal writes a tombstone if the open has not come yet.
func (g OneRow) Seal(ctx context.Context, id gate.ID) (auths int, err error) {
	err = g.db.QueryRowContext(ctx, seal+" RETURNING auths", id.Attempt, id.Generation).Scan(&auths)
	return auths, err
}

// Read returns a generation's record.
func (g OneRow) Read(ctx context.Context, id gate.ID) (gate.Record, error) {
	return read(ctx, g.db, id, "SELECT status, auths FROM generations WHERE attempt = $1 AND generation = $2")
}

const seal = `
	INSERT INTO generations (attempt, generation, status) VALUES ($1, $2, 'sealed')
	ON CONFLICT (attempt, generation) DO UPDATE SET status = 'sealed'`

func open(ctx context.Context, db *sql.DB, id gate.ID, hash string) error {
	_, err := db.ExecContext(ctx, `
		INSERT INTO generations (attempt, generation, status, hash) VALUES ($1, $2, 'open', $3)
		ON CONFLICT DO NOTHING`, id.Attempt, id.Generation, hash)
	return err
}

func read(ctx context.Context, db *sql.DB, id gate.ID, query string) (record gate.Record, err error) {
	if err = db.QueryRowContext(ctx, query, id.Attempt, id.Generation).Scan(&record.Status, &record.Auths); errors.Is(err, sql.ErrNoRows) {
		return gate.Record{Status: gate.Absent}, nil
	}
	return record, err
}

// acceptedIf is Accept if the statement wrote a row.
func acceptedIf(result sql.Result, err error, otherwise gate.Result) (gate.Result, error) {
	if err != nil {
		return "", err
	}
	if rows, err := result.RowsAffected(); rows == 0 {
		return otherwise, err
	}
	return gate.Accept, nil
}
