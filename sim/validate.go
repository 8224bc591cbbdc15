package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A ModelError is a slip in a model, such as a name that stands for nothing. No verdict can be
// given until it is mended.
type ModelError struct{ Slip string }

func (e *ModelError) Error() string { return "the model is wrong: " + e.Slip }

// slip aborts whatever is running with a ModelError.
func slip(format string, arguments ...any) { Abort(&ModelError{fmt.Sprintf(format, arguments...)}) }

// Err returns the slip that was found in compiling the model, or nil. The engines return it too.
// A slip in what a handler does can only show, as the same type of error, once that handler runs.
func (t *Table) Err() error { return t.err }

// validate looks for the slips that need no table to be seen.
func (m *Model[M]) validate() {
	switch {
	case len(m.nodes) == 0:
		slip("it has no nodes")
	case len(m.Properties) > 63 || len(m.Faults) > 63:
		slip("a model has at most 63 properties and 63 kinds of fault")
	case m.Persistent && m.Ordered != nil:
		slip("a Persistent network is a set, so it cannot be Ordered")
	}
	judgedAtRest := slices.ContainsFunc(m.nodes, func(n *nodeSpec) bool { return n.atRest != nil }) ||
		slices.ContainsFunc(m.invariants, func(i *invariantSpec) bool { return i.atRest }) ||
		slices.ContainsFunc(m.observers, func(o *observerSpec) bool { return o.atRest != nil })
	for i, property := range m.Properties {
		switch {
		case property.Name == "":
			slip("property %d has no name", i+1)
		case property.Kind > Sometimes:
			slip("the property %q has an unknown Kind", property.Name)
		case slices.ContainsFunc(m.Properties[:i], func(p Property) bool { return p.Name == property.Name }):
			slip("the property %q is declared twice", property.Name)
		case property.Kind == AtRest && !judgedAtRest:
			slip("the property %q is judged at rest, but no node, observer or invariant has an AtRest function", property.Name)
		}
	}
	for _, name := range m.Optional {
		if _, declared := m.Faults[name]; !declared {
			slip("Model.Optional has %q, which is no key of Model.Faults", name)
		}
	}
}

func (t *Table) requireNode(budget, node string) {
	if t.nodes[node] == nil {
		slip("the budget %q names %q, which is no node. The nodes are %s", budget, node, listed(t.nodes))
	}
}

// partsOf returns the parts that an observer or an invariant looks at.
func (t *Table) partsOf(who string, addresses []Address) (parts []*Part) {
	if len(addresses) == 0 {
		slip("%s looks at no node", who)
	}
	for _, address := range addresses {
		part := t.addresses[address]
		if part == nil {
			slip("%s looks at %q, where there is no node", who, address)
		}
		if slices.Contains(parts, part) {
			slip("%s looks at %q twice", who, address)
		}
		parts = append(parts, part)
	}
	return parts
}

// requireBudgetsOffered is for after a complete search. A budget of the model's own can have any
// name, so only then is it known that a mistyped one has turned its fault off.
func (t *Table) requireBudgetsOffered() {
	for i, fault := range t.Faults {
		if !t.offered[i] && i != t.Duplicates && i != t.Drops && !slices.Contains(t.optional, fault.Name) {
			slip("the budget %q names nothing: it is none of sim.Duplicates, Drops, Restarts, Crashes and Partitions, "+
				"and no node ever offers a step with that Fault. If that is meant, list it in Model.Optional", fault.Name)
		}
	}
}

// listed words the first keys of a map.
func listed[V any](named map[string]V) string {
	const most = 12
	names := slices.Sorted(maps.Keys(named))
	if len(names) == 0 {
		return "none"
	}
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return strings.Join(names, ", ")
}
