package fencetest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// refunder seals, and then refunds by an outside call if the generation is owed that.
type refunder struct {
	ledger
	// owes is given the record as it was before the seal.
	owes func(gate.Record) bool
	// atomic leaves no gap between the two.
	atomic bool
}

func (g refunder) Seal(ctx context.Context, id gate.ID) (int, error) {
	before := g.jobs[id].Record
	auths, err := g.ledger.Seal(ctx, id)
	if before.Status == gate.Sealed || !g.owes(before) {
		return auths, err
	}
	if !g.atomic {
		gate.Pause(ctx)
	}
	g.update(id, func(j *job) { j.Compensations++ })
	return auths, err
}

// outbox writes a note with each seal. Each run of its job relays one note, under a key.
type outbox struct {
	ledger
	notes map[gate.ID]bool
	// clearsFirst removes the note before the outside call.
	clearsFirst bool
}

func (g outbox) Seal(ctx context.Context, id gate.ID) (int, error) {
	if g.jobs[id].Status != gate.Sealed {
		g.notes[id] = true
	}
	return g.ledger.Seal(ctx, id)
}

func (g outbox) Background(ctx context.Context) error {
	for _, id := range []gate.ID{{Attempt: "a1", Generation: 1}, {Attempt: "a1", Generation: 2}} {
		if !g.notes[id] {
			continue
		}
		if g.clearsFirst {
			delete(g.notes, id)
			gate.Pause(ctx)
		}
		g.update(id, func(j *job) { j.Compensations = 1 })
		gate.Pause(ctx)
		delete(g.notes, id)
		break
	}
	return nil
}

// unkeyed is an outbox whose other side takes a repeated call for a new one. It shows them as compensations, or
// only to its invariant.
type unkeyed struct {
	outbox
	calls map[gate.ID]int
	shows bool
}

func (g unkeyed) Background(ctx context.Context) error {
	if !g.notes[theOnly] {
		return nil
	}
	g.calls[theOnly]++
	if g.shows {
		g.update(theOnly, func(j *job) { j.Compensations++ })
	}
	gate.Pause(ctx)
	delete(g.notes, theOnly)
	return nil
}

func (g unkeyed) Invariant(context.Context) error {
	if !g.shows && g.calls[theOnly] > 1 {
		return errors.New("it was called twice")
	}
	return nil
}

// The budget allows one run of the job, which the restart uses up.
func TestAJobThatWasCutOffRunsAgain(t *testing.T) {
	t.Parallel()
	for shows, property := range map[bool]string{true: `\[at-most-one-compensation\]`, false: `\[own-invariant\]`} {
		newGate := func() unkeyed {
			return unkeyed{outbox{newLedger(), map[gate.ID]bool{}, false}, map[gate.ID]int{}, shows}
		}
		needs.Failure(t, "(?s)"+property+".*background; restart log", func(t testing.TB) {
			Check(t, newGate, oneOfEach("faults.duplicates=0", "faults.restarts.log=1")...)
		})
		Check(t, newGate, oneOfEach("faults.duplicates=0")...)
	}
}

// picky is a refunder that decides by the number of noes that a generation has had, or by a choice.
type picky struct {
	refunder
	noes   map[gate.ID]int
	decide func(ctx context.Context, noes int) bool
}

func (g picky) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label == "no" && g.jobs[id].Status == gate.Open {
		g.noes[id] = min(2, g.noes[id]+1)
	}
	return g.ledger.Label(ctx, id, hash, label)
}

func (g picky) Seal(ctx context.Context, id gate.ID) (int, error) {
	noes := g.noes[id]
	delete(g.noes, id) // So a lost refund leaves the gate just as one that was never owed.
	g.owes = func(gate.Record) bool { return g.decide(ctx, noes) }
	return g.refunder.Seal(ctx, id)
}

// patient relays a note only once that is a minute old.
type patient struct {
	outbox
	since map[gate.ID]time.Time
}

