package linear

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fencesim/fencesim/sim"
)

// A Monitor keeps every way in which the calls so far can be linearized, so that a search judges all
// histories without listing them. One monitor serves any number of partitions of one model.
type Monitor struct {
	spec     Spec
	property string
	values   map[any]int // numbers states and inputs, to put ways in one order
	ids      map[string]int
	sets     []waySet
	moves    map[move]verdict
}

// A waySet is the monitor's state. With no ways, the history is not linearizable.
type waySet struct {
	running []any // inputs
	clients []any // of the running calls
	ways    []way
}

// A way branches only where a running call changes the state. A call that changes nothing could have
// taken effect at any moment, so it just gathers the outputs that some moment allowed.
type way struct {
	state any
	calls []progress
}

type progress struct {
	changed bool      // it has taken effect, and changed the state
	outputs outputSet // what it may return
}

type move struct {
	from  int
	event Event
}

type verdict struct {
	to      int
	broken  bool
	allowed []string
}

// NewMonitor returns a monitor that breaks the named property.
func NewMonitor(spec Spec, property string) *Monitor {
	m := &Monitor{spec: spec, property: property, values: map[any]int{}, ids: map[string]int{}, moves: map[move]verdict{}}
	m.intern(waySet{ways: []way{{state: spec.Model.Init()}}})
	return m
}

// Observer judges one partition, whose events the node at this address notes. If several nodes
// note them, list them all in its Watches, and give each event a Client.
func (m *Monitor) Observer(at sim.Address, partition any, name string) sim.Observer[int, Event] {
	return sim.Observer[int, Event]{
		Watches: []sim.Address{at},
		Hears:   func(event Event) bool { return event.Partition == partition },
		Observe: func(state int, event Event, findings *sim.Findings) int {
			event.Partition = nil
			verdict, known := m.moves[move{state, event}]
			if !known {
				verdict = m.step(m.sets[state], event)
				m.moves[move{state, event}] = verdict
			}
			if verdict.broken {
				findings.Break(m.property,
					fmt.Sprintf("%v on %s returns %s", event.Input, name, strings.Join(verdict.allowed, " or ")),
					fmt.Sprintf("it returned %v", event.Output))
			}
			return verdict.to
		},
	}
}

func (m *Monitor) step(from waySet, event Event) verdict {
	var to waySet
	if len(from.ways) == 0 {
		return verdict{to: m.intern(to)}
	}
	if event.Output == nil {
		to.running = append(slices.Clip(from.running), event.Input)
		to.clients = append(slices.Clip(from.clients), event.Client)
		for _, w := range from.ways {
			m.extend(&to, way{w.state, append(slices.Clip(w.calls), progress{})})
		}
		return verdict{to: m.intern(to)}
	}

	place := event.ends(from.clients)
	outputs := m.spec.Outputs(event.Input)
	returned := slices.Index(outputs, event.Output)
	for _, w := range from.ways {
		if event.Output == (Unknown{}) || returned >= 0 && w.calls[place].outputs.has(returned) {
			to.ways = append(to.ways, way{w.state, without(w.calls, place)})
		}
	}
	if len(to.ways) > 0 {
		to.running = without(from.running, place)
		to.clients = without(from.clients, place)
		return verdict{to: m.intern(to)}
	}
	result := verdict{to: m.intern(to), broken: true}
	for i, output := range outputs {
		if slices.ContainsFunc(from.ways, func(w way) bool { return w.calls[place].outputs.has(i) }) {
			result.allowed = append(result.allowed, fmt.Sprint(output))
		}
	}
	return result
}

// extend adds a way to the set, with all that follow when running calls take effect.
func (m *Monitor) extend(set *waySet, w way) {
	type change struct {
		call    int
		state   any
		outputs outputSet
	}
	var changes []change
	w.calls = slices.Clone(w.calls)
	for call, input := range set.running {
		if w.calls[call].changed {
			continue
		}
		for i, output := range m.spec.Outputs(input) {
			if ok, next := m.spec.Model.Step(w.state, input, output); ok && next == w.state {
				w.calls[call].outputs = w.calls[call].outputs.with(i)
			} else if ok {
				changes = append(changes, change{call, next, outputSet("").with(i)})
			}
		}
	}
	if slices.ContainsFunc(set.ways, func(other way) bool { return other.covers(w) }) {
		return
	}
	set.ways = append(set.ways, w)
	for _, change := range changes {
		next := way{change.state, slices.Clone(w.calls)}
		next.calls[change.call] = progress{true, change.outputs}
		m.extend(set, next)
	}
}

// covers says that whatever can follow other can follow w.
func (w way) covers(other way) bool {
	return w.state == other.state && slices.EqualFunc(w.calls, other.calls, func(a, b progress) bool {
		return a.changed == b.changed && a.outputs.includes(b.outputs)
	})
}

// intern gives one number to all sets that have the same ways once the covered ones are gone.
func (m *Monitor) intern(set waySet) int {
	byKey := map[string]way{}
	for _, w := range set.ways {
		if !slices.ContainsFunc(set.ways, func(other way) bool { return other.covers(w) && !w.covers(other) }) {
			key := strconv.Itoa(m.number(w.state))
			for _, call := range w.calls {
				key += fmt.Sprintf(" %t %x", call.changed, call.outputs)
			}
			byKey[key] = w
		}
	}
	keys := slices.Sorted(maps.Keys(byKey))
	set.ways = nil
	for _, key := range keys {
		set.ways = append(set.ways, byKey[key])
	}
	for _, input := range slices.Concat(set.running, set.clients) {
		keys = append(keys, strconv.Itoa(m.number(input)))
	}
	key := strings.Join(keys, ";")
	if _, known := m.ids[key]; !known {
		m.ids[key] = len(m.sets)
		m.sets = append(m.sets, set)
	}
	return m.ids[key]
}

func (m *Monitor) number(value any) int {
	if _, known := m.values[value]; !known {
		m.values[value] = len(m.values)
	}
	return m.values[value]
}

func without[T any](items []T, place int) []T {
	return slices.Delete(slices.Clone(items), place, place+1)
}
