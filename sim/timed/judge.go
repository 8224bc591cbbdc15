package timed

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// maxCalls is the limit on one partition's calls, since porcupine's memory is quadratic in them.
const maxCalls = 10_000

// maxTries bounds porcupine's search, whose time can be exponential in the calls that overlap.
const maxTries = 50_000

// maxRemembered is the size at which the tree of call histories is dropped, about 3 MB.
const maxRemembered = 1 << 16

// A judge has porcupine check every partition of every history. It keeps the call histories that it
// has met in a tree, so an equal one costs a pointer for each call.
type judge struct {
	copies int
	model  porcupine.Model
	tries  int

	root   *calls
	size   int
	events map[linear.Event]*linear.Event
	// partitions has, for each key, how far each copy has come in the tree.
	partitions [][]*calls
	keys       map[any]int
}

// calls is one call history: that of its parent, and one more event.
type calls struct {
	parent, child, sibling *calls
	event                  *linear.Event
	events                 int32
	judged, linearizable   bool
}

func newJudge(spec linear.Spec, copies int) *judge {
	j := &judge{copies: copies, model: spec.Porcupine(), root: &calls{}, events: map[linear.Event]*linear.Event{}, keys: map[any]int{}}
	// Porcupine takes no budget, but soon gives up on a model that allows nothing.
	step := j.model.StepContext
	j.model.StepContext = func(ctx context.Context, state, input, output any) (bool, any) {
		j.tries--
		if j.tries < 0 {
			return false, state
		}
		return step(ctx, state, input, output)
	}
	return j
}

func (j *judge) start() {
	for _, reached := range j.partitions {
		clear(reached)
	}
	if j.size > maxRemembered {
		j.root = &calls{}
		j.size = 0
	}
}

func (j *judge) watch(event linear.Event) Watcher {
	if _, known := j.keys[event.Partition]; !known {
		j.keys[event.Partition] = len(j.partitions)
		j.partitions = append(j.partitions, make([]*calls, j.copies))
	}
	reached := j.partitions[j.keys[event.Partition]]
	event.Partition = nil
	if j.events[event] == nil {
		j.events[event] = &event
	}
	shared := j.events[event]
	return func(copy int, _ Time) { reached[copy] = j.extend(reached[copy], shared) }
}

func (j *judge) extend(from *calls, event *linear.Event) *calls {
	if from == nil {
		from = j.root
	}
	for next := from.child; next != nil; next = next.sibling {
		if next.event == event {
			return next
		}
	}
	if from.events == 2*maxCalls {
		sim.Abort(fmt.Errorf("a history made more than the limit of %d calls on one object", maxCalls))
	}
	j.size++
	from.child = &calls{parent: from, sibling: from.child, event: event, events: from.events + 1}
	return from.child
}

// confirm holds the monitor's verdict on the history against porcupine's, and says whether porcupine came to one.
func (j *judge) confirm(monitor bool) bool {
	all, decided := true, true
	for _, reached := range j.partitions {
		for _, c := range reached {
			switch {
			case c == nil:
			case c.judged || j.ask(c):
				all = all && c.linearizable
			default:
				decided = false
			}
		}
	}
	decided = decided || !all
	if decided && all != monitor {
		sim.Abort(errors.New("a fault in fencesim: the monitor and porcupine disagree"))
	}
	return decided
}

// ask says whether porcupine came to a verdict.
func (j *judge) ask(c *calls) bool {
	facts := make([]any, 0, c.events)
	for at := c; at != j.root; at = at.parent {
		facts = append(facts, *at.event)
	}
	slices.Reverse(facts)
	var history linear.History
	history.Record(facts)
	j.tries = maxTries
	c.linearizable = porcupine.CheckOperations(j.model, history.Partitions[0].Calls)
	c.judged = j.tries >= 0
	return c.judged
}

// ratio keeps the two properties of Table.Ratio for each observer of each copy.
type ratio struct {
	sim.Ratio
	copies    int
	observers [][]ratioMarks
	by        map[int]int
}

type ratioMarks uint8

const (
	among ratioMarks = 1 << iota
	unless
)

func (r *ratio) watch(finding sim.Finding) Watcher {
	mark := among
	if finding.Property == r.Unless {
		mark = unless
	} else if finding.Property != r.Among {
		return nil
	}
	if _, known := r.by[finding.By]; !known {
		r.by[finding.By] = len(r.observers)
		r.observers = append(r.observers, make([]ratioMarks, r.copies))
	}
	marks := r.observers[r.by[finding.By]]
	return func(copy int, _ Time) { marks[copy] |= mark }
}

func (r *ratio) terms() (numerator, denominator int) {
	for _, observer := range r.observers {
		for _, marks := range observer {
			if marks == among {
				numerator++
			}
			denominator += int(marks & among)
		}
	}
	return numerator, denominator
}
