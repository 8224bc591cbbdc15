package order

import (
	"slices"
	"strings"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// unnamed stands for the event behind a step or call that was filled in.
const unnamed = -1

// A plan is an order with its appends matched to their labels.
type plan struct {
	Order
	appendOf []int
}

// progress is how far a history has followed the order.
type progress struct {
	next    int    // the place of the next event
	running []call // oldest first
}

// A call is one that the log has not finished, with the event that began it.
type call struct {
	gen   fence.Generation
	event int
}

// after follows the calls through the facts of one outcome. It shows those that end to ended, which may be nil.
func (p progress) after(facts []any, event int, ended func(c call, output any)) progress {
	for _, fact := range facts {
		e, ok := fact.(linear.Event)
		if !ok {
			continue
		}
		gen := e.Partition.(fence.Generation)
		if e.Output == nil {
			p.running = append(slices.Clip(p.running), call{gen, event})
			continue
		}
		at := p.place(gen, e.Place)
		if ended != nil {
			ended(p.running[at], e.Output)
		}
		p.running = slices.Delete(slices.Clone(p.running), at, at+1)
	}
	return p
}

// place finds a generation's nth running call.
func (p progress) place(gen fence.Generation, n int) int {
	return slices.IndexFunc(p.running, func(c call) bool {
		if c.gen == gen {
			n--
		}
		return n < 0
	})
}

// resumed returns the running call that a step takes further, if any.
func (p progress) resumed(step sim.Step) (call, bool) {
	switch in := inputOf(step); {
	case in.Of == fence.Background:
		return call{event: unnamed}, true
	case in.Kind == fence.Append, in.Kind == fence.Resume:
		return p.running[p.place(in.Gen, in.N)], true
	}
	return call{}, false
}

// held says that the call waits for an append that is named and still to come.
func (p plan) held(c call, at progress) bool {
	return c.event != unnamed && p.appendOf[c.event] >= at.next
}

// onlySleeps is asked when no call runs on. It says that the running ones can then only be waiting for
// time, and that the order does not say how long.
func (p plan) onlySleeps(at progress) bool {
	held := slices.ContainsFunc(at.running, func(c call) bool { return p.held(c, at) })
	named := slices.ContainsFunc(p.Order[at.next:], func(e Event) bool { return e.kind == fence.Wait })
	return len(at.running) > 0 && !held && !named
}

func isWait(step sim.Step) bool { return inputOf(step).Kind == fence.Wait }

func inputOf(step sim.Step) fence.Input {
	if step.Kind == sim.Restart {
		return fence.Input{Kind: fence.Restart}
	}
	return step.Input.Value.(fence.Input)
}

// is says whether a step is this event. A stray can stand in for a yes.
func (e Event) is(step sim.Step) bool {
	switch in := inputOf(step); {
	case step.Kind == sim.Drop:
		return false
	case in.Kind == fence.Restart:
		return e.node == step.Input.To[0].Node
	case in.Kind == fence.Stray:
		return e.IsLabel() && e.gen == in.Gen && e.answer == fence.Yes
	default:
		return e == Event{kind: in.Kind, gen: in.Gen, answer: in.Answer, action: strings.ToLower(in.Action), span: in.Span}
	}
}

// mustBeNamed says that the log would see a label, a seal or an action, or forget a record.
func mustBeNamed(kind fence.Kind) bool {
	return slices.Contains([]fence.Kind{fence.Label, fence.Stray, fence.Seal, fence.RogueSeal, fence.Expire, fence.Act, fence.TimeOut}, kind)
}
