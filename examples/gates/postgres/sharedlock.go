package postgres

import (
	"context"
	"database/sql"
	"errors"

	"github.com/fencesim/fencesim/model/fence/gate"
)

// SharedLockSchema keeps the auths in a table of their own, whose key makes a label idempotent.
const SharedLockSchema = `
CREATE TABLE generations (
    attempt    text,
    generation int,
    status     text NOT NULL,
    hash       text,
    PRIMARY KEY (attempt, generation)
);
CREATE TABLE auths (
    attempt    text,
    generation int,
    PRIMARY KEY (attempt, generation)
);`

const countAuths = "SELECT count(*) FROM auths WHERE attempt = $1 AND generation = $2"

// SharedLock fences with a lock on the generation's row, which labels share and a seal must wait for.
type SharedLock struct{ db *sql.DB }

// NewSharedLock returns the gate on a database with SharedLockSchema.
func NewSharedLock(db *sql.DB) SharedLock { return SharedLock{db} }

// Open inserts the row if it is absent.
func (g SharedLock) Open(ctx context.Context, id gate.ID, hash string) error {
	return open(ctx, g.db, id, hash)
}

// Label holds the row FOR SHARE from its look at the fence to its commit.
func (g SharedLock) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" {
		return gate.Reject, nil
	}
	tx, err := g.db.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer tx.Rollback() //nolint:errcheck // it only fails after the commit

	err = tx.QueryRowContext(ctx, `
		SELECT FROM generations
		WHERE attempt = $1 AND generation = $2 AND status = 'open' AND hash = $3 FOR SHARE`, id.Attempt, id.Generation, hash).Scan()
	if errors.Is(err, sql.ErrNoRows) {
		return gate.Reject, nil
	} else if err != nil {
		return "", err
	}
	inserted, err := tx.ExecContext(ctx, "INSERT INTO auths VALUES ($1, $2) ON CONFLICT DO NOTHING", id.Attempt, id.Generation)
	result, err := acceptedIf(inserted, err, gate.Duplicate)
	if err != nil {
		return "", err
	}
	return result, tx.Commit()
}

// Seal counts in a statement of its own. The one that waited for the labels cannot see their auths.
func (g SharedLock) Seal(ctx context.Context, id gate.ID) (auths int, err error) {
	tx, err := g.db.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // it only fails after the commit

	if _, err := tx.ExecContext(ctx, seal, id.Attempt, id.Generation); err != nil {
		return 0, err
	}
	if err := tx.QueryRowContext(ctx, countAuths, id.Attempt, id.Generation).Scan(&auths); err != nil {
		return 0, err
	}
	return auths, tx.Commit()
}

// Read returns a generation's record.
func (g SharedLock) Read(ctx context.Context, id gate.ID) (gate.Record, error) {
	return read(ctx, g.db, id, `
		SELECT coalesce((SELECT status FROM generations WHERE attempt = $1 AND generation = $2), 'absent'), (`+countAuths+`)`)
}
