package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// contradiction finds a few operations that cannot be linearized, by forgetting the outcome of
// each that is not needed. To drop them would be wrong: a seal of 1 contradicts a history with no yes.
func (j *judge) contradiction(starts states, history []operation) (needed []int) {
	order := make([]int, len(history))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(history[b].end, history[a].end) })
	for _, i := range order {
		whole := history[i]
		if whole.outcome == unknown {
			continue
		}
		// What changes nothing is left as a harmless label, so that the other places stay.
		history[i].class = class{op: opLabel, answer: no, outcome: rejected}
		if whole.changes() {
			history[i].class = class{op: whole.op, answer: whole.answer}
			history[i].end = forever
		}
		if j.linearizable(starts, history) {
			history[i] = whole
			needed = append(needed, i)
		}
	}
	return needed
}

// unlinearizable blames the last call of a contradiction, and gives the calls that take part in it.
func (j *judge) unlinearizable(g *generation, horizon int64) (*breach, []*call) {
	if j.contract.Waives(fence.Linearizable) {
		return nil, nil
	}
	starts := g.starts()
	history := j.history(g, horizon)
	if starts == 0 {
		open := &g.digest[0].first
		return &breach{fence.Linearizable, open, g.digest.seal(), "no open follows, as earlier lines fit only a record from before the log"}, nil
	}
	if j.linearizable(starts, history) {
		return nil, nil
	}
	var calls []*call
	needed := j.contradiction(starts, history)
	for _, i := range needed {
		calls = append(calls, history[i].calls[:]...)
	}
	blamed := &history[needed[0]]
	b := &breach{property: fence.Linearizable, blamed: blamed.calls[1], expected: "the calls fit some order"}
	advice := j.contract.Advice(blamed.input(), blamed.output())
	var allowed []string
	for _, blamed.class = range blamed.alternatives() {
		if j.linearizable(starts, history) {
			allowed = append(allowed, fence.Describe(blamed.output()))
		}
	}
	if allowed != nil {
		b.expected = fmt.Sprintf("%v returns %s", blamed.input(), strings.Join(allowed, " or "))
	}
	if advice != "" {
		b.expected += " (" + advice + ")"
	}
	return b, calls
}

// alternatives lists the same call with each outcome that a correct fence can give.
func (c class) alternatives() (all []class) {
	for outcome := counted; outcome <= readSealed; outcome++ {
		for auths := range int32(2) {
			other := class{op: c.op, answer: c.answer, outcome: outcome, auths: auths}
			if (auths == 0 || other.hasCount()) && slices.Contains(fence.Contract{}.Specification().Outputs(c.input()), other.output()) {
				all = append(all, other)
			}
		}
	}
	return all
}

// A finding is a bad generation as it is reported, with the same calls as porcupine takes them.
type finding struct {
	reports.Finding
	model      porcupine.Model
	operations []porcupine.Operation
}

// finding tells a bad generation by the calls that show its breaches and those that could change its record.
func (a *auditor) finding(g *generation, breaches []breach, calls []*call) finding {
	f := finding{model: a.Contract.Specification().Porcupine(g.starts().records()...)}
	f.Attempt, f.Generation = g.name.split()
	for _, record := range g.starts().records() {
		f.Starts = append(f.Starts, reports.RecordState{Status: record.(fence.Record).Status.String(), Auths: record.(fence.Record).Auths})
	}
	for _, b := range breaches {
		calls = append(calls, b.blamed, b.against)
		promise := fence.Properties[slices.IndexFunc(fence.Properties, func(p sim.Property) bool { return p.Name == b.property })].Claim
		f.Breaches = append(f.Breaches, reports.FindingBreach{Property: b.property, Promise: promise, Expected: b.expected, Observed: b.observed()})
	}
	for i := range g.digest {
		if e := &g.digest[i]; e.changes() && e.auths <= 1 {
			calls = append(calls, &e.first)
		}
	}
	calls = slices.DeleteFunc(calls, func(c *call) bool { return c == nil })
	slices.SortFunc(calls, func(a, b *call) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.position, b.position))
	})
	calls = slices.CompactFunc(calls, func(a, b *call) bool { return a.is(b) })

	var times []int64
	for _, c := range calls {
		times = append(times, c.start, c.end)
	}
	slices.Sort(times)
	for _, c := range calls {
		line := a.line(c)
		line.From, line.To = slices.Index(times, c.start), slices.Index(times, c.end)
		line.Blamed = slices.ContainsFunc(breaches, func(b breach) bool { return b.blamed.is(c) })
		f.Lines = append(f.Lines, line)
		f.operations = append(f.operations, porcupine.Operation{Input: c.input(), Output: c.output(), Call: int64(line.From), Return: int64(line.To)})
	}
	return f
}

func (b breach) observed() string {
	switch b.property {
	case fence.AtMostOneCompensation:
		return "read returned more"
	case fence.OnlyPlannerOpensAndSeals:
		return "the lane sealed it"
	}
	return fmt.Sprintf("%v returned %s", b.blamed.input(), fence.Describe(b.blamed.output()))
}

func (a *auditor) line(c *call) reports.FindingLine {
	line := reports.FindingLine{Place: a.place(c.position), Call: c.input().String(), Returns: fence.Describe(c.output())}
	if !a.summary.Timed {
		return line
	}
	utc := func(nanoseconds int64) string { return time.Unix(0, nanoseconds).UTC().Format(time.RFC3339Nano) }
	line.Time = utc(c.start)
	if end := c.end - a.skew(); c.outcome != unknown && end != c.start {
		line.End = utc(end)
	}
	return line
}
