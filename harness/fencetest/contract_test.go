package fencetest

import (
	"context"
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
)

// A quirky gate does what its habits say, and notes in deeds what it has ever done.
type quirky struct {
	ledger
	label, seal string
	sweeps      bool
	deeds       func(string)
}

func (g quirky) Dump() any { return g.jobs }

func (g quirky) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	admitted := g.admits(id, hash, label) || g.label == "ignores the fence" && g.jobs[id].Status == gate.Sealed
	gate.Pause(ctx)
	if !admitted || g.label == "refuses" || (g.label == "plain" || g.label == "closes") && !g.admits(id, hash, label) {
		return gate.Reject, nil
	}
	if g.label == "only before the planner" && g.jobs[id].hash == "" {
		return gate.Reject, nil
	}
	result := g.authorize(id)
	if result == gate.Accept {
		g.deeds("accepted")
	}
	if result == gate.Accept && g.jobs[id].Status == gate.Sealed {
		g.deeds("gained")
	}
	if g.label == "closes" {
		g.update(id, func(j *job) { j.Status = gate.Sealed })
	}
	return result, nil
}

func (g quirky) Seal(ctx context.Context, id gate.ID) (int, error) {
	open := g.jobs[id].Status == gate.Open
	switch {
	case g.seal == "declines", g.seal == "declines if open" && open, g.seal == "declines if authorized" && g.jobs[id].Auths > 0:
		return 0, gate.ErrDeclined
	case g.seal == "seals but declines" && open:
		g.update(id, func(j *job) { j.Status = gate.Sealed })
		return 0, gate.ErrDeclined
	case g.seal == "only counts":
		return g.jobs[id].Auths, nil
	case open:
		g.deeds("sealed")
	}
	return g.ledger.Seal(ctx, id)
}

func (g quirky) Background(context.Context) error {
	if id := (gate.ID{Attempt: "a1", Generation: 1}); g.sweeps && g.jobs[id].Status == gate.Open {
		g.update(id, func(j *job) { j.Status = gate.Sealed })
	}
	return nil
}

// drawContract leans towards the loosest, under which the most is let through.
func drawContract(t *rapid.T) (c fence.Contract) {
	c.Accept = rapid.SampledFrom([]fence.AcceptTerm{"", fence.AcceptCloses}).Draw(t, "accept")
	c.Label = rapid.SampledFrom([]fence.LabelTerm{fence.LabelMayRefuse, ""}).Draw(t, "label term")
	c.Seal = rapid.SampledFrom([]fence.SealTerm{fence.SealMayDecline, ""}).Draw(t, "seal term")
	for _, name := range fence.Waivable("").Words() {
		if rapid.IntRange(0, 7).Draw(t, name) < 7 {
			c.Waive = append(c.Waive, fence.Waivable(name))
		}
	}
	return c
}

func TestNoContractLetsASealedGenerationGainOrAnIdleGatePass(t *testing.T) {
	seedRapid(t, "150")
	verdicts := map[reports.Verdict]int{}
	rapid.Check(t, func(r *rapid.T) {
		did := map[string]bool{}
		g := quirky{
			label:  rapid.SampledFrom([]string{"plain", "closes", "refuses", "races", "ignores the fence", "only before the planner"}).Draw(r, "label"),
			seal:   rapid.SampledFrom([]string{"plain", "declines if authorized", "declines", "declines if open", "seals but declines", "only counts"}).Draw(r, "seal"),
			sweeps: rapid.Bool().Draw(r, "sweeps"),
			deeds:  func(deed string) { did[deed] = true },
		}
		subject := inMemory(t, func() quirky {
			g.ledger = newLedger()
			return g
		}, append([]Option{Set("bounds.retries=0", "bounds.overlap=2"), RealClock()}, small...))
		defer subject.supply.Close()
		subject.supply.Effort = live.Effort{} // Its dump is known to be whole.
		scenario := subject.scenarios()[0]
		scenario.Contract = drawContract(r)
		result, err := harness.Checker{NoExplain: true}.Check(t.Context(), protocol.Of(scenario))
		if err != nil {
			r.Fatal(err)
		}
		verdicts[result.Verdict]++
		if result.Verdict == reports.Holds && (did["gained"] || !did["accepted"] || !did["sealed"]) {
			r.Fatalf("it holds, though all that the gate ever did was %v", did)
		}
	})
	if len(verdicts) != 3 {
		t.Errorf("the gates did not get every verdict: %v", verdicts)
	}
}

