package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// maxRepeats is how many of the latest deliveries are offered again. Each costs a search.
const maxRepeats = 8

// A position is a state, with the properties that held all the way to it.
type position struct {
	table    *sim.Table
	state    *sim.State
	unbroken sim.Marks
	// via is the step that led here, and last are its marks.
	via  sim.Step
	last sim.Marks
}

func startPosition(table *sim.Table) position {
	return position{table: table, state: table.Start(), unbroken: table.Breakable()}
}

// after takes the step of this name.
func (p position) after(name string) (_ position, err error) {
	defer sim.Recover(&err)
	steps := p.state.Steps()
	at := p.table.Find(steps, name)
	if at < 0 {
		return p, &sim.ImpossibleStep{Number: 1, Name: name, Possible: p.table.Names(steps)}
	}
	p.state = p.state.Clone()
	p.take(steps[at])
	return p, nil
}

// along takes the steps, if each is possible in its turn.
func (p position) along(steps []sim.Step) (_ position, possible bool) {
	p.state = p.state.Clone()
	for _, step := range steps {
		if !slices.Contains(p.state.Steps(), step) {
			return p, false
		}
		p.take(step)
	}
	return p, true
}

func (p *position) take(step sim.Step) {
	p.via = step
	p.last = p.state.Do(step, nil)
	p.unbroken &^= p.last
}

// follow returns each position from the start to the end of the steps.
func follow(table *sim.Table, steps []string) ([]position, error) {
	way := []position{startPosition(table)}
	for i, step := range steps {
		next, err := way[i].after(step)
		if err != nil {
			return nil, err
		}
		way = append(way, next)
	}
	return way, nil
}

func (p position) key() string { return fmt.Sprint(p.state.Key(), p.unbroken) }

// possibleMoves lists the steps after a trace, with the answers that need no search. Faults come
// after the other steps, and messages that could come again last.
func (e *Explorer) possibleMoves(trace Trace) (moves []reports.Move, err error) {
	err = e.stepper.use(trace.Scenario, func(system System) error {
		way, err := follow(system.Table, trace.Steps)
		if err != nil {
			return err
		}
		here := way[len(way)-1]
		moves = []reports.Move{}
		for _, step := range here.state.Steps() {
			moves = append(moves, here.move(step))
		}
		// By name, since the table's own order depends on what it has met before.
		slices.SortFunc(moves, func(a, b reports.Move) int { return cmp.Or(cmp.Compare(a.Fault, b.Fault), cmp.Compare(a.Step, b.Step)) })
		moves = append(moves, repeats(way)...)
		return nil
	})
	return moves, err
}

// move describes a step that is possible here.
func (p position) move(step sim.Step) reports.Move {
	move := reports.Move{Event: p.state.Clone().Tell(step), Outlook: reports.Outlook{Outlook: reports.OutlookSearching}}
	var broken []string
	for i := range (move.Marks & p.unbroken).All() {
		broken = append(broken, p.table.Properties[i].Name)
	}
	if broken != nil {
		move.Outlook = reports.Outlook{Outlook: reports.OutlookBreaks, Why: "Breaks " + strings.Join(broken, ", ") + "."}
	}
	return move
}

// repeats offers the messages that were delivered along a way once more, the latest first. The model
// decides on a duplicate at the first delivery, but a person thinks of it when the copy is to arrive.
func repeats(way []position) (moves []reports.Move) {
	offered := way[len(way)-1].state.Steps()
	tried := 0
	for number := len(way) - 1; number > 0 && tried < maxRepeats; number-- {
		delivery := way[number].via
		if delivery.Kind != sim.Deliver || slices.Contains(offered, delivery) {
			continue
		}
		offered = append(offered, delivery)
		tried++
		duplicate := sim.Step{Kind: sim.Duplicate, Input: delivery.Input}
		steps := []sim.Step{duplicate}
		for _, later := range way[number+1:] {
			steps = append(steps, later.via)
		}
		if there, possible := way[number-1].along(steps); possible && slices.Contains(there.state.Steps(), delivery) {
			move := there.move(delivery)
			move.Needs = &reports.Rewrite{Number: number, Step: there.table.Name(duplicate)}
			moves = append(moves, move)
		}
	}
	return moves
}

// destination is where a move leads from the end of some steps, whose positions are the way.
func destination(move reports.Move, steps []string, way []position) (there position, err error) {
	there = way[len(way)-1]
	rest := []string{move.Step}
	if move.Needs != nil {
		there = way[move.Needs.Number-1]
		rest = slices.Concat([]string{move.Needs.Step}, steps[move.Needs.Number:], rest)
	}
	for i := 0; i < len(rest) && err == nil; i++ {
		there, err = there.after(rest[i])
	}
	return there, err
}
