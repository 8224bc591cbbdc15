package linear

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/sim"
)

// A Monitor keeps every way in which the calls so far can be linearized, so that a search judges all
// histories without listing them. One monitor serves any number of partitions of one model.
type Monitor struct {
	spec     Spec
	property string
	// values and calls have the states and inputs that were met.
	values map[any]*value
	calls  map[any]*call
	// sets are the monitor's states, and ids finds one by its key.
	sets  []waySet
	ids   map[string]int
	moves map[move]verdict
}

// A value is a state or an input of the specification, or a client.
type value struct {
	is   any
	id   int
	name string
}

// A call is an input of the specification.
type call struct {
	*value
	outputs []any
	effects [][]effect // by the id of a state; nil until they are needed
}

// An effect is an output that a call can have, as an option of a way, and the state that it then leaves.
type effect struct {
	option int
	next   *value
}

// A waySet is the monitor's state. With no ways, the history is not linearizable.
type waySet struct {
	calls []running
	ways  []way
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
	m := &Monitor{spec: spec, property: property, values: map[any]*value{}, calls: map[any]*call{}, ids: map[string]int{}, moves: map[move]verdict{}}
	m.intern(waySet{ways: []way{{state: m.value(spec.Model.Init())}}})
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
					m.spec.observed(event))
			}
			return verdict.to
		},
	}
}

func (m *Monitor) step(from waySet, event Event) verdict {
	switch {
	case len(from.ways) == 0:
		return verdict{to: m.intern(waySet{})}
	case event.Output == nil:
		return verdict{to: m.intern(m.start(from, event))}
	}
	var clients []any
	for _, call := range from.calls {
		clients = append(clients, call.client)
	}
	place := event.ends(clients)
	if to := m.end(from, place, event.Output); len(to.ways) > 0 {
		return verdict{to: m.intern(to)}
	}

	ended := from.calls[place]
	m.requireListed(from, ended, event.Output)
	result := verdict{to: m.intern(waySet{}), broken: true}
	for i, output := range ended.outputs {
		if slices.ContainsFunc(from.ways, func(w way) bool { return ended.has(w, i+1) }) {
			result.allowed = append(result.allowed, fmt.Sprint(output))
		}
	}
	return result
}

// start adds a running call, which may take effect at once.
func (m *Monitor) start(from waySet, event Event) waySet {
	started := running{call: m.call(event.Input), client: event.Client, first: len(from.ways[0].options)}
	size := len(started.outputs)/8 + 1
	started.end = started.first + size
	var ways []way
	for _, w := range from.ways {
		w.options = append(slices.Clip(w.options), make([]byte, size)...)
		started.add(w, waiting)
		ways = append(ways, w)
	}
	c := m.newClosure(append(slices.Clip(from.calls), started))
	c.close(ways)
	return waySet{c.calls, c.ways()}
}

// end keeps the ways in which the call at this place can have this output, and takes it out of them.
func (m *Monitor) end(from waySet, place int, output any) waySet {
	ended := from.calls[place]
	calls := slices.Delete(slices.Clone(from.calls), place, place+1)
	for i := place; i < len(calls); i++ {
		calls[i].first -= ended.end - ended.first
		calls[i].end -= ended.end - ended.first
	}
	c := m.newClosure(calls)
	returned := slices.Index(ended.outputs, output)
	for _, w := range from.ways {
		if output == (Unknown{}) || returned >= 0 && ended.has(w, returned+1) {
			c.insert(way{w.state, slices.Concat(w.options[:ended.first], w.options[ended.end:])})
		}
	}
	return waySet{calls, c.ways()}
}

// requireListed keeps a gap in Spec.Outputs from being reported as a violation.
func (m *Monitor) requireListed(from waySet, ended running, output any) {
	allows := func(w way) bool {
		ok, _ := m.spec.Model.Step(w.state.is, ended.is, output)
		return ok
	}
	if !slices.Contains(ended.outputs, output) && slices.ContainsFunc(from.ways, allows) {
		sim.Abort(&sim.ModelError{Slip: fmt.Sprintf("the specification lets %v return %v, but Spec.Outputs does not list that", ended.is, output)})
	}
}

func (m *Monitor) effects(state *value, c *call) []effect {
	if state.id < len(c.effects) && c.effects[state.id] != nil {
		return c.effects[state.id]
	}
	effects := []effect{}
	for i, output := range c.outputs {
		if ok, next := m.spec.Model.Step(state.is, c.is, output); ok {
			effects = append(effects, effect{i + 1, m.value(next)})
		}
	}
	c.effects = append(c.effects, make([][]effect, len(m.values)-len(c.effects))...)
	c.effects[state.id] = effects
	return effects
}

// intern gives one number to equal sets.
func (m *Monitor) intern(set waySet) int {
	key := binary.AppendUvarint(nil, uint64(len(set.calls)))
	for _, call := range set.calls {
		key = binary.AppendUvarint(key, uint64(call.id))
		key = binary.AppendUvarint(key, uint64(m.value(call.client).id))
	}
	for _, w := range set.ways {
		key = append(binary.AppendUvarint(key, uint64(w.state.id)), w.options...)
	}
	id, known := m.ids[string(key)]
	if !known {
		id = len(m.sets)
		m.ids[string(key)] = id
		m.sets = append(m.sets, set)
	}
	return id
}

func (m *Monitor) value(is any) *value {
	if m.values[is] == nil {
		m.values[is] = &value{is, len(m.values), fmt.Sprintf("%#v", is)}
	}
	return m.values[is]
}

func (m *Monitor) call(input any) *call {
	if m.calls[input] == nil {
		m.calls[input] = &call{value: m.value(input), outputs: m.spec.Outputs(input)}
	}
	return m.calls[input]
}
