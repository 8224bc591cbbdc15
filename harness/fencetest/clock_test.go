package fencetest

import (
	"context"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// stamping notes when each generation was sealed. With a ttl, an open takes no notice of an older seal.
type stamping struct {
	ledger
	sealedAt map[gate.ID]time.Time
	ttl      time.Duration
}

func newStamping(ttl time.Duration) func() *stamping {
	return func() *stamping { return &stamping{newLedger(), map[gate.ID]time.Time{}, ttl} }
}

func (g *stamping) Open(ctx context.Context, id gate.ID, hash string) error {
	if at, sealed := g.sealedAt[id]; sealed && g.ttl > 0 && time.Since(at) > g.ttl {
		delete(g.jobs, id)
	}
	return g.ledger.Open(ctx, id, hash)
}

func (g *stamping) Seal(ctx context.Context, id gate.ID) (int, error) {
	g.sealedAt[id] = time.Now()
	return g.ledger.Seal(ctx, id)
}

// discreet leaves its times out of its dump.
type discreet struct{ *stamping }

func (g discreet) Dump() any { return g.ledger }

type onTimer struct{ ledger }

func (g onTimer) Seal(ctx context.Context, id gate.ID) (int, error) {
	time.AfterFunc(time.Hour, func() { delete(g.jobs, id) })
	return g.ledger.Seal(ctx, id)
}

func TestTimePassesForAGoGate(t *testing.T) {
	t.Parallel()
	options := func(more ...string) []Option {
		return []Option{WholeCalls(), Scenario("sound"), Set(more...),
			Set("bounds.generations=1", "bounds.retries=0", "bounds.answers=[yes]", "faults.strays=0", "faults.restarts=0")}
	}
	const expired = `(?s)seal-is-terminal.*wait\(1h\)`
	Check(t, newStamping(0), options()...)
	Check(t, newStamping(time.Hour), options("bounds.max-delay=10s")...)
	needs.Failure(t, expired, func(t testing.TB) { Check(t, newStamping(time.Hour), options()...) })
	needs.Failure(t, expired, func(t testing.TB) { Check(t, newStamping(time.Hour), options("bounds.max-delay=2h")...) })
	needs.Failure(t, `wait\(45s\)`, func(t testing.TB) { Check(t, newStamping(40*time.Second), options("bounds.max-delay=45s")...) })
	needs.Failure(t, expired, func(t testing.TB) {
		Check(t, func() discreet { return discreet{newStamping(time.Hour)()} }, options()...)
	})
	needs.Failure(t, "(?s)inconclusive.*calls time.AfterFunc at clock_test.go", func(t testing.TB) {
		Check(t, func() onTimer { return onTimer{newLedger()} }, options()...)
	})
}
