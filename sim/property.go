package sim

import (
	"iter"
	"math/bits"
	"slices"
)

// A Property is a claim about every history. Handlers report on it by name.
type Property struct {
	Name string
	Kind PropertyKind
	// Claim says it in a plain sentence.
	Claim string
	// Waived says that the model does not promise it. Nothing breaks it then, and a result says so.
	Waived bool
}

// PropertyKind says when a property is judged.
type PropertyKind uint8

const (
	// Always must hold after every step.
	Always PropertyKind = iota
	// AtRest must hold wherever a history can end.
	AtRest
	// Sometimes should come true in some history: it is a witness against an empty pass.
	Sometimes
)

// A Ratio is summed over all histories. Its denominator counts the observers that reached the
// property Among, and its numerator those of them that never broke the property Unless.
type Ratio struct{ Among, Unless string }

// Marks is a set of properties, by their places in Model.Properties: those broken or reached.
type Marks uint64

// Halt marks a step after which the history ends.
const Halt Marks = 1 << 63

// Has says whether the property at this place is in the set.
func (m Marks) Has(property int) bool { return m&(1<<property) != 0 }

// All yields the places of the properties in the set.
func (m Marks) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := m &^ Halt; rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(uint64(rest))) {
				return
			}
		}
	}
}

// A Finding is a property broken or reached.
type Finding struct {
	Property           string
	Expected, Observed string
	// By tells apart the nodes and observers that report.
	By int
}

// Findings collects what a handler has to say about the properties.
type Findings struct {
	found []report
}

// A report is a finding as a handler made it, with Break or with Reach.
type report struct {
	Finding
	reached bool
}

// Break reports that an Always or AtRest property is broken.
func (f *Findings) Break(property, expected, observed string) {
	f.found = append(f.found, report{Finding: Finding{Property: property, Expected: expected, Observed: observed}})
}

// Reach reports that a Sometimes property has come true.
func (f *Findings) Reach(property string) {
	f.found = append(f.found, report{Finding: Finding{Property: property}, reached: true})
}

// Marks returns the set of the named properties. It aborts on a name that the model does not declare.
func (t *Table) Marks(names ...string) (marks Marks) {
	for _, name := range names {
		i := slices.IndexFunc(t.Properties, func(p Property) bool { return p.Name == name })
		if i < 0 {
			slip("the property %q is not declared in Model.Properties", name)
		}
		marks |= 1 << i
	}
	return marks
}

// Breakable returns the set of all properties but the witnesses.
func (t *Table) Breakable() Marks { return t.OfKind(Always) | t.OfKind(AtRest) }

// OfKind returns the set of all properties of one kind.
func (t *Table) OfKind(kind PropertyKind) (marks Marks) {
	for i, property := range t.Properties {
		if property.Kind == kind {
			marks |= 1 << i
		}
	}
	return marks
}

// mark returns the property of a report. A Break of a Sometimes property would be taken for good
// news, so the verb has to fit the kind.
func (t *Table) mark(r report) Marks {
	mark := t.Marks(r.Property)
	witness := mark&t.OfKind(Sometimes) != 0
	if witness && !r.reached {
		slip("Break is called for %q, which is a Sometimes property: call Reach, or change its Kind", r.Property)
	}
	if !witness && r.reached {
		slip("Reach is called for %q, which is not a Sometimes property: call Break, or change its Kind", r.Property)
	}
	return mark
}
