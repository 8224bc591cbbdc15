// Package jobs is a job service on pgx and PostgreSQL, with a race and its fix. It knows nothing of fencesim.
package jobs

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Schema creates the tables.
const Schema = `
CREATE TABLE runs (
	id         bigserial PRIMARY KEY,
	job        text NOT NULL,
	number     integer NOT NULL,
	error      text,
	status     text NOT NULL DEFAULT 'open',
	created_at timestamptz NOT NULL DEFAULT now(),
	UNIQUE (job, number)
);
CREATE TABLE approvals (
	id     uuid PRIMARY KEY DEFAULT gen_random_uuid(),
	run_id bigint NOT NULL UNIQUE REFERENCES runs
);`

// Jobs retries a failed run once a reviewer approves its error, unless it was cancelled first.
type Jobs struct {
	Pool *pgxpool.Pool
	// Fixed turns the fix on.
	Fixed bool
}

// Start records a run that failed with an error.
func (j Jobs) Start(ctx context.Context, job string, number int, failure string) error {
	_, err := j.Pool.Exec(ctx, `INSERT INTO runs (job, number, error) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, job, number, failure)
	return err
}

// Approve returns "accept", "duplicate" or "reject".
func (j Jobs) Approve(ctx context.Context, job string, number int, failure string) (answer string, err error) {
	// The race: this locks nothing, so a cancel can count no approval just before one is inserted.
	find := `SELECT id FROM runs WHERE job = $1 AND number = $2 AND status = 'open' AND error = $3`
	if j.Fixed {
		find += ` FOR SHARE` // A cancel now waits until the approval is committed, and counts it.
	}
	err = pgx.BeginFunc(ctx, j.Pool, func(tx pgx.Tx) error {
		var run int64
		if err := tx.QueryRow(ctx, find, job, number, failure).Scan(&run); err != nil {
			return err
		}
		added, err := tx.Exec(ctx, `INSERT INTO approvals (run_id) VALUES ($1) ON CONFLICT DO NOTHING`, run)
		answer = "accept"
		if added.RowsAffected() == 0 {
			answer = "duplicate"
		}
		return err
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return "reject", nil
	}
	return answer, err
}

// Cancel returns the number of approvals, which must never change again.
func (j Jobs) Cancel(ctx context.Context, job string, number int) (approvals int, err error) {
	_, err = j.Pool.Exec(ctx, `
		INSERT INTO runs (job, number, status) VALUES ($1, $2, 'sealed')
		ON CONFLICT (job, number) DO UPDATE SET status = 'sealed'`, job, number)
	if err != nil {
		return 0, err
	}
	_, approvals, err = j.Status(ctx, job, number)
	return approvals, err
}

// Status returns "absent", "open" or "sealed", and the number of approvals.
func (j Jobs) Status(ctx context.Context, job string, number int) (status string, approvals int, err error) {
	err = j.Pool.QueryRow(ctx, `
		SELECT status, (SELECT count(*) FROM approvals WHERE run_id = runs.id)
		FROM runs WHERE job = $1 AND number = $2`, job, number).Scan(&status, &approvals)
	if errors.Is(err, pgx.ErrNoRows) {
		return "absent", 0, nil
	}
	return status, approvals, err
}
