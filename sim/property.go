package sim

import (
	"iter"
	"math/bits"
)

// A Property is a claim about every history. Handlers report on it by name.
type Property struct {
	Name string
	Kind PropertyKind
	// Claim says it in a plain sentence.
	Claim string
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
		for m &^= Halt; m != 0 && yield(bits.TrailingZeros64(uint64(m))); m &= m - 1 {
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
	found []Finding
}

// Break reports that an Always or AtRest property is broken.
func (f *Findings) Break(property, expected, observed string) {
	f.found = append(f.found, Finding{Property: property, Expected: expected, Observed: observed})
}

// Reach reports that a Sometimes property has come true.
func (f *Findings) Reach(property string) { f.Break(property, "", "") }
