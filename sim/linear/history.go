package linear

import (
	"math"
	"slices"

	"github.com/anishathalye/porcupine"
)

// A History collects the calls of one run for porcupine. The zero value is empty.
type History struct {
	// Partitions are in the order of their first calls.
	Partitions []*Partition
	byKey      map[any]*Partition
	clock      int64 // counts events, because porcupine takes equal times as concurrent
}

// A Partition is the calls on one object. Those still running return Unknown at infinity.
type Partition struct {
	Key     any
	Calls   []porcupine.Operation
	running []int // places in Calls
	clients []any // of the running calls
}

// Record adds the events among a step's facts.
func (h *History) Record(facts []any) {
	for _, fact := range facts {
		if event, ok := fact.(Event); ok {
			h.clock++
			h.partition(event.Partition).record(event, h.clock)
		}
	}
}

// Linearizable asks porcupine about every partition.
func (h *History) Linearizable(spec Spec) bool {
	return !slices.ContainsFunc(h.Partitions, func(p *Partition) bool { return !spec.allows(p.Calls) })
}

func (h *History) partition(key any) *Partition {
	if h.byKey == nil {
		h.byKey = map[any]*Partition{}
	}
	if h.byKey[key] == nil {
		h.byKey[key] = &Partition{Key: key}
		h.Partitions = append(h.Partitions, h.byKey[key])
	}
	return h.byKey[key]
}

func (p *Partition) record(event Event, now int64) {
	if event.Output == nil {
		p.running = append(p.running, len(p.Calls))
		p.clients = append(p.clients, event.Client)
		p.Calls = append(p.Calls, porcupine.Operation{Input: event.Input, Call: now, Output: Unknown{}, Return: math.MaxInt64})
		return
	}
	place := event.ends(p.clients)
	call := &p.Calls[p.running[place]]
	call.Output, call.Return = event.Output, now
	p.running = slices.Delete(p.running, place, place+1)
	p.clients = slices.Delete(p.clients, place, place+1)
}
