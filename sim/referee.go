package sim

import (
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim/internal/zone"
)

// An engine knows nothing of time. It searches a stand-in for a timed table, in which each race has a
// referee: a part that keeps the ages of that race's timers, and must agree to each step that waits
// for one of them. Other timers hold nothing back, so a stand-in has every history of the timed table,
// and perhaps more.

// A race is a Race with its types erased. It fits every table of one model.
type race struct {
	among []Address
	// hints are the functions of Races, and found has the timers that a search has added.
	hints []func(name any) bool
	found map[timerName]bool
}

type timerName struct {
	at   Address
	name any
}

func (r *race) hears(part *Part) bool { return slices.Contains(r.among, part.Address) }

func (r *race) keeps(timer *Timer) bool {
	picks := func(hint func(any) bool) bool { return hint(timer.name) }
	return r.hears(timer.part) && (r.found[timerName{timer.part.Address, timer.name}] || slices.ContainsFunc(r.hints, picks))
}

// A referee is the part that stands for a race.
type referee struct {
	*race
	part    *Part
	zones   map[string]zone.Zone
	changes map[string]zone.Change
}

// A ruling is the state of a referee.
type ruling struct {
	ages string // a key of zones
	// midStep says that no time passes until the referee's own share in the step, which comes last.
	midStep bool
}

// A notice is the signal that tells a referee of a part's share in a step.
type notice struct {
	change  string // a key of changes
	midStep bool
}

// A standIn says how a table differs from the timed one that it stands for.
type standIn struct {
	races []*race
	// frozen ends a history where time would have to pass, so that all the histories are real.
	frozen bool
	// impatient limits the races that the search has found to mostZones.
	impatient bool
}

// mostZones takes a few seconds. Each further timer in a race makes that about three times as long.
const mostZones = 1 << 12

// ErrTooManyTimers ends a search in time that would run for very long, if it may be given up.
const ErrTooManyTimers = verdict.Gap("what is left to decide rests on a long chain of delays; fix what is broken first, or lower the bounds")

// addReferees makes a table a stand-in. It must have all its other parts.
func (t *Table) addReferees() {
	for _, race := range t.standIn.races {
		r := &referee{race: race, zones: map[string]zone.Zone{}, changes: map[string]zone.Change{}}
		var ages zone.Zone
		for _, shift := range t.opening {
			if r.hears(shift.by) {
				ages = ages.Apply(shift.change(r.keeps))
			}
		}
		r.part = t.addPart(&nodeSpec{}, newMachine([]any{r.rule(ages, false)}, r.react))
		r.part.referee = r
		for _, part := range t.partsOf("a race", race.among) {
			part.referees = append(part.referees, r)
		}
	}
	for _, input := range t.inputs {
		t.callReferees(input)
	}
}

// callReferees gives a share in an input to each referee that must agree to it, or that may hear of it
// from several parts.
func (t *Table) callReferees(input *Input) {
	if t.standIn == nil {
		return
	}
	heard := map[*referee]int{}
	for _, part := range input.To {
		for _, r := range part.referees {
			heard[r]++
			kept := input.Timer != nil && r.keeps(input.Timer)
			input.Watched = input.Watched || kept && input.From != nil
			votes := kept && input.Waits()
			input.Unanimous = input.Unanimous || votes
			if votes || heard[r] == 2 {
				input.To = append(slices.Clip(input.To), r.part)
			}
		}
	}
}

func (r *referee) rule(ages zone.Zone, midStep bool) ruling {
	if !midStep {
		ages = ages.Wait()
	}
	key := ages.Key()
	r.zones[key] = ages
	return ruling{key, midStep}
}

func (r *referee) react(state any, input *Input) (any, *Outcome) {
	if len(r.zones) > mostZones && r.found != nil && r.part.table.standIn.impatient {
		Abort(ErrTooManyTimers)
	}
	ages := r.zones[state.(ruling).ages]
	heard, isNotice := input.Value.(notice)
	if isNotice {
		ages = ages.Apply(r.changes[heard.change])
	}
	return r.rule(ages, heard.midStep), &Outcome{}
}

// allows is asked twice about a unanimous step: for its vote, and when the others have had their shares.
func (r *referee) allows(state StateID, input *Input) bool {
	now := r.part.Value(state).(ruling)
	return now.midStep || input.Unanimous && (!input.Waits() || r.zones[now.ages].Reaches(input.Timer.Clock))
}

// notice returns the signal for a shift, or nil if the referee need not hear of it.
func (r *referee) notice(shift Shift, input *Input) *Input {
	change := shift.change(r.keeps)
	midStep := slices.Contains(input.To, r.part)
	if !midStep && len(change.Ends)+len(change.Starts) == 0 {
		return nil
	}
	key := change.Key()
	r.changes[key] = change
	return r.part.table.signal(r.part, notice{key, midStep})
}

// A share is a part's state, and a step that it has a share in.
type share struct {
	state StateID
	step  Step
}

// Take returns the outcome of the part's share in a step. It is that of Apply if the input is handled,
// and has in addition the signals by which a search keeps time.
func (p *Part) Take(state StateID, step Step) *Outcome {
	switch {
	case p.table.standIn == nil:
		return p.take(state, step)
	case p.table.standIn.frozen && step.Input.Waits():
		return &Outcome{Input: step.Input, Next: state, Marks: Halt}
	case p.taken == nil:
		p.taken = map[share]*Outcome{}
	}
	if known := p.taken[share{state, step}]; known != nil {
		return known
	}
	outcome := *p.take(state, step)
	shift := p.Shift(state, step)
	for _, r := range p.referees {
		if signal := r.notice(shift, step.Input); signal != nil && outcome.Marks&Halt == 0 {
			outcome.Signals = append(slices.Clip(outcome.Signals), signal)
		}
	}
	p.taken[share{state, step}] = &outcome
	return &outcome
}

func (p *Part) take(state StateID, step Step) *Outcome {
	if !step.Handled() {
		return &Outcome{Input: step.Input, Next: state}
	}
	return p.Apply(state, step.Input)
}
