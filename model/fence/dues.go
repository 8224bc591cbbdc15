package fence

import (
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A ledger judges every-seal-compensated. Gates rightly differ in which generations they compensate,
// such as only those with no auth, so it asks the gate itself: what a generation is due is what it
// gets in a rehearsal, with no fault and no overlap, that ends in a record like its own.
type ledger struct {
	stage
	repertoire map[Generation]*repertoire
	// standIns has the first rehearsal that led to some states. It stands for all that do.
	standIns map[standIn]*rehearsal
}

type standIn struct {
	gen    Generation
	opened bool
	states sim.List[GateState]
}

// A repertoire is all the rehearsals of a generation, and what their dues depend on.
type repertoire struct {
	rehearsals []*rehearsal
	// byOpening says that a seal before the open has another due, and byCalls that so may two
	// rehearsals whose records look alike. Only then does the checker remember more, since that adds states.
	byOpening, byCalls bool
}

// A past is what the checker remembers of a generation up to its seal, as far as its due may depend on that.
type past struct {
	neverOpened bool
	// jumped says that the gate's clock had jumped.
	jumped bool
	// calls has the rehearsals of which one is the generation's own. There are several where a call was cut
	// off or overlapped another. Earlier is what they were before a call that is running alone.
	calls, earlier sim.List[*rehearsal]
}

// newLedger returns nil if the gate does not make the promise.
func (s *System) newLedger() *ledger {
	if !slices.Contains(s.Gate.Properties(), sealsCompensated) {
		return nil
	}
	return &ledger{stage{s, map[Generation]*rehearsal{}}, map[Generation]*repertoire{}, map[standIn]*rehearsal{}}
}

// follow adds a step to a generation's past.
func (l *ledger) follow(p past, t Touch) past {
	switch kind := t.Call.Kind; {
	case t.Before.Status == StatusSealed:
		return p
	case t.Named() && (kind == Open || kind == Label || kind == Act) && l.followsCalls(t.Gen):
		p = l.followCall(p, t)
	}
	if t.After.Status == StatusSealed {
		p.neverOpened = t.Before.Status == StatusAbsent && (l.singly || l.repertoireOf(t.Gen).byOpening)
		p.jumped = t.Reply.Lapsed
		p.earlier = sim.List[*rehearsal]{}
	}
	return p
}

func (l *ledger) followsCalls(g Generation) bool { return l.singly || l.repertoireOf(g).byCalls }

func (l *ledger) followCall(p past, t Touch) past {
	after := func(rehearsals []*rehearsal) (longer []*rehearsal) {
		for _, r := range rehearsals {
			longer = union(longer, []*rehearsal{l.standIn(r.then(t.Call))})
		}
		return longer
	}
	calls, earlier := l.ownRehearsals(t.Gen, p), p.earlier.Items()
	switch {
	case t.Arrived && t.Alone:
		earlier = calls
	case !t.Alone:
		earlier = nil
	}
	switch {
	case t.Reply.Returned() && len(earlier) > 0:
		calls, earlier = after(earlier), nil
	case t.Arrived || t.Reply.Returned():
		calls = union(slices.Clone(calls), after(calls))
	}
	p.calls = sim.ListOf(calls...)
	p.earlier = sim.ListOf(earlier...)
	return p
}

func (l *ledger) ownRehearsals(g Generation, p past) []*rehearsal {
	if calls := p.calls.Items(); len(calls) > 0 {
		return calls
	}
	return []*rehearsal{l.start(g)}
}

// standIn keeps the pasts of a search few. A single history leaves its rehearsals unplayed until its end.
func (l *ledger) standIn(r *rehearsal) *rehearsal {
	if l.singly {
		return r
	}
	key := standIn{r.gen, r.opened, sim.ListOf(l.statesOf(r)...)}
	if l.standIns[key] == nil {
		l.standIns[key] = r
	}
	return l.standIns[key]
}

func (l *ledger) repertoireOf(g Generation) *repertoire {
	if l.repertoire[g] != nil {
		return l.repertoire[g]
	}
	all := &repertoire{rehearsals: l.all(g)}
	l.repertoire[g] = all
	for _, r := range all.rehearsals {
		for _, end := range l.endsOf(r) {
			alike := l.dues(all.rehearsals, end)
			all.byOpening = all.byOpening || alike.least != alike.most && !r.opened
			opened := l.dues(all.rehearsals[1:], end)
			all.byCalls = all.byCalls || opened.least != opened.most
		}
	}
	all.byOpening = all.byOpening || l.endsOf(l.start(g))[0].Compensations != l.endsOf(l.usual(g))[0].Compensations
	return all
}

// A due is the range of what some rehearsals get.
type due struct {
	known       bool
	least, most int
	// chosen says that a choice may have decided where in that range.
	chosen bool
}

// dues looks at the rehearsals that end in a record like this one.
func (l *ledger) dues(rehearsals []*rehearsal, record Reading) (d due) {
	for _, r := range rehearsals {
		for _, end := range l.endsOf(r) {
			if end.Status != StatusSealed || end.Auths != record.Auths || end.Outcome != record.Outcome {
				continue
			}
			if !d.known {
				d = due{known: true, least: end.Compensations}
			}
			d.least = min(d.least, end.Compensations)
			d.most = max(d.most, end.Compensations)
			d.chosen = d.chosen || r.chooses
		}
	}
	return d
}

// due looks at the generation's own rehearsals, then at all, and at last at the usual one whatever its outcome.
func (l *ledger) due(g Generation, p past, record Reading) due {
	among := func(rehearsals []*rehearsal) due {
		rehearsals = slices.DeleteFunc(slices.Clone(rehearsals), func(r *rehearsal) bool { return r.opened == p.neverOpened })
		for i, n := 0, len(rehearsals); p.jumped && i < n; i++ {
			rehearsals = append(rehearsals, rehearsals[i].then(Input{Kind: Wait, Span: LongWait}))
		}
		return l.dues(rehearsals, record)
	}
	if d := among(l.ownRehearsals(g, p)); d.known {
		return d
	}
	if d := among(l.repertoireOf(g).rehearsals); d.known {
		return d
	}
	usual := l.usual(g)
	if record.Auths > 0 {
		usual = l.usual(g, Yes)
	} else if p.neverOpened {
		usual = l.start(g)
	}
	return l.dues([]*rehearsal{usual}, l.endsOf(usual)[0])
}

// judge holds a generation that is sealed at rest to its due, once the background job has run out. A job
// that a restart has cut off runs again then, whatever its budget, so that is also where it may compensate twice.
func (l *ledger) judge(g Generation, seal sealMemory, state GateState, findings *sim.Findings) {
	read := func(state GateState) Reading { return seal.ghost.judged(l.Gate.Read(state, g)) }
	record := read(state)
	onlyOne := !l.Contract.Waives(AtMostOneCompensation)
	if record.Status != StatusSealed || onlyOne && record.Compensations > 1 {
		return
	}
	due := due{least: 1, most: 1} // A second one could only be due if that broke nothing.
	if record.Compensations == 0 || !onlyOne {
		due = l.due(g, seal.past, record)
	}
	enough := due.most
	if onlyOne && enough > 0 {
		enough = 2
	}
	has := l.payOut(state, read, func(r Reading) bool { return r.Compensations >= enough }).Compensations
	name := l.Bounds.GenerationName(g)
	switch {
	case onlyOne && has > 1:
		findings.Break(AtMostOneCompensation, name+".compensations is at most 1",
			fmt.Sprintf("%s.compensations is %d once the background job and the timers have run on", name, has))
	case has < due.least:
		findings.Break(EverySealCompensated,
			fmt.Sprintf("%s.compensations ends at %d, as it does when nothing fails", name, due.least),
			fmt.Sprintf("%s.compensations is %d, and nothing that is left to run raises it", name, has))
	case has < due.most && due.chosen && !l.Contract.Waives(EverySealCompensated):
		findings.Reach(dueIsChosen)
	}
}
