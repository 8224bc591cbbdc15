// Package memory is a sound fence gate in Go. Its test shows how to check one.
package memory

import (
	"context"
	"sync"

	"github.com/fencesim/fencesim/model/fence/gate"
)

// A Gate keeps its records in a map, which stands for a database.
type Gate struct {
	mu      sync.Mutex
	records map[gate.ID]record
}

type record struct {
	gate.Record
	hash string
}

// New returns an empty gate.
func New() *Gate { return &Gate{records: map[gate.ID]record{}} }

// Open never touches a record that exists, so a repeated or late open does no harm.
func (g *Gate) Open(_ context.Context, id gate.ID, hash string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, exists := g.records[id]; !exists {
		g.records[id] = record{gate.Record{Status: gate.Open}, hash}
	}
	return nil
}

// Label looks at the fence on arrival, and again under the lock that covers the write.
func (g *Gate) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if r := g.get(id); r.Status != gate.Open || label != "yes" || hash != r.hash {
		return gate.Reject, nil
	}
	gate.Pause(ctx)

	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.records[id]
	switch {
	case r.Status != gate.Open:
		return gate.Reject, nil
	case r.Auths > 0:
		return gate.Duplicate, nil
	}
	r.Auths++
	g.records[id] = r
	return gate.Accept, nil
}

// Seal leaves a tombstone if it comes before the open.
func (g *Gate) Seal(_ context.Context, id gate.ID) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.records[id]
	if r.Status != gate.Sealed {
		g.records[id] = record{Record: gate.Record{Status: gate.Sealed, Auths: r.Auths, Compensations: r.Compensations + 1}}
	}
	return r.Auths, nil
}

// Read returns a generation's record.
func (g *Gate) Read(_ context.Context, id gate.ID) (gate.Record, error) { return g.get(id).Record, nil }

// Restart loses nothing, as a database would not.
func (g *Gate) Restart(context.Context) error { return nil }

func (g *Gate) get(id gate.ID) record {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.records[id]
}
