package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/priority"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// maxFilled is the most states in which an order is sought. They take about 500 bytes each.
const maxFilled = 1_000_000

const errTooManyFilled verdict.Gap = "the order was not found in a million states; name more of its steps"

// orderOfSteps reads an order whose events are names of steps. A delivery may go by its message alone.
func orderOfSteps(scenario Scenario, text string) (Order, error) {
	events := input.SplitList(strings.NewReplacer(";", ",", "\n", ",").Replace(text))
	if len(events) == 0 {
		return Order{}, errors.New("an order needs at least one step")
	}
	find := func(ctx context.Context, played *reports.Order) (_ []string, _ []verdict.Gap, err error) {
		defer sim.Recover(&err)
		system := scenario.Build(Replaying)
		defer system.Close()
		f := filler{table: system.Table, events: events, named: map[sim.Step][]bool{}}
		end, err := f.search(ctx)
		if err != nil {
			return nil, nil, err
		}
		if end == nil {
			played.Impossible = f.whyNot()
			return nil, nil, nil
		}
		return f.tell(end, played), nil, nil
	}
	return Order{Events: strings.Join(events, ", "), Find: find}, nil
}

// A filler finds the history with the fewest faults, and then the fewest steps, that has the named
// steps in their order and nowhere else. It is Dijkstra's search over states and places in the order.
type filler struct {
	table  *sim.Table
	events []string
	// named says of every step that was met which of the events name it.
	named map[sim.Step][]bool
	// furthest is the most events that any history had.
	furthest int
}

// A visit is the end of a history that has followed the order up to the event at next.
type visit struct {
	from                        *visit
	step                        sim.Step
	state                       *sim.State
	next, faults, steps, number int
}

func (f *filler) search(ctx context.Context) (*visit, error) {
	type place struct {
		state string
		next  int
	}
	done := map[place]bool{}
	queue := priority.Queue[*visit]{{state: f.table.Start()}}
	for made := 1; len(queue) > 0; {
		v := queue.Take()
		state := v.state
		if v.from != nil { // a state is made only when its turn comes, which keeps the queue small
			state = v.from.state.Clone()
			state.Do(v.step, nil)
		}
		at := place{state.Key(), v.next}
		switch {
		case v.next == len(f.events):
			return v, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case len(done) == maxFilled:
			return nil, errTooManyFilled
		case done[at]:
			continue
		}
		done[at] = true
		v.state = state
		f.furthest = max(f.furthest, v.next)
		for _, step := range state.Steps() {
			if onward := f.take(v, step); onward != nil {
				onward.number = made
				made++
				queue.Add(onward)
			}
		}
	}
	return nil, nil
}

// take returns nil for a step that the order names at another place.
func (f *filler) take(from *visit, step sim.Step) *visit {
	onward := &visit{from: from, step: step, next: from.next, faults: from.faults, steps: from.steps + 1}
	switch named := f.eventsNaming(step); {
	case named[from.next]:
		onward.next++
	case slices.Contains(named, true):
		return nil
	case f.table.Spends(step) != sim.NoFault:
		onward.faults++
	}
	return onward
}

func (f *filler) eventsNaming(step sim.Step) []bool {
	if f.named[step] == nil {
		spellings := []sim.Step{step}
		if step.Kind == sim.Deliver {
			spellings = append(spellings, bare(step))
		}
		for _, event := range f.events {
			f.named[step] = append(f.named[step], f.table.Find(spellings, event) >= 0)
		}
	}
	return f.named[step]
}

// tell returns the steps that lead to a visit, and notes which of them the events are.
func (f *filler) tell(end *visit, played *reports.Order) []string {
	steps := make([]string, end.steps)
	played.Events = make([]reports.OrderEvent, len(f.events))
	for v := end; v.from != nil; v = v.from {
		steps[v.steps-1] = f.table.Name(v.step)
		if v.next > v.from.next {
			played.Events[v.from.next] = reports.OrderEvent{Event: f.events[v.from.next], Step: v.steps}
		}
	}
	return steps
}

// whyNot names the first event that no history reached, and tells a slip of the pen from a wrong order.
func (f *filler) whyNot() string {
	event := f.events[f.furthest]
	why := fmt.Sprintf("no history within the bounds has event %d, %q, there", f.furthest+1, event)
	met := map[string]bool{}
	for step, named := range f.named {
		if named[f.furthest] {
			return why
		}
		met[f.table.Name(step)] = true
		met[f.table.Name(bare(step))] = true
	}
	if near, ok := input.Nearest(event, slices.Sorted(maps.Keys(met))); ok {
		return fmt.Sprintf("%s; did you mean %q?", why, near)
	}
	return why
}

// Before puts the cheapest first. Among equals the earlier wins, so every run finds the same history.
func (v *visit) Before(other *visit) bool {
	return cmp.Or(v.faults-other.faults, v.steps-other.steps, v.number-other.number) < 0
}