func TestAFailureNamesTheTermThatAllowsIt(t *testing.T) {
	t.Parallel()
	for term, g := range map[string]quirky{
		"contract.accept=closes":    {label: "closes"},
		"contract.seal=may-decline": {label: "plain", seal: "declines if authorized"},
		"contract.label=may-refuse": {label: "refuses"},
	} {
		g.deeds = func(string) {}
		newGate := func() quirky {
			g.ledger = newLedger()
			return g
		}
		needs.Failure(t, "set "+term, func(t testing.TB) { Check(t, newGate, small...) })
		if g.label == "closes" {
			underAnother := append([]Option{Set("contract.label=may-refuse")}, small...)
			needs.Failure(t, "set "+term, func(t testing.TB) { Check(t, newGate, underAnother...) })
		}
		agreed := append([]Option{Set(term)}, small...)
		if g.label == "refuses" {
			needs.Failure(t, "inconclusive(?s:.*)no yes was ever accepted", func(t testing.TB) { Check(t, newGate, agreed...) })
			continue
		}
		Check(t, newGate, agreed...)
	}
}

// renewer takes an action that forgets to look at the fence.
type renewer struct {
	ledger
	renewed map[gate.ID]gate.Status
}

func (g renewer) Actions() map[string]gate.Action {
	return map[string]gate.Action{"renew": func(ctx context.Context, id gate.ID) error {
		gate.Pause(ctx)
		g.renewed[id] += g.jobs[id].Status
		return nil
	}}
}

func (g renewer) Invariant(context.Context) error {
	for _, statuses := range g.renewed {
		if statuses == gate.Open+gate.Sealed {
			return errors.New("renewed before the seal and after it")
		}
	}
	return nil
}

func TestAnActionMayComeLateAndTwice(t *testing.T) {
	t.Parallel()
	newGate := func() renewer { return renewer{newLedger(), map[gate.ID]gate.Status{}} }
	needs.Failure(t, `send renew\(g1\); .*duplicate renew\(g1\); .*resume renew\(g1\)`, func(t testing.TB) { Check(t, newGate) })
	Check(t, newGate, append([]Option{WholeCalls(), Set("faults.duplicates=0")}, small...)...)
}

type misspelt struct{ ledger }

func (misspelt) Invariants(context.Context) error { return nil }

type mistyped struct{ ledger }

func (mistyped) AtRest() bool { return false }

type listsActions struct{ ledger }

func (listsActions) Actions() []string { return []string{"renew"} }

func TestAnOwnMethodThatWouldNeverRunFails(t *testing.T) {
	for name, g := range map[string]gate.Gate{"Invariants": misspelt{}, "AtRest": mistyped{}, "Actions": listsActions{}} {
		needs.Failure(t, "method "+name+" would never be run", func(t testing.TB) { Check(t, func() gate.Gate { return g }) })
	}
}

// hidesHolds keeps its holds out of its dump, though its at_rest reads them.
type hidesHolds struct{ reserver }

func (g hidesHolds) Dump() any { return g.jobs }

func TestAtRestCannotPassOnStateThatTheDumpHides(t *testing.T) {
	needs.Failure(t, `dump hides state(?s:.*)a hold has leaked`, func(t testing.TB) {
		Check(t, func() hidesHolds { return hidesHolds{reserver{newLedger(), false, map[gate.ID]bool{}}} }, small...)
	})
}

// annotated is a service whose action writes to a run, whether that is sealed or not.
type annotated struct{ *jobs }

func (g annotated) Actions() map[string]gate.Action {
	return map[string]gate.Action{"note": func(ctx context.Context, _ gate.ID) error {
		_, err := g.pool.Exec(ctx, "UPDATE runs SET hash = $1 || status", []string{"", "while "}[gate.Choose(ctx, 2)])
		return err
	}}
}

func (g annotated) Invariant(ctx context.Context) error {
	var late bool
	err := g.pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM runs WHERE hash = 'while sealed')").Scan(&late)
	if late {
		return errors.New("a sealed run has a note")
	}
	return err
}

func TestOwnTermsOnAStore(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: jobsSchema}
	service := habits{wrap: func(j *jobs) gate.Gate { return annotated{j} }}
	needs.Failure(t, `(?s)own-invariant.*note\(g1\) with choice 1.*a sealed run has a note`, func(t testing.TB) {
		CheckStores(t, stores, service.newGate, small[0], small[1], Timeout(time.Minute),
			Set("bounds.overlap=1", "bounds.retries=0", "faults.restarts=0", "faults.duplicates=0"))
	})
}
