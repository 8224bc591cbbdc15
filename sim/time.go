package sim

import (
	"slices"
	"time"

	"github.com/fencesim/fencesim/sim/internal/zone"
)

// Time gives a model a clock. Steps take no time, and any time can pass between two of them, as long
// as no message outlives MaxDelay and no own step its Within. So a deadline never keeps a step from
// happening. It only keeps time from passing, and with that the steps which wait for their After.
//
// A limit includes its end. If a message is due just when a timer runs out, either may go first.
type Time[M comparable] struct {
	// MaxDelay, unless 0, is the longest from the sending of a message to its last delivery, that of
	// its duplicates included.
	MaxDelay time.Duration
	// Races tell a search which clocks to compare from the outset. They change no verdict, since it
	// finds any others that matter by itself, but each of those costs it a further search.
	Races []Race[M]
}

// A Race is some timers, and the messages and other timers that may keep them from running out.
type Race[M comparable] struct {
	// Among has the parts that own those timers, and that send and receive those messages.
	Among []Address
	// Picks is given their messages and the names of their timers. The default is all.
	Picks func(M) bool
}

// A Timer is the limits on one own step and its alternatives, or on each copy of one message.
type Timer struct {
	zone.Clock
	name any
	part *Part // that owns it, or receives the message
	// sent says that it is a message's.
	sent bool
}

type timerKey struct {
	name          any
	part          *Part
	sent          bool
	after, within time.Duration
}

// A handover is a call of Effects.Reset or Effects.Keep.
type handover struct {
	to, from any
	resets   bool
}

// Reset starts a timer again that would otherwise run on, as when a lease is renewed.
func (e *Effects[M]) Reset(timer M) {
	e.handovers = append(e.handovers, handover{to: timer, resets: true})
}

// Keep lets a timer run on from where another stood before this step, or start if that was not running. That gives one deadline to work
// that takes several steps, or that moves up in a line. The two have the same Within, and no After.
func (e *Effects[M]) Keep(timer, from M) {
	e.handovers = append(e.handovers, handover{to: timer, from: from})
}

// Timed says that the table's states keep time, so an engine has to search it by SearchInTime.
func (t *Table) Timed() bool { return t.timed && t.standIn == nil }

// addTo finishes a table that has all its nodes and observers.
func (c *Time[M]) addTo(t *Table) {
	if c.MaxDelay < 0 {
		slip("its MaxDelay is %v, which is below 0", c.MaxDelay)
	}
	if c.MaxDelay > 0 && t.Persistent {
		slip("a Persistent network keeps its messages for ever, so it can have no MaxDelay")
	}
	for _, hint := range c.Races {
		t.partsOf("a race", hint.Among)
		picks := func(name any) bool { return hint.Picks == nil || hint.Picks(as[M](name)) }
		t.races = append(t.races, &race{among: hint.Among, hints: []func(any) bool{picks}})
	}
	t.opening = t.firstShifts()
	if t.standIn != nil {
		t.addReferees()
	}
}

func (t *Table) timer(key timerKey) *Timer {
	if t.timers[key] == nil {
		clock := zone.Clock{ID: len(t.timers) + 1, After: key.after, Within: key.within}
		t.timers[key] = &Timer{clock, key.name, key.part, key.sent}
		t.waits = t.waits || key.after > 0
	}
	return t.timers[key]
}

// messageTimer is nil if messages may take any time.
func (t *Table) messageTimer(message any, to *Part) *Timer {
	if t.MaxDelay == 0 {
		return nil
	}
	return t.timer(timerKey{name: message, part: to, sent: true, within: t.MaxDelay})
}

// stepTimer is nil for a step that may happen at any time.
func (t *Table) stepTimer(owner *Part, step OwnStep[any]) *Timer {
	if step.After == 0 && step.Within == 0 {
		return nil
	}
	name := t.name(step.Input)
	switch {
	case !t.timed:
		slip("the step %s has an After or a Within, but the model has no Time", name)
	case step.After < 0 || step.Within < 0 || step.Within > 0 && step.Within < step.After:
		slip("the step %s is to happen after %v and within %v, which it never can", name, step.After, step.Within)
	case step.Together || step.Unanimous:
		slip("the step %s is one of several parts, so it can have no After and no Within", name)
	case step.Fault != "" && step.Within > 0:
		slip("the step %s is a fault, which need never happen, so it can have no Within", name)
	}
	return t.timer(timerKey{name: step.Timer, part: owner, after: step.After, within: step.Within})
}

// Owner is the part whose step the timer is for. It is nil for a message's.
func (t *Timer) Owner() *Part {
	if t.sent {
		return nil
	}
	return t.part
}

// Waits says that the input is an own step with an After.
func (in *Input) Waits() bool { return in.Timer != nil && in.Timer.After > 0 }

// Timers lists those that run while the part is in a state.
func (p *Part) Timers(state StateID) (timers []*Timer) {
	for _, input := range p.Steps(state) {
		if input.Timer != nil && !slices.Contains(timers, input.Timer) {
			timers = append(timers, input.Timer)
		}
	}
	return timers
}

// A Shift is what one part's share in a step does to the timers.
type Shift struct {
	// Fires is the timer of the own step that is taken.
	Fires *Timer
	// Ends has a message's timer for the oldest of its copies.
	Ends   []*Timer
	Starts []TimerStart
	by     *Part
}

// A TimerStart is a timer that starts from 0 or, if it has a From, from where that one stood.
type TimerStart struct{ Timer, From *Timer }

