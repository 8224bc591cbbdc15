package fencetest

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// Each gate here has a fault that was reported in a real job queue or payment system.

// rescuer puts jobs that look stuck back in the queue.
type rescuer struct{ ledger }

func (g rescuer) Background(ctx context.Context) error {
	id := gate.ID{Attempt: "a1", Generation: 1}
	if g.jobs[id].Status == gate.Open {
		gate.Pause(ctx)
		g.update(id, func(j *job) { j.Status = gate.Open })
	}
	return nil
}

// lateFailure records a failure notice whenever it comes.
type lateFailure struct{ ledger }

func (g lateFailure) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	result, err := g.ledger.Label(ctx, id, hash, label)
	if result == gate.Accept {
		g.update(id, func(j *job) { j.Outcome = "paid" })
	} else if label == "no" && g.jobs[id].Outcome == "paid" {
		g.update(id, func(j *job) { j.Outcome = "failed" })
	}
	return result, err
}

type createResets struct{ ledger }

func (g createResets) Open(_ context.Context, id gate.ID, hash string) error {
	g.jobs[id] = job{gate.Record{Status: gate.Open}, hash}
	return nil
}

type cancelledInMemory struct {
	ledger
	cancelled map[gate.ID]bool
}

func (g cancelledInMemory) Seal(_ context.Context, id gate.ID) (int, error) {
	g.cancelled[id] = true
	g.update(id, func(j *job) { j.Status = gate.Sealed })
	return g.jobs[id].Auths, nil
}

func (g cancelledInMemory) Label(_ context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if g.cancelled[id] || label != "yes" || hash != g.jobs[id].hash {
		return gate.Reject, nil
	}
	return g.authorize(id), nil
}

func (g cancelledInMemory) Restart(context.Context) error {
	clear(g.cancelled)
	return nil
}

type noMarker struct{ ledger }

func (g noMarker) Seal(ctx context.Context, id gate.ID) (int, error) {
	if _, exists := g.jobs[id]; !exists {
		return 0, nil
	}
	return g.ledger.Seal(ctx, id)
}

type resultForLatest struct{ ledger }

func (g resultForLatest) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	return g.ledger.Label(ctx, g.latest(id), hash, label)
}

type sealForLatest struct{ ledger }

func (g sealForLatest) Seal(ctx context.Context, id gate.ID) (int, error) {
	return g.ledger.Seal(ctx, g.latest(id))
}

type bothCompensate struct{ ledger }

func (g bothCompensate) Seal(ctx context.Context, id gate.ID) (int, error) {
	if g.jobs[id].Status != gate.Sealed {
		gate.Pause(ctx)
		g.update(id, func(j *job) { j.Compensations++ })
	}
	return g.ledger.Seal(ctx, id)
}

var reported = map[string]struct {
	newGate func() gate.Gate
	// Check must break this property by these steps, and Random must find some violation.
	property, steps string
}{
	"a rescuer reopens a completed job": {func() gate.Gate { return rescuer{newLedger()} },
		"seal-is-terminal", `background; .*deliver seal\(g1\); resume background"`},
	"a late failure overwrites a paid order": {func() gate.Gate { return lateFailure{newLedger()} },
		"sealed-outcome-unchanged", `label\(g1, yes\); .*deliver seal\(g1\); .*deliver label\(g1, no\)"`},
	"a redelivered create resets a record": {func() gate.Gate { return createResets{newLedger()} },
		"seal-is-terminal", `deliver seal\(g1\); deliver open\(g1\)"`},
	"a restart forgets the cancelled set": {func() gate.Gate { return cancelledInMemory{newLedger(), map[gate.ID]bool{}} },
		"sealed-auth-count-unchanged", `deliver seal\(g1\); .*restart log; .*deliver label\(g1, yes\)"`},
	"an early cancel leaves no marker": {func() gate.Gate { return noMarker{newLedger()} },
		"seal-is-terminal", `"seal-timer\(g1\); deliver seal\(g1\)"`},
	"a late result is applied to the next try": {func() gate.Gate { return resultForLatest{newLedger()} },
		"only-matching-yes-authorizes", `deliver open\(g2\); .*deliver label\(g1, yes\)"`},
	"a late seal is applied to the next try": {func() gate.Gate { return sealForLatest{newLedger()} },
		"only-planner-opens-and-seals", `deliver open\(g2\); deliver seal\(g1\)"`},
	"two deliveries both compensate": {func() gate.Gate { return bothCompensate{newLedger()} },
		"at-most-one-compensation", `duplicate seal\(g1\); deliver seal\(g1\); resume seal\(g1\); resume seal\(g1\)"`},
}

func TestReportedFaultsAreCaughtWithNoScenarioNamed(t *testing.T) {
	for name, fault := range reported {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			named := `\[` + fault.property + `\]`
			message := needs.Failure(t, named, func(t testing.TB) { Check(t, fault.newGate) })

			call := regexp.MustCompile(named + `(?s:.*?)Repeat: fencetest.Replay\(t, newGate, (".*?"), fencetest.Set\("(.*)"\)\)`).FindStringSubmatch(message)
			if call == nil || !regexp.MustCompile(fault.steps).MatchString(call[1]) {
				t.Fatalf("the counterexample is not %s", fault.steps)
			}
			steps, _ := strconv.Unquote(call[1])
			needs.Failure(t, named, func(t testing.TB) { Replay(t, fault.newGate, steps, Set(strings.Split(call[2], `", "`)...)) })
		})
	}
}
