package timing

import (
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// A Meter measures one history at a time. Copy c of the model stands for attempt c+1.
type Meter struct {
	costs    reports.Costs
	attempts []attempt
	// latencies are those of the generations whose seal the planner has heard of.
	latencies []timed.Time
}

// An attempt is what the meter knows of its latest generation.
type attempt struct {
	began           timed.Time
	generation      int32
	sealed, refused bool
}

// NewMeter returns a meter for the whole system, however it is split into copies.
func NewMeter(bounds fence.Bounds) *Meter {
	return &Meter{attempts: make([]attempt, bounds.Attempts)}
}

// Start begins a history.
func (m *Meter) Start() {
	m.costs = reports.Costs{}
	m.latencies = m.latencies[:0]
	for i := range m.attempts {
		m.attempts[i] = attempt{generation: 1}
	}
}

// Read gives the history's costs and seal latencies, which are valid until the next Start.
func (m *Meter) Read() (reports.Costs, []timed.Time) {
	costs := m.costs
	for _, a := range m.attempts {
		costs.Generations += int64(a.generation)
		if a.refused {
			costs.LateYesesLost++
		}
	}
	return costs, m.latencies
}

// Watch is for timed.Plan.
func (m *Meter) Watch(part *sim.Part, outcome *sim.Outcome) timed.Watcher {
	in, _ := outcome.Input.Value.(fence.Input)
	switch {
	case outcome.Input.Kind == sim.Restart:
		return nil
	case in.Kind == fence.Infer:
		return func(int, timed.Time) { m.costs.ModelCalls++ }
	case in.Kind == fence.Sealed || in.Kind == fence.LateYes:
		return m.watchPlanner(in, len(outcome.Sends) > 0)
	case part.Node == fence.Log:
		return m.watchLog(in.Gen, outcome.Facts)
	}
	return nil
}

// watchPlanner follows the two messages after which the planner may open the next generation.
func (m *Meter) watchPlanner(in fence.Input, opensNext bool) timed.Watcher {
	g, seals := in.Gen, in.Kind == fence.Sealed
	return func(copy int, now timed.Time) {
		a := &m.attempts[copy+g.Attempt-1]
		if seals && !a.sealed && int(a.generation) == g.Number {
			a.sealed = true
			m.latencies = append(m.latencies, now-a.began)
		}
		if opensNext {
			*a = attempt{began: now, generation: a.generation + 1}
		}
	}
}

func (m *Meter) watchLog(g fence.Generation, facts []any) timed.Watcher {
	var writes, stale, callsOut int64
	var refused bool
	for _, fact := range facts {
		touch, ok := fact.(fence.Touch)
		switch {
		case !ok, touch.Reply.Lapsed:
		case touch.Reply.CalledOut: // what it changes is on the other side
			if touch.Named() {
				callsOut++
			}
		case touch.Call.Kind == fence.Clear, touch.Before.Record != touch.After.Record:
			writes++
		}
		if !ok || !touch.Named() || touch.Reply.Result != fence.Reject {
			continue
		}
		// A supplied gate does not say why it rejects.
		if touch.Reply.Stale || touch.Reply.Why == "" && touch.After.Status != fence.StatusOpen {
			stale++
		}
		refused = touch.Call.Answer == fence.Yes && touch.After.Status == fence.StatusSealed && touch.After.Auths == 0
	}
	if writes+stale+callsOut == 0 && !refused {
		return nil
	}
	return func(copy int, _ timed.Time) {
		m.costs.LogWrites += writes
		m.costs.OutsideCalls += callsOut
		m.costs.StaleDrops += stale
		if refused && int(m.attempts[copy+g.Attempt-1].generation) == g.Number {
			m.attempts[copy+g.Attempt-1].refused = true
		}
	}
}
