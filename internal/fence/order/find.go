package order

import (
	"context"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// unfinished is the result of a call that had not returned when the history ended.
const unfinished = "unfinished"

// A History is an order with the rest filled in.
type History struct {
	// Steps are names, as in a trace.
	Steps []string
	// Outcomes has one entry for each event.
	Outcomes []Outcome
	// Auths is the sum of all auth counts at the end.
	Auths int
	// Gaps say which events could not be played as they were meant.
	Gaps []verdict.Gap
}

// An Outcome is what became of one event.
type Outcome struct {
	// Step counts from 1. It is 0 for an event that took no step.
	Step int
	// Returned is the step in which its call returned, if it did.
	Returned int
	// Result is what its call returned, if it was a label or a seal.
	Result, Why string
}

// Find returns the history with the fewest faults that are not named, and then the fewest steps, in
// which the events happen in this order and the log sees no other label or seal. If there is none,
// the error is an Impossible. A nil gate is the built-in one.
func Find(ctx context.Context, config fence.Config, gate fence.Supply, order Order) (History, error) {
	s, end, err := order.solve(ctx, config, gate)
	if err != nil {
		return History{}, err
	}
	if end == nil {
		return History{}, order.whyNot(ctx, config, gate)
	}
	return s.tell(end), nil
}

func (o Order) solve(ctx context.Context, config fence.Config, gate fence.Supply) (s *search, end *visit, err error) {
	defer sim.Recover(&err)
	s = &search{plan: plan{Order: o}, design: config.Design}
	s.anyAnswer = config.Bounds.Answers[0]
	s.timed = config.Bounds.MaxDelay != fence.NoLimit && o.takesTime()
	s.appendOf, err = o.appends()
	if err != nil {
		return nil, nil, err
	}
	for _, event := range o {
		if event.kind == fence.Wait && gate != nil {
			gate.AddJumps(event.span)
		}
	}
	system := fence.NewSystem(o.shrink(config), gate, fence.ToFind)
	defer system.Close()
	s.table = system.Model().Table()
	// Most orders need no unnamed fault, and without those the search can leave much more out.
	end, err = s.run(ctx)
	if end == nil && err == nil {
		s.faults = true
		end, err = s.run(ctx)
	}
	return s, end, err
}

// shrink takes away what the order cannot use. The steps that remain keep their names and effects.
func (o Order) shrink(config fence.Config) fence.Config {
	last := o.lastGeneration()
	b, f := &config.Bounds, &config.Faults
	b.Attempts = min(b.Attempts, max(2, last.Attempt))
	b.Generations = min(b.Generations, last.Number+1)
	for _, bound := range []*int{&b.Retries, &f.Duplicates, &f.Restarts.Planner, &f.Restarts.Log} {
		*bound = min(*bound, len(o))
	}
	return config
}

// Room returns the config with each limit raised to all that the order could use.
func (o Order) Room(config fence.Config) fence.Config {
	last := o.lastGeneration()
	needs := map[string]int{fence.AttemptsKey: last.Attempt, fence.GenerationsKey: last.Number + 1}
	for _, l := range config.Limits() {
		need, named := needs[l.Key]
		if !named {
			need = len(o)
		}
		*l.Value = max(*l.Value, need)
	}
	return config
}

// lastGeneration has the highest attempt and the highest number that are named.
func (o Order) lastGeneration() fence.Generation {
	last := first
	for _, event := range o {
		last = fence.Generation{Attempt: max(last.Attempt, event.gen.Attempt), Number: max(last.Number, event.gen.Number)}
	}
	return last
}

// tell goes the way to the end again, over transitions that the table has learned, and notes what became of each event.
func (s *search) tell(end *visit) History {
	var way []*visit
	for v := end; v.from != nil; v = v.from {
		way = append(way, v)
	}
	history := History{Outcomes: make([]Outcome, len(s.Order))}
	state := s.table.Start()
	var marks sim.Marks
	for _, v := range slices.Backward(way) {
		if v.step.Input == nil {
			continue
		}
		var facts []any
		marks |= state.Do(v.step, func(outcome *sim.Outcome) { facts = append(facts, outcome.Facts...) })
		history.Steps = append(history.Steps, s.table.Name(v.step))
		event := v.event
		if c, ok := v.from.resumed(v.step); ok && c.event != unnamed && s.appendOf[c.event] != 0 {
			event = s.appendOf[c.event]
		}
		if event != unnamed && history.Outcomes[event].Step == 0 {
			history.Outcomes[event].Step = len(history.Steps)
		}
		why := history.count(facts)
		if v.step.Kind == sim.Restart {
			why = "the restart cut it off"
		}
		v.from.after(facts, v.event, func(c call, output any) { history.finish(c, output, why) })
	}
	for _, c := range end.running {
		history.finish(c, linear.Unknown{}, "it had not returned by the end")
	}
	for i, event := range s.Order {
		switch outcome := &history.Outcomes[i]; {
		case i >= end.next:
			outcome.Why = "the history had ended"
		case outcome.Step == 0:
			outcome.Why = "its label's call had no step left"
		case event.kind == fence.RogueSeal && outcome.Result == "":
			outcome.Why = "the lane cannot reach the seal writer"
		}
	}
	if s.lostARace(history) && slices.Contains(fence.AccountFor(s.table, marks, fence.TheGate).Gaps, fence.NeverPaused) {
		history.Gaps = []verdict.Gap{fence.NeverPaused}
	}
	return history
}

// lostARace says that the order puts an event between a label and its append, but that the label was
// accepted in one step, so the event came after both.
func (s *search) lostARace(history History) bool {
	for label, named := range s.appendOf {
		if named > label+1 && history.Outcomes[named].Step == 0 && history.Outcomes[label].Result == string(fence.Accept) {
			return true
		}
	}
	return false
}

// count adds a step's auths to the history, and returns the gate's reason for what it did.
func (h *History) count(facts []any) (why string) {
	for _, fact := range facts {
		if touch, ok := fact.(fence.Touch); ok {
			h.Auths += touch.After.Auths - touch.Before.Auths
			why = touch.Reply.Why
			if touch.Reply.Failed {
				why = "the gate gave it up"
			}
		}
	}
	return why
}

func (h *History) finish(c call, output any, why string) {
	if c.event == unnamed || output == fence.Done {
		return
	}
	outcome := &h.Outcomes[c.event]
	outcome.Result = fmt.Sprint(output)
	outcome.Why = why
	if output == (linear.Unknown{}) {
		outcome.Result = unfinished
	} else {
		outcome.Returned = len(h.Steps)
	}
}
