package jobs

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// jobsGate is all that fencesim needs: four methods that call the service.
type jobsGate struct{ jobs Jobs }

func (g jobsGate) Open(ctx context.Context, id gate.ID, hash string) error {
	return g.jobs.Start(ctx, id.Attempt, id.Generation, hash)
}

func (g jobsGate) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" {
		return gate.Reject, nil
	}
	answer, err := g.jobs.Approve(ctx, id.Attempt, id.Generation, hash)
	return gate.Result(answer), err
}

func (g jobsGate) Seal(ctx context.Context, id gate.ID) (int, error) {
	return g.jobs.Cancel(ctx, id.Attempt, id.Generation)
}

func (g jobsGate) Read(ctx context.Context, id gate.ID) (gate.Record, error) {
	status, approvals, err := g.jobs.Status(ctx, id.Attempt, id.Generation)
	return gate.Record{Status: gate.Status(status), Auths: approvals}, err
}

func (g jobsGate) Close() { g.jobs.Pool.Close() }

func check(t testing.TB, fixed bool) {
	stores := fencetest.Stores{Use: []string{"postgres"}, Schema: Schema}
	fencetest.CheckStores(t, stores, func(urls fencetest.URLs) (jobsGate, error) {
		pool, err := pgxpool.New(context.Background(), urls.Postgres)
		return jobsGate{Jobs{Pool: pool, Fixed: fixed}}, err
	})
}

func TestTheRaceIsFound(t *testing.T) {
	needs.CI(t)
	needs.Failure(t, `(?s)sealed-auth-count-unchanged.*INSERT INTO approvals`, func(t testing.TB) { check(t, false) })
}

func TestTheFixHolds(t *testing.T) {
	needs.CI(t)
	check(t, true)
}
