//go:build starter

package starter

// A gate to start from. Check it with: go mod tidy && go test -run TestFence
//
// Replace its maps with calls of your own code. If that uses PostgreSQL or Redis, call
// fencetest.CheckStores, and delete the Pause and the Restart. Never point a gate at data that you need.

import (
	"context"
	"testing"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/model/fence/gate"
)

func TestFence(t *testing.T) {
	fencetest.Check(t, func() fenceGate {
		return fenceGate{errors: map[gate.ID]string{}, cancelled: map[gate.ID]bool{}, approvals: map[gate.ID]int{}}
	})
}

// fenceGate is a stand-in with the usual race: a seal can come between Label's look and its write.
// An ID is a job's id, with the number of one try of that job.
type fenceGate struct {
	errors    map[gate.ID]string
	cancelled map[gate.ID]bool
	approvals map[gate.ID]int
}

// Open starts a try. The hash names the error that it is about.
func (g fenceGate) Open(_ context.Context, id gate.ID, hash string) error {
	if g.errors[id] == "" {
		g.errors[id] = hash
	}
	return nil
}

// Label takes a "yes", "no" or "unknown".
func (g fenceGate) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" || g.cancelled[id] || g.errors[id] != hash {
		return gate.Reject, nil
	}
	gate.Pause(ctx) // Another request can get in here.
	g.approvals[id] = 1
	return gate.Accept, nil
}

// Seal closes the try for good, and returns how many approvals it has.
func (g fenceGate) Seal(_ context.Context, id gate.ID) (int, error) {
	g.cancelled[id] = true
	return g.approvals[id], nil
}

// Read says where the try stands, and changes nothing.
func (g fenceGate) Read(_ context.Context, id gate.ID) (gate.Record, error) {
	record := gate.Record{Auths: g.approvals[id]}
	switch {
	case g.cancelled[id]:
		record.Status = gate.Sealed
	case g.errors[id] != "":
		record.Status = gate.Open
	}
	return record, nil
}

// Restart forgets what a crash would lose.
func (fenceGate) Restart(context.Context) error { return nil }