// Shift says which timers a step stops and starts. That of an own step runs for as long as the step is
// on offer, also through a restart, and starts again when the step is taken.
func (p *Part) Shift(state StateID, step Step) Shift {
	shift := Shift{by: p}
	switch timer := step.Input.Timer; {
	case step.Kind == Own:
		shift.Fires = timer
	case step.Kind != Duplicate && timer != nil:
		shift.Ends = []*Timer{timer}
	}
	if !step.Handled() {
		return shift
	}
	outcome := p.Apply(state, step.Input)
	if outcome.Marks&Halt != 0 {
		return shift
	}
	before, after := p.Timers(state), p.Timers(outcome.Next)
	var runOn []*Timer
	for _, timer := range after {
		start, named := p.handOver(timer, outcome.handovers, before)
		if !named && timer != shift.Fires && slices.Contains(before, timer) {
			runOn = append(runOn, timer)
		} else {
			shift.Starts = append(shift.Starts, start)
		}
	}
	for _, timer := range before {
		if !slices.Contains(runOn, timer) {
			shift.Ends = append(shift.Ends, timer)
		}
	}
	shift.Starts = append(shift.Starts, sending(outcome.Sends)...)
	return shift
}

func sending(messages []*Input) (starts []TimerStart) {
	for _, message := range messages {
		if message.Timer != nil {
			starts = append(starts, TimerStart{Timer: message.Timer})
		}
	}
	return starts
}

// handOver returns how a timer would start, and whether the handler has named it in Reset or Keep.
func (p *Part) handOver(timer *Timer, handovers []handover, running []*Timer) (start TimerStart, named bool) {
	start.Timer = timer
	at := slices.IndexFunc(handovers, func(h handover) bool { return h.to == timer.name })
	if at < 0 || handovers[at].resets {
		return start, at >= 0
	}
	from := slices.IndexFunc(running, func(t *Timer) bool { return t.name == handovers[at].from })
	if from < 0 {
		return start, true
	}
	start.From = running[from]
	if timer.After+start.From.After > 0 || timer.Within != start.From.Within {
		slip("%v keeps the timer %s from %s, but that needs the same Within, and no After on either",
			p.Address, p.table.name(timer.name), p.table.name(start.From.name))
	}
	return start, true
}

// firstShifts start the timers of the first state, all at the time 0.
func (t *Table) firstShifts() (shifts []Shift) {
	for _, part := range t.Parts {
		timers := part.Timers(0)
		for start := 1; start < part.Starts(); start++ {
			if !slices.Equal(timers, part.Timers(StateID(start))) {
				slip("the Starts of %v differ in the timers that they run; start those in a first step", part.Address)
			}
		}
		shift := Shift{by: part}
		for _, timer := range timers {
			shift.Starts = append(shift.Starts, TimerStart{Timer: timer})
		}
		for _, message := range part.spec.sends {
			shift.Starts = append(shift.Starts, sending([]*Input{t.message(message)})...)
		}
		shifts = append(shifts, shift)
	}
	return shifts
}

// change is the shift as a zone takes it that keeps only some of the timers.
func (s Shift) change(keeps func(*Timer) bool) (change zone.Change) {
	clock := func(timer *Timer) zone.Clock {
		if timer == nil || !keeps(timer) {
			return zone.Clock{}
		}
		return timer.Clock
	}
	change.Fires = clock(s.Fires)
	for _, timer := range s.Ends {
		if keeps(timer) {
			change.Ends = append(change.Ends, timer.Clock)
		}
	}
	for _, start := range s.Starts {
		if keeps(start.Timer) {
			change.Starts = append(change.Starts, zone.Start{Clock: start.Timer.Clock, Heir: clock(start.From)})
		}
	}
	return change
}

// requireWayOut is for a part that leaves a message waiting. Time stands still once that message is
// due, so a part that itself waits for time would keep every later step out of the search unseen.
func (p *Part) requireWayOut(state StateID, message *Input) {
	prompt := func(in *Input) bool { return in.Fault == NoFault && !in.Waits() && len(in.To) == 1 }
	if message.Timer != nil && !slices.ContainsFunc(p.ownSteps(state), prompt) {
		slip("%s leaves %s waiting with no step that it can take at once, so the message could outlive MaxDelay; "+
			"let it take the message and keep it", p.call("Ready", p.Value(state))(), p.table.inputName(message))
	}
}

// A moment is a state's place in time: the ages that its timers can have, and the way there.
type moment struct {
	ages   zone.Zone
	step   Step // none at the start
	shifts []Shift
	before *moment
}

// then returns the moment after a step with these shifts. A nil moment is the one before the start.
func (m *moment) then(step Step, shifts []Shift) *moment {
	var ages zone.Zone
	if m != nil {
		ages = m.ages
	}
	for _, shift := range shifts {
		ages = ages.Apply(shift.change(func(*Timer) bool { return true }))
	}
	return &moment{ages.Wait(), step, shifts, m}
}

// allows says that enough time can have passed for a step. It always has in a model with no clock.
func (m *moment) allows(step Step) bool {
	return m == nil || !step.Input.Waits() || m.ages.Reaches(step.Input.Timer.Clock)
}

// way lists the moments from the start to this one.
func (m *moment) way() (moments []*moment) {
	for ; m != nil; m = m.before {
		moments = append(moments, m)
	}
	slices.Reverse(moments)
	return moments
}

// Ages is the same for two states of one table if their timers can have the same ages.
func (s *State) Ages() string {
	if s.moment == nil {
		return ""
	}
	return s.moment.ages.Key()
}
