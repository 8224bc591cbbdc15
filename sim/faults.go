package sim

import (
	"maps"
	"slices"
	"strings"
)

// The faults of the network.
const (
	// Duplicates is the budget of deliveries that leave the message in flight.
	Duplicates = "duplicates"
	// Drops is the budget of messages that vanish.
	Drops = "drops"
)

const (
	restartsPrefix   = "restarts."
	crashesPrefix    = "crashes."
	partitionsPrefix = "partitions."
)

// Restarts names the budget of a node's restarts. A restart is one step, in which no time passes.
func Restarts(node string) string { return restartsPrefix + node }

// Crashes names one budget for the crashes of any of these nodes. A node that has crashed takes no
// step until it recovers, which it always does before the system is at rest. Meanwhile a message to
// it either waits or, if it is Droppable, is lost.
func Crashes(nodes ...string) string { return crashesPrefix + strings.Join(nodes, ",") }

// Partitions names one budget for cutting any of these sides off from all other nodes. A side is a
// node's name, or a Side. The cut always heals before the system is at rest. Meanwhile a message
// across it either waits or, if it is Droppable, is lost.
func Partitions(sides ...string) string { return partitionsPrefix + strings.Join(sides, ",") }

// Side names nodes that stay connected to each other while a partition cuts them off from the rest.
func Side(nodes ...string) string { return strings.Join(nodes, "+") }

// A Fault is a budget.
type Fault struct {
	Name  string
	Limit int
}

// NoFault stands where a step spends no budget.
const NoFault = -1

// An Outage is a fault that lasts: a crash until its recovery, or a partition until it heals.
type Outage struct {
	// Begin spends the budget, and End is free.
	Begin, End *Input

	nodes []string // the one that crashes, or the side that is cut off
	bit   outages
}

// outages is a set of those that are under way. Each part keeps the ones that concern it in its
// state, so whether a message can arrive is for its receiver alone to say.
type outages uint32

// down is the bit of a part's own crash. The others are one for each side that can be cut off.
const down outages = 1

// setBudgets lists the budgets that are above zero.
func (t *Table) setBudgets() {
	for _, name := range slices.Sorted(maps.Keys(t.budgets)) {
		limit := t.budgets[name]
		if limit < 0 {
			slip("the budget %q is %d, which is below 0", name, limit)
		}
		if limit > 0 {
			t.Faults = append(t.Faults, Fault{name, limit})
		}
	}
	t.Duplicates = t.fault(Duplicates)
	t.Drops = t.fault(Drops)
}

func (t *Table) fault(name string) int {
	return slices.IndexFunc(t.Faults, func(f Fault) bool { return f.Name == name })
}

// addNodeFaults makes the inputs of the restarts, crashes and partitions. The table must have its
// nodes, and no observers yet.
func (t *Table) addNodeFaults() {
	for _, part := range t.Parts {
		parts := t.nodes[part.Node]
		fault := t.fault(Restarts(part.Node))
		if part == parts[0] && fault != NoFault {
			t.Restarts = append(t.Restarts, t.intern(Input{Kind: Restart, To: parts, Fault: fault}))
		}
	}
	for _, budget := range slices.Sorted(maps.Keys(t.budgets)) {
		if node, ok := strings.CutPrefix(budget, restartsPrefix); ok {
			t.requireNode(budget, node)
		}
		if nodes, ok := strings.CutPrefix(budget, crashesPrefix); ok {
			for _, node := range t.split(nodes, ",") {
				t.addCrash(budget, node)
			}
		}
		if sides, ok := strings.CutPrefix(budget, partitionsPrefix); ok {
			for _, side := range t.split(sides, ",") {
				t.addPartition(budget, t.split(side, "+"))
			}
		}
	}
}

// split takes a list of names apart, unless it is itself the name of a node.
func (t *Table) split(names, separator string) []string {
	if t.nodes[names] != nil {
		return []string{names}
	}
	return strings.Split(names, separator)
}

func (t *Table) addCrash(budget, node string) {
	t.requireNode(budget, node)
	t.addOutage(&Outage{nodes: []string{node}, bit: down}, budget, Crash, Recovery, t.nodes[node])
}

func (t *Table) addPartition(budget string, side []string) {
	for _, node := range side {
		t.requireNode(budget, node)
	}
	if !slices.ContainsFunc(t.Parts, func(p *Part) bool { return !slices.Contains(side, p.Node) }) {
		slip("the budget %q cuts %s off from nothing: no node is on the other side", budget, Side(side...))
	}
	bit := down << 1
	for _, other := range t.Outages {
		bit = max(bit, other.bit<<1)
	}
	if bit == 1<<31 {
		slip("a model has at most 30 sides that can be cut off")
	}
	t.addOutage(&Outage{nodes: side, bit: bit}, budget, Cut, Heal, slices.Clone(t.Parts))
}

func (t *Table) addOutage(o *Outage, budget string, begin, end StepKind, parts []*Part) {
	fault := t.fault(budget)
	if fault == NoFault {
		return
	}
	name := Side(o.nodes...)
	for _, other := range t.Outages {
		if other.Begin.Kind == begin && other.Begin.Value == name {
			slip("%s is named twice, in the budgets %q and %q", name, t.Faults[other.Begin.Fault].Name, budget)
		}
	}
	o.Begin = t.intern(Input{Kind: begin, Value: name, To: parts, Fault: fault, outage: o})
	o.End = t.intern(Input{Kind: end, Value: name, To: parts, Fault: NoFault, outage: o})
	t.Outages = append(t.Outages, o)
	for _, part := range parts {
		part.outages = append(part.outages, o)
	}
}

// blockers returns the outages during which a message from one part cannot reach another.
func blockers(from, to *Part) (blocking outages) {
	for _, o := range to.outages {
		if o.bit == down || slices.Contains(o.nodes, from.Node) != slices.Contains(o.nodes, to.Node) {
			blocking |= o.bit
		}
	}
	return blocking
}