func (g patient) Seal(ctx context.Context, id gate.ID) (int, error) {
	if g.jobs[id].Status != gate.Sealed {
		g.since[id] = time.Now()
	}
	return g.outbox.Seal(ctx, id)
}

func (g patient) Background(ctx context.Context) error {
	if time.Since(g.since[theOnly]) < time.Minute {
		return nil
	}
	return g.outbox.Background(ctx)
}

func TestADueMayDependOnLabelsOrTimeButNotOnAChoice(t *testing.T) {
	const lost = `\[every-seal-compensated\]`
	check := func(t testing.TB, newGate func() gate.Gate) {
		Check(t, newGate, oneOfEach("bounds.answers=[yes,no]", "bounds.retries=1", "faults.duplicates=0", "faults.restarts.log=1")...)
	}
	newPicky := func(atomic bool, decide func(context.Context, int) bool) func() gate.Gate {
		return func() gate.Gate { return picky{refunder{newLedger(), nil, atomic}, map[gate.ID]int{}, decide} }
	}
	for name, decide := range map[string]func(context.Context, int) bool{
		"two noes":    func(_ context.Context, noes int) bool { return noes == 2 },
		"fewer noes":  func(_ context.Context, noes int) bool { return noes < 2 },
		"just one no": func(_ context.Context, noes int) bool { return noes == 1 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, newPicky(true, decide))
			needs.Failure(t, lost, func(t testing.TB) { check(t, newPicky(false, decide)) })
		})
	}
	t.Run("a choice", func(t *testing.T) {
		t.Parallel()
		needs.Failure(t, `(?s)inconclusive.*a choice decides`, func(t testing.TB) {
			check(t, newPicky(false, func(ctx context.Context, _ int) bool { return gate.Choose(ctx, 2) == 1 }))
		})
	})
	t.Run("an age", func(t *testing.T) {
		t.Parallel()
		newPatient := func(clearsFirst bool) func() gate.Gate {
			return func() gate.Gate {
				return patient{outbox{newLedger(), map[gate.ID]bool{}, clearsFirst}, map[gate.ID]time.Time{}}
			}
		}
		check(t, newPatient(false))
		needs.Failure(t, lost, func(t testing.TB) { check(t, newPatient(true)) })
	})
}

func TestASealedGenerationGetsWhatItDoesWhenNothingFails(t *testing.T) {
	const lost = `\[every-seal-compensated\]`
	small := []string{"bounds.retries=0", "bounds.answers=[yes]", "faults.duplicates=0", "faults.strays=0", "faults.restarts=0", "faults.restarts.log=1"}
	check := func(t testing.TB, newGate func() gate.Gate, more ...string) {
		Check(t, newGate, Scenario("sound"), WholeCalls(), Set(small...), Set(more...))
	}
	for name, owes := range map[string]func(gate.Record) bool{
		"all":                   func(gate.Record) bool { return true },
		"those with no auth":    func(r gate.Record) bool { return r.Auths == 0 },
		"those with an auth":    func(r gate.Record) bool { return r.Auths > 0 },
		"those that were open":  func(r gate.Record) bool { return r.Status == gate.Open },
		"those that never were": func(r gate.Record) bool { return r.Status != gate.Open },
	} {
		t.Run("refunds for "+name, func(t *testing.T) {
			t.Parallel()
			check(t, func() gate.Gate { return refunder{newLedger(), owes, true} }, "bounds.generations=1")
			needs.Failure(t, lost, func(t testing.TB) {
				check(t, func() gate.Gate { return refunder{newLedger(), owes, false} }, "bounds.generations=1")
			})
		})
	}
	t.Run("an outbox", func(t *testing.T) {
		t.Parallel()
		for _, budget := range []string{"faults.background=0", "faults.background=1"} {
			check(t, func() gate.Gate { return outbox{newLedger(), map[gate.ID]bool{}, false} }, budget)
		}
		needs.Failure(t, lost, func(t testing.TB) {
			check(t, func() gate.Gate { return outbox{newLedger(), map[gate.ID]bool{}, true} }, "faults.background=1")
		})
	})
}
