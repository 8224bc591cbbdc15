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

// A survey is what the searches have learned of one design.
type survey struct {
	System
	scenario Scenario
	known    map[string]reports.Outlook // by position
	// marks are those of all its searches.
	marks sim.Marks
	// verified says that the user's code has stood the test that a check puts it to.
	verified bool
	// setback is the gap that ended the survey before this one in the same request, if one did.
	setback verdict.Gap
	// failed is why the table can no longer be trusted, as when a gate has contradicted itself.
	failed error
}

func newSurvey(scenario Scenario) *survey {
	return &survey{System: scenario.Build(Checking), scenario: scenario, known: map[string]reports.Outlook{}}
}

// gap words what the user's code could not vouch for, given how some work on it ended.
func (s *survey) gap(err error) verdict.Gap {
	var evidence verdict.Evidence
	evidence.Miss(s.Gaps()...)
	if gap, ok := errors.AsType[verdict.Gap](err); ok {
		evidence.Miss(gap)
	}
	return verdict.Gap(evidence.Reason())
}

// settled returns the outlook of a position on the way from which no violation can follow. It is that
// of all the later ones too.
func (s *survey) settled(way []position) (reports.Outlook, bool) {
	for _, p := range way {
		if known := s.known[p.key()]; known.Outlook == reports.OutlookSafe || known.Outlook == reports.OutlookUntested {
			return known, true
		}
	}
	return reports.Outlook{}, false
}

// inTurn waits until no other request searches, and then does the work at the end of a trace.
func (e *Explorer) inTurn(ctx context.Context, trace Trace, work func(s *survey, way []position) error) error {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	design := designOf(trace.Scenario)
	var setback verdict.Gap
	for {
		if e.surveys[design] == nil {
			e.surveys[design] = newSurvey(trace.Scenario)
		}
		s := e.surveys[design]
		s.setback = setback
		if s.failed != nil {
			return s.failed
		}
		way, err := follow(s.Table, trace.Steps)
		if err == nil {
			err = work(s, way)
		}
		again := err != nil && ctx.Err() == nil && s.SlowDown()
		if again { // The next search may have steps that the stepper lacks, such as the jumps to a gate's thresholds.
			e.stepper.Lock()
			e.stepper.drop()
			e.stepper.Unlock()
		}
		// A gap may pass, as when a gate's process was killed. Unless it is known to last, the search is made afresh.
		gap := s.gap(err)
		if gap != "" && setback != "" {
			e.lasting[gap] = true
		} else if gap != "" && !e.lasting[gap] && ctx.Err() == nil {
			setback = gap
			again = true
		}
		if again || gap != "" || isLimit(ctx, s.failed) {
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
	moves, err := e.possibleMoves(trace)
	if err != nil {
		return err
	}
	opening := reports.Prospect{Outlook: reports.Outlook{Outlook: reports.OutlookSearching}, Moves: moves}
	send(opening)
	return e.inTurn(ctx, trace, func(s *survey, way []position) error {
		prospect := opening
		prospect.Moves = slices.Clone(moves)
		prospect.Setback = string(s.setback)
		if s.setback != "" {
			send(prospect)
		}
		prospect.Outlook, err = e.outlookAt(ctx, s, way)
		if err != nil {
			return err
		}
		for i, move := range prospect.Moves {
			if move.Outlook.Outlook != reports.OutlookSearching {
				continue
			}
			shared := way
			if move.Needs != nil { // only the way up to the rewritten step leads to it
				shared = way[:move.Needs.Number]
			}
			outlook, settled := s.settled(shared)
			if !settled {
				send(prospect)
				there, err := destination(move, trace.Steps, way)
				if err != nil {
					return err
				}
				outlook, err = e.outlook(ctx, s, there)
				if err != nil {
					return err
				}
			}
			prospect.Moves[i].Outlook = outlook
		}
		if s.gap(nil) == s.setback { // it was no mishap, and the answers tell of it
			prospect.Setback = ""
		}
		send(prospect)
		if _, settled := s.settled(way); settled {
			// While the person reads: if the start is safe too, no click needs a search again.
			_, err = e.outlook(ctx, s, way[0])
		}
		return err
	})
}

// outlookAt is the outlook at the end of a way.
func (e *Explorer) outlookAt(ctx context.Context, s *survey, way []position) (reports.Outlook, error) {
	if outlook, settled := s.settled(way); settled {
		return outlook, nil
	}
	return e.outlook(ctx, s, way[len(way)-1])
}

// outlook searches from a position, once. Only a search that covered everything says that it is safe.
func (e *Explorer) outlook(ctx context.Context, s *survey, from position) (reports.Outlook, error) {
	key := from.key()
	if known, ok := s.known[key]; ok {
		return known, nil
	}
	var outlook reports.Outlook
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
	default:
		outlook = s.safe()
	}
	if err == nil {
		s.known[key] = outlook
	} else if ctx.Err() == nil {
		s.failed = err
	}
	return outlook, err
}

// safe is the outlook of a position from which nothing breaks, with all that a check would say against that.
func (s *survey) safe() reports.Outlook {
	account := s.account()
	if s.untested() {
		return reports.Outlook{Outlook: reports.OutlookUntested, Why: "But " + verdict.Evidence{Gaps: account.Untested}.Reason() + "."}
	}
	outlook := reports.Outlook{Outlook: reports.OutlookSafe}
	if account.Provided != nil {
		outlook.Why = "Provided that " + strings.Join(account.Provided, ", and that ") + "."
	}
	return outlook
}

func (s *survey) account() Account { return s.scenario.Account(s.Table, s.marks, TheScenario) }

// untested says that the searches have neither broken anything nor met what the scenario is about.
func (s *survey) untested() bool {
	return s.marks&s.Table.Breakable() == 0 && len(s.account().Untested) > 0
}

// vouch puts the user's code to the tests of a check, before a position is called safe. The gap is
// what keeps it from being so.
func (e *Explorer) vouch(ctx context.Context, s *survey) (gap, err error) {
	if !s.verified {
		// What the searches have missed so far may lie before the positions that they started from.
		if account := s.account(); len(account.Gaps)+len(account.Provided) > 0 || s.untested() {
			_, gap, err = e.search(ctx, s, startPosition(s.Table), true)
		}
		if err != nil || gap != nil && s.untested() {
			return gap, err
		}
		err = verify(ctx, s.System, sim.Result{})
		s.verified = err == nil
	}
	var evidence verdict.Evidence
	evidence.Miss(slices.Concat(s.Gaps(), s.account().Gaps)...)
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
		if len(found.Paths) == 0 && err == nil && stopped == nil {
			stopped, err = e.vouch(ctx, s)
		}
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
