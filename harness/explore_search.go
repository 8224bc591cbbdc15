package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// A position is a state, with the properties that held all the way to it.
type position struct {
	state    *sim.State
	unbroken sim.Marks
	// last are the marks of the step that led here.
	last sim.Marks
}

func startPosition(table *sim.Table) position {
	return position{state: table.Start(), unbroken: table.Breakable()}
}

func (p position) after(step string) (position, error) {
	state := p.state.Clone()
	events, err := state.Play([]string{step})
	if err != nil {
		return p, err
	}
	return position{state, p.unbroken &^ events[0].Marks, events[0].Marks}, nil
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

// A survey is what the searches have learned of one design.
type survey struct {
	System
	scenario Scenario
	known    map[string]reports.Outlook // by position
	// marks are those of all its searches.
	marks sim.Marks
	// verified says that the user's code has stood the test that a check puts it to.
	verified bool
	// failed is why the table can no longer be trusted, as when a gate has contradicted itself.
	failed error
}

func newSurvey(scenario Scenario) *survey {
	return &survey{System: scenario.Build(Checking), scenario: scenario, known: map[string]reports.Outlook{}}
}

func (s *survey) knownSafe(p position) bool { return s.known[p.key()].Outlook == reports.OutlookSafe }

// inTurn waits until no other request searches, and then does the work at the end of a trace.
func (e *Explorer) inTurn(ctx context.Context, trace Trace, work func(s *survey, way []position) error) error {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	design := designOf(trace.Scenario)
	for {
		if e.surveys[design] == nil {
			e.surveys[design] = newSurvey(trace.Scenario)
		}
		s := e.surveys[design]
		if s.failed != nil {
			return s.failed
		}
		way, err := follow(s.Table, trace.Steps)
		if err == nil {
			err = work(s, way)
		}
		again := err != nil && ctx.Err() == nil && s.SlowDown()
		// A gap may pass, as when a gate's process was killed, so the next request gets a fresh search.
		if again || len(s.Gaps()) > 0 || isLimit(ctx, s.failed) {
			s.Close()
			delete(e.surveys, design)
		}
		if !again {
			return err
		}
	}
}

// next sends the steps that are possible after a trace at once, and again with each answer that a search adds.
func (e *Explorer) next(ctx context.Context, trace Trace, send func(any)) error {
	prospect, err := e.possibleMoves(trace)
	if err != nil {
		return err
	}
	send(prospect)
	return e.inTurn(ctx, trace, func(s *survey, way []position) error {
		here := way[len(way)-1]
		if slices.ContainsFunc(way, s.knownSafe) {
			prospect.Outlook = reports.Outlook{Outlook: reports.OutlookSafe}
		} else {
			prospect.Outlook, err = e.outlook(ctx, s, here)
			if err != nil {
				return err
			}
		}
		safe := prospect.Outlook.Outlook == reports.OutlookSafe
		for i := range prospect.Moves {
			move := &prospect.Moves[i]
			if safe {
				move.Outlook = prospect.Outlook
			} else if move.Outlook.Outlook == reports.OutlookSearching {
				send(prospect)
				there, err := here.after(move.Step)
				if err != nil {
					return err
				}
				move.Outlook, err = e.outlook(ctx, s, there)
				if err != nil {
					return err
				}
			}
		}
		send(prospect)
		if safe {
			// While the person reads: if the start is safe too, no click needs a search again.
			_, err = e.outlook(ctx, s, way[0])
		}
		return err
	})
}

// possibleMoves lists the steps after a trace, faults last, with the answers that need no search.
func (e *Explorer) possibleMoves(trace Trace) (reports.Prospect, error) {
	searching := reports.Outlook{Outlook: reports.OutlookSearching}
	moves := []reports.Move{}
	err := e.stepper.use(trace.Scenario, func(table *sim.Table) error {
		way, err := follow(table, trace.Steps)
		if err != nil {
			return err
		}
		here := way[len(way)-1]
		for _, step := range here.state.Steps() {
			move := reports.Move{Event: here.state.Clone().Tell(step), Outlook: searching}
			var broken []string
			for i := range (move.Marks & here.unbroken).All() {
				broken = append(broken, table.Properties[i].Name)
			}
			if broken != nil {
				move.Outlook = reports.Outlook{Outlook: reports.OutlookBreaks, Why: "Breaks " + strings.Join(broken, ", ") + "."}
			}
			moves = append(moves, move)
		}
		return nil
	})
	// By name, since the table's own order depends on what it has met before.
	slices.SortFunc(moves, func(a, b reports.Move) int { return cmp.Or(cmp.Compare(a.Fault, b.Fault), cmp.Compare(a.Step, b.Step)) })
	return reports.Prospect{Outlook: searching, Moves: moves}, err
}

// outlook searches from a position, once. Only a search that covered everything says that it is safe.
func (e *Explorer) outlook(ctx context.Context, s *survey, from position) (reports.Outlook, error) {
	key := from.key()
	if known, ok := s.known[key]; ok {
		return known, nil
	}
	outlook := reports.Outlook{Outlook: reports.OutlookSafe}
	found, stopped, err := e.search(ctx, s, from, true)
	if err == nil && stopped == nil && found.Marks&from.unbroken == 0 {
		stopped, err = e.vouch(ctx, s)
	}
	switch {
	case err != nil:
	case found.Marks&from.unbroken != 0:
		outlook.Outlook = reports.OutlookUnsafe
	case stopped != nil:
		outlook = reports.Outlook{Outlook: reports.OutlookUnknown, Why: "No answer: " + stopped.Error() + "."}
	}
	if err == nil {
		s.known[key] = outlook
	} else if ctx.Err() == nil {
		s.failed = err
	}
	return outlook, err
}

// vouch puts the user's code to the tests of a check, before a position is called safe. The gap is
// what keeps it from being so.
func (e *Explorer) vouch(ctx context.Context, s *survey) (gap, err error) {
	gaps := func() []verdict.Gap { return s.scenario.Account(s.Table, s.marks, TheScenario).Gaps }
	if !s.verified {
		// What the searches have missed so far may lie before the positions that they started from.
		if len(gaps()) > 0 {
			_, _, err = e.search(ctx, s, startPosition(s.Table), true)
		}
		if err == nil {
			err = verify(ctx, s.System, sim.Result{})
		}
		s.verified = err == nil
	}
	var evidence verdict.Evidence
	evidence.Miss(slices.Concat(s.Gaps(), gaps())...)
	if evidence.Verdict() != verdict.Holds {
		return verdict.Gap(evidence.Reason()), err
	}
	return nil, err
}

// search looks for the next violation. stopped is the limit that ended it early, if any.
func (e *Explorer) search(request context.Context, s *survey, from position, noPaths bool) (found sim.Result, stopped, err error) {
	if from.unbroken == 0 {
		return found, nil, nil
	}
	ctx := request
	if e.timeout != 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, e.timeout, fmt.Errorf("the timeout of %v passed", e.timeout))
		defer cancel()
	}
	found, _, err = e.checker.search(ctx, s.Table, sim.Options{From: from.state, Until: from.unbroken, NoPaths: noPaths})
	s.marks |= found.Marks
	if err != nil && request.Err() == nil && isLimit(ctx, err) {
		return found, err, nil
	}
	var evidence verdict.Evidence
	evidence.Miss(s.Gaps()...)
	evidence.Miss(s.scenario.Account(s.Table, found.Marks|from.last, SomeHistories).Gaps...)
	if err == nil && evidence.Verdict() != verdict.Holds {
		return found, verdict.Gap(evidence.Reason()), nil
	}
	return found, nil, err
}

// shortest sends a trace's steps, followed by the fewest more that break a property.
func (e *Explorer) shortest(ctx context.Context, trace Trace, send func(any)) error {
	return e.inTurn(ctx, trace, func(s *survey, way []position) error {
		found, stopped, err := e.search(ctx, s, way[len(way)-1], false)
		if len(found.Paths) == 0 {
			return cmp.Or(err, stopped, errors.New("no violation can follow"))
		}
		var best []sim.Step
		for i := range s.Table.Properties {
			if steps, ok := found.Paths[i]; ok && (best == nil || len(steps) < len(best)) {
				best = steps
			}
		}
		send(path{Steps: slices.Concat(trace.Steps, s.Table.Names(best))})
		return nil
	})
}
