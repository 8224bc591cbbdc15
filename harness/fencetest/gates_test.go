package fencetest

import (
	"context"

	"github.com/fencesim/fencesim/model/fence/gate"
)

// ledger is a sound gate in which every call is atomic. The tests change one method of it at a time.
type ledger struct{ jobs map[gate.ID]job }

type job struct {
	gate.Record
	hash string
}

func newLedger() ledger { return ledger{map[gate.ID]job{}} }

func (l ledger) Open(_ context.Context, id gate.ID, hash string) error {
	if _, exists := l.jobs[id]; !exists {
		l.jobs[id] = job{gate.Record{Status: gate.Open}, hash}
	}
	return nil
}

func (l ledger) admits(id gate.ID, hash, label string) bool {
	return l.jobs[id].Status == gate.Open && label == "yes" && hash == l.jobs[id].hash
}

func (l ledger) Label(_ context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if !l.admits(id, hash, label) {
		return gate.Reject, nil
	}
	return l.authorize(id), nil
}

func (l ledger) authorize(id gate.ID) gate.Result {
	if l.jobs[id].Auths > 0 {
		return gate.Duplicate
	}
	l.update(id, func(j *job) { j.Auths++ })
	return gate.Accept
}

func (l ledger) Seal(_ context.Context, id gate.ID) (int, error) {
	l.update(id, func(j *job) { j.Status, j.hash = gate.Sealed, "" })
	return l.jobs[id].Auths, nil
}

func (l ledger) Read(_ context.Context, id gate.ID) (gate.Record, error) {
	return l.jobs[id].Record, nil
}

func (ledger) Restart(context.Context) error { return nil }

func (l ledger) update(id gate.ID, change func(*job)) {
	j := l.jobs[id]
	change(&j)
	l.jobs[id] = j
}

// latest is the try that a message with no token would act on.
func (l ledger) latest(id gate.ID) gate.ID {
	if next := (gate.ID{Attempt: id.Attempt, Generation: id.Generation + 1}); l.jobs[next].Status != "" {
		return l.latest(next)
	}
	return id
}

// onLabel is a ledger with something done before each label.
type onLabel[S any] struct {
	ledger
	state  S
	before func(context.Context, *onLabel[S], gate.ID) error
}

func withLabel[S any](before func(context.Context, *onLabel[S], gate.ID) error) func() gate.Gate {
	return func() gate.Gate { return &onLabel[S]{ledger: newLedger(), before: before} }
}

func (g *onLabel[S]) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if err := g.before(ctx, g, id); err != nil {
		return "", err
	}
	return g.ledger.Label(ctx, id, hash, label)
}

// small is one generation with a retry, a duplicate and a log restart.
var small = []Option{Scenario("sound"), Set("bounds.generations=1", "bounds.answers=[yes,no]", "faults.strays=0", "faults.restarts=0", "faults.restarts.log=1")}
