package order

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/priority"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// maxStates is the limit on one search. Orders of a dozen events take a few thousand.
const maxStates = 1_000_000

// What a step costs. A stray that stands in for a yes is the dearest fault, as it is the least likely to be meant.
// A timer costs a little for each event still to come, so that it fires near the one that it is for.
const (
	stepCost  = 1 << 16
	strayCost = 1 << 32
	faultCost = 1 << 44
)

// A visit is a state that the search has reached, with the way there.
type visit struct {
	state *sim.State
	progress
	from  *visit
	step  sim.Step // none where the order only moved past an append
	event int
	cost  int64
	born  int // breaks ties, so that the same history always wins
}

// A search is Dijkstra's over the states of one table and the progress through one order.
type search struct {
	plan
	design fence.Design
	table  *sim.Table
	// faults allows faults that are not named, and everything turns the pruning off.
	faults, everything bool
	// timed says that the order lets time pass, while messages have a deadline.
	timed     bool
	anyAnswer fence.Answer

	queue    priority.Queue[*visit]
	best     map[string]int64
	born     int
	lanes    map[int]fence.Generation // the generation of each part of the lane and the server that has moved
	furthest int
}

// run returns the end of the cheapest history, or nil if there is none.
func (s *search) run(ctx context.Context) (*visit, error) {
	s.queue = nil
	s.best = map[string]int64{}
	s.lanes = map[int]fence.Generation{}
	s.push(&visit{state: s.table.Start()})
	for len(s.queue) > 0 {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if len(s.best) > maxStates {
			return nil, fmt.Errorf("filling in the order takes more than the limit of %d states; name fewer events", maxStates)
		}
		v := s.queue.Take()
		s.furthest = max(s.furthest, v.next)
		if s.expand(v) {
			return v, nil
		}
		v.state = nil
	}
	return nil, nil
}

// expand queues what can follow, or says that the order ends here.
func (s *search) expand(v *visit) (done bool) {
	steps := v.state.Steps()
	// A call runs on at once unless its append is named. It may have no step, while it waits for a lock.
	// A choice lies within a step, so it is never held back. The first is taken.
	for _, step := range steps {
		if c, ok := v.resumed(step); ok && (inputOf(step).Choice > 0 || !s.held(c, v.progress)) {
			s.take(v, step, unnamed)
			return false
		}
	}
	if wait := slices.IndexFunc(steps, isWait); wait >= 0 && s.onlySleeps(v.progress) {
		s.take(v, steps[wait], unnamed)
		return false
	}
	switch {
	case v.next == len(s.Order) || v.state.Halted:
		return true
	case s.Order[v.next].kind == fence.Append:
		s.push(&visit{state: v.state, progress: progress{v.next + 1, v.running}, from: v, event: v.next, cost: v.cost})
		return false
	}
	for _, step := range steps {
		event := unnamed
		if s.Order[v.next].is(step) {
			event = v.next
		}
		_, resumes := v.resumed(step)
		allowed := !resumes && (event != unnamed || step.Kind == sim.Drop || !mustBeNamed(inputOf(step).Kind))
		if allowed && (s.everything || s.useful(v, step, event) || s.letsTimePass(v, step)) {
			s.take(v, step, event)
		}
	}
	return false
}

func (s *search) take(from *visit, step sim.Step, event int) {
	cost := s.price(step, event)
	if kind := inputOf(step).Kind; kind == fence.SealTimer || kind == fence.RetryTimer {
		cost += int64(len(s.Order) - from.next)
	}
	if cost >= faultCost && !s.faults {
		return
	}
	v := &visit{state: from.state.Clone(), progress: from.progress, from: from, step: step, event: event, cost: from.cost + cost}
	sent := false
	v.state.Do(step, func(outcome *sim.Outcome) {
		v.progress = v.after(outcome.Facts, event, nil)
		sent = sent || len(outcome.Sends) > 0
	})
	if v.state.Halted && event == unnamed && cost >= faultCost {
		return // a gate that breaks down ends the order, but not over a fault that nobody asked for
	}
	to := step.Input.To[0]
	if event != unnamed {
		v.next++
	} else if !s.everything && !s.letsTimePass(from, step) && slices.Equal(v.state.Parts, from.state.Parts) && (!sent || to.Node == fence.Lane) {
		return // it did nothing, or asked a lane that still waits
	}
	if step.Kind != sim.Restart && (to.Node == fence.Lane || to.Node == fence.Server) {
		s.lanes[to.Index] = inputOf(step).Gen
	}
	s.push(v)
}

func (s *search) price(step sim.Step, event int) int64 {
	switch {
	case s.table.Spends(step) == sim.NoFault, inputOf(step).Kind == fence.Ask:
		return stepCost
	case event == unnamed || step.Kind == sim.Duplicate:
		return stepCost + faultCost
	case s.Order[event].kind == fence.Label:
		return stepCost + faultCost + strayCost
	}
	return stepCost
}

func (s *search) push(v *visit) {
	key := s.key(v)
	if best, seen := s.best[key]; !seen || v.cost < best {
		s.born++
		s.best[key] = v.cost
		v.born = s.born
		s.queue.Add(v)
	}
}

// key leaves out what no remaining event depends on, so that the leftovers of one generation do
// not multiply the states of the next.
func (s *search) key(v *visit) string {
	rest := s.Order[v.next:]
	key := make([]byte, 0, 64)
	add := func(n int) { key = binary.AppendVarint(key, int64(n)) }
	add(v.next)
	whole := s.everything || s.timed && rest.takesTime()
	for part, state := range v.state.Parts {
		if gen, isLane := s.lanes[part]; isLane && !whole && !rest.needLane(gen) {
			state = 0
		}
		add(int(state))
	}
	for _, left := range v.state.Left {
		add(left)
	}
	add(len(v.running))
	for _, c := range v.running {
		add(c.event)
	}
	for _, message := range v.state.Network {
		if whole || rest.need(message.Value.(fence.Input)) {
			add(message.ID)
		}
	}
	if whole {
		key = append(key, v.state.Ages()...)
	}
	return string(key)
}

// Before puts the cheapest visit first.
func (v *visit) Before(other *visit) bool {
	return v.cost < other.cost || v.cost == other.cost && v.born < other.born
}
