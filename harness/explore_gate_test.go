package harness_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencesim/fencesim/examples/gates/memory"
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/gogate"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// A mortalDriver is killed at the exchange that brings its lives to zero.
type mortalDriver struct {
	live.Driver
	lives *atomic.Int64
}

func (d mortalDriver) Exchange(requests []live.Request, ahead bool) ([]live.Response, error) {
	if d.lives.Add(-1) == 0 {
		d.Close()
		return []live.Response{{Crashed: true, Killed: true, Error: "it crashed: signal: killed"}}, nil
	}
	return d.Driver.Exchange(requests, ahead)
}

// exploreGate explores the sound example, which pauses only in a yes that may authorize.
func exploreGate(t *testing.T, lives *atomic.Int64, answers string) *harness.Explorer {
	return exploreGateOf(t, func() gate.Gate { return memory.New() }, lives, answers)
}

func exploreGateOf(t *testing.T, newGate func() gate.Gate, lives *atomic.Int64, answers string) *harness.Explorer {
	host := gogate.NewHost(t, nil)
	t.Cleanup(host.Close)
	supply := &live.Supply{Opaque: true, Start: func(fence.Config) live.Driver {
		return mortalDriver{&gogate.Driver{Host: host, NewGate: newGate, Patience: time.Minute}, lives}
	}}
	t.Cleanup(supply.Close)
	scenario, err := scenarios.Default().With("bounds.generations=1", "faults.restarts=0", "faults.strays=0", "bounds.answers="+answers)
	if err != nil {
		t.Fatal(err)
	}
	scenario.Gate = supply
	explorer, err := harness.NewExplorer(t.Context(), harness.Trace{Scenario: protocol.Of(scenario)}, harness.Checker{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	return explorer
}

func TestExplorerSaysThatAGateDiedAndThenSearchesAfresh(t *testing.T) {
	var lives atomic.Int64
	explorer := exploreGate(t, &lives, "yes")
	lives.Store(20)
	if got := harness.ProspectAfter(t, explorer); got.Outlook.Outlook != reports.OutlookSafe || !strings.Contains(got.Setback, "the gate died") {
		t.Errorf("killed during a search: %+v", got)
	}
	if got := harness.ProspectAfter(t, explorer); got.Outlook.Outlook != reports.OutlookSafe {
		t.Errorf("the next search: %+v", got)
	}
	lives.Store(1) // It is killed again, while nothing runs.
	if got := harness.ProspectAfter(t, explorer, "deliver open(g1)"); got.Outlook.Outlook != reports.OutlookSafe {
		t.Errorf("killed while idle: %+v", got)
	}
}

func TestExplorerCallsNothingSafeIfNoCallEverPauses(t *testing.T) {
	sealed := []string{"seal-timer(g1)", "deliver seal(g1)"}
	if got := harness.ProspectAfter(t, exploreGate(t, new(atomic.Int64), "no"), sealed...); !strings.Contains(got.Why, "no call ever paused") {
		t.Errorf("with no yes: %+v", got)
	}
	// After the seal no call pauses either, but one does in another history.
	if got := harness.ProspectAfter(t, exploreGate(t, new(atomic.Int64), "yes"), sealed...); got.Outlook.Outlook != reports.OutlookSafe {
		t.Errorf("with a yes: %+v", got)
	}
}

// A renewing gate has an action, after which its invariant is false.
type renewing struct {
	*memory.Gate
	renewed bool
}

func (g *renewing) Actions() map[string]gate.Action {
	return map[string]gate.Action{"renew": func(context.Context, gate.ID) error {
		g.renewed = true
		return nil
	}}
}

func (g *renewing) Invariant(context.Context) error {
	if g.renewed {
		return errors.New("it was renewed")
	}
	return nil
}

func TestExplorerTakesActionsAndSeesAnInvariant(t *testing.T) {
	explorer := exploreGateOf(t, func() gate.Gate { return &renewing{Gate: memory.New()} }, new(atomic.Int64), "yes")
	if got := harness.ProspectAfter(t, explorer, "deliver open(g1)", "send renew(g1)"); got.Outlook.Outlook != reports.OutlookUnsafe {
		t.Errorf("with an action in flight: %+v", got)
	}
}

// An expiring gate forgets everything an hour after a seal.
type expiring struct {
	*memory.Gate
	sealedAt time.Time
}

func (g *expiring) Seal(ctx context.Context, id gate.ID) (int, error) {
	g.sealedAt = time.Now()
	return g.Gate.Seal(ctx, id)
}

func (g *expiring) Open(ctx context.Context, id gate.ID, hash string) error {
	if !g.sealedAt.IsZero() && time.Since(g.sealedAt) >= time.Hour {
		g.Gate = memory.New()
	}
	return g.Gate.Open(ctx, id, hash)
}

func TestExplorerFindsTheShortestWayThroughAThreshold(t *testing.T) {
	explorer := exploreGateOf(t, func() gate.Gate { return &expiring{Gate: memory.New()} }, new(atomic.Int64), "yes")
	if steps := strings.Join(harness.ShortestViolation(t, explorer), "; "); !strings.Contains(steps, "wait(1h); deliver open(g1)") {
		t.Errorf("got %q", steps)
	}
}
