package postgres

import (
	"testing"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/internal/needs"
)

func TestOneRow(t *testing.T) {
	needs.CI(t)
	t.Parallel()
	fencetest.CheckPostgres(t, fencetest.Postgres{URL: needs.Postgres(t), Schema: OneRowSchema}, NewOneRow, fencetest.Set("faults.duplicates=0"))
}

func TestSharedLock(t *testing.T) {
	needs.CI(t)
	t.Parallel()
	fencetest.CheckPostgres(t, fencetest.Postgres{URL: needs.Postgres(t), Schema: SharedLockSchema}, NewSharedLock, fencetest.Set("faults.duplicates=0"))
}
