package sim

import (
	"fmt"
	"math/bits"
	"slices"
	"time"
)

// A Table is a compiled model that learns its transitions as they are asked for.
// It is not safe for concurrent use.
type Table struct {
	Properties []Property
	Ratio      Ratio
	// Parts has the nodes' parts in the order of their adding, and then the observers of several parts.
	Parts []*Part
	// Always and AtRest are the invariants.
	Always, AtRest []*Check
	// Faults are the budgets above zero, by name.
	Faults []Fault
	// Restarts has one input for each node that may restart.
	Restarts []*Input
	// Outages are the crashes and partitions that may happen. The parts offer their steps.
	Outages    []*Outage
	Persistent bool
	// Duplicates and Drops are places in Faults, or NoFault.
	Duplicates, Drops int
	// MaxDelay is that of Model.Time, or 0.
	MaxDelay time.Duration

	err       error
	budgets   map[string]int
	optional  []string
	addresses map[Address]*Part
	nodes     map[string][]*Part
	reporters int
	// offered has the places of the budgets that some step can spend.
	offered map[int]bool

	// start has the messages in flight at the start, and undecided the parts with several starts.
	start     []*Input
	undecided []*Part

	inputs   map[inputKey]*Input
	messages map[any]*Input
	names    map[nameKey][]*Input
	links    map[[2]*Part]int

	route              func(any) (from, to Address)
	name               func(any) string
	droppable, ordered func(any) bool

	// timed says that the model has a Time, and waits that some step with an After has been on offer.
	timed, waits bool
	timers       map[timerKey]*Timer
	opening      []Shift
	races        []*race
	// compile makes a stand-in for this table. Only a stand-in has a standIn.
	compile func(*standIn) *Table
	standIn *standIn

	assumePure bool
	reruns     []rerun
}

// Table compiles the model. If the model has a slip, Table.Err names it, and every search returns it.
func (m *Model[M]) Table() *Table {
	now := *m // a stand-in is compiled later, and must be of the same model
	return now.compile(nil)
}

func (m *Model[M]) compile(kind *standIn) (t *Table) {
	t = &Table{
		Properties: m.Properties, Ratio: m.Ratio, Persistent: m.Persistent,
		budgets: m.Faults, optional: m.Optional, assumePure: m.AssumePure,
		addresses: map[Address]*Part{}, nodes: map[string][]*Part{}, offered: map[int]bool{},
		inputs: map[inputKey]*Input{}, messages: map[any]*Input{}, names: map[nameKey][]*Input{}, links: map[[2]*Part]int{},
		name:      func(v any) string { return fmt.Sprint(v) },
		droppable: func(v any) bool { return m.Droppable == nil || m.Droppable(as[M](v)) },
		ordered:   func(v any) bool { return m.Ordered != nil && m.Ordered(as[M](v)) },
	}
	if m.Route != nil {
		t.route = func(v any) (Address, Address) { return m.Route(as[M](v)) }
	}
	if m.Name != nil {
		t.name = func(v any) string { return m.Name(as[M](v)) }
	}
	if m.Time != nil {
		t.timed = true
		t.MaxDelay = m.Time.MaxDelay
		t.timers = map[timerKey]*Timer{}
		t.compile = m.compile
		t.standIn = kind
	}
	defer Recover(&t.err)
	m.validate()
	if m.Ratio != (Ratio{}) {
		t.Marks(m.Ratio.Among, m.Ratio.Unless)
	}
	t.setBudgets()
	for _, spec := range m.nodes {
		t.addNode(spec)
	}
	t.addNodeFaults()
	for i, spec := range m.observers {
		t.addObserver(spec, i)
	}
	for _, spec := range m.invariants {
		t.addInvariant(spec)
	}
	for _, part := range t.Parts[:len(m.nodes)] {
		part.join()
		for _, message := range part.spec.sends {
			t.start = append(t.start, t.message(message))
		}
	}
	if m.Time != nil {
		m.Time.addTo(t)
	}
	return t
}

func (t *Table) addNode(spec *nodeSpec) {
	if t.addresses[spec.at] != nil {
		slip("two nodes are at the address %q", spec.at)
	}
	part := t.addPart(spec, t.machine(spec.at, spec.starts, spec.handle))
	t.addresses[spec.at] = part
	t.nodes[spec.at.Node] = append(t.nodes[spec.at.Node], part)
	if len(spec.starts) == 1 {
		return
	}
	t.undecided = append(t.undecided, part)
	for id := range spec.starts {
		part.begins = append(part.begins, t.intern(Input{Kind: Begin, Value: StateID(id), To: t.only(part), Fault: NoFault}))
	}
}

func (t *Table) addPart(spec *nodeSpec, machine *machine) *Part {
	part := &Part{Address: spec.at, Index: len(t.Parts), table: t, spec: spec, node: machine, whole: machine}
	t.Parts = append(t.Parts, part)
	return part
}

func (t *Table) only(part *Part) []*Part { return slices.Clip(t.Parts[part.Index : part.Index+1]) }

// newReporter returns the next value for Finding.By.
func (t *Table) newReporter() int {
	t.reporters++
	return t.reporters - 1
}

// machine remembers the handler of a node or an observer.
func (t *Table) machine(who any, starts []any, handle func(any, *Input) reaction) *machine {
	by := t.newReporter()
	return newMachine(starts, func(state any, input *Input) (any, *Outcome) {
		what := func() string {
			return fmt.Sprintf("the handler of %v, given %s in the state %+v,", who, t.inputName(input), state)
		}
		reaction := pure(t, what, func() reaction { return handle(state, input) })
		return reaction.next, t.outcome(reaction, by)
	})
}

func (t *Table) outcome(r reaction, by int) *Outcome {
	outcome := &Outcome{Facts: r.facts, handovers: r.handovers}
	for _, message := range r.sends {
		outcome.Sends = append(outcome.Sends, t.message(message))
	}
	for _, report := range r.findings.found {
		mark := t.mark(report)
		if t.Properties[bits.TrailingZeros64(uint64(mark))].Waived {
			continue
		}
		report.By = by
		outcome.Findings = append(outcome.Findings, report.Finding)
		outcome.Marks |= mark
	}
	if r.halt {
		outcome.Marks |= Halt
	}
	return outcome
}
