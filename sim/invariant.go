package sim

import (
	"fmt"
	"reflect"

	"github.com/fencesim/fencesim/sim/internal/memory"
)

// An Invariant judges the states of several nodes at once, as they are between two steps. S is the
// type of those states, or any if the nodes differ in it.
//
// It is called once for each combination of their states that a history reaches, so several small
// invariants, such as one for each pair of nodes, cost less than one over all.
type Invariant[S any] struct {
	Of []Address
	// Always judges every state, the first too. It gets the nodes' states in the order of Of.
	Always func([]S, *Findings)
	// AtRest judges the states in which nothing but a fault can happen any more.
	AtRest func([]S, *Findings)
}

// An invariantSpec is one function of an Invariant, with its types erased.
type invariantSpec struct {
	of     []Address
	atRest bool
	takes  reflect.Type
	judge  func(states []any, findings *Findings)
}

// AddInvariant adds an invariant to the model.
func AddInvariant[S any, M comparable](model *Model[M], invariant Invariant[S]) {
	add := func(judge func([]S, *Findings), atRest bool) {
		spec := &invariantSpec{of: invariant.Of, atRest: atRest, takes: reflect.TypeFor[S]()}
		model.invariants = append(model.invariants, spec)
		if judge == nil {
			return
		}
		spec.judge = func(states []any, findings *Findings) {
			typed := make([]S, len(states))
			for i, state := range states {
				typed[i] = as[S](state)
			}
			judge(typed, findings)
		}
	}
	if invariant.Always != nil || invariant.AtRest == nil {
		add(invariant.Always, false)
	}
	if invariant.AtRest != nil {
		add(invariant.AtRest, true)
	}
}

// A Check is a compiled invariant.
type Check struct {
	Parts []*Part

	table  *Table
	spec   *invariantSpec
	by     int
	judged judgement
}

// A judgement is a tree of what a check has found, with a level for the state of each of its nodes.
type judgement struct {
	next    []*judgement
	outcome *Outcome
}

func (t *Table) addInvariant(spec *invariantSpec) {
	who := fmt.Sprintf("the invariant of %v", spec.of)
	if spec.judge == nil {
		slip("%s has neither Always nor AtRest", who)
	}
	check := &Check{Parts: t.partsOf(who, spec.of), table: t, spec: spec, by: t.newReporter()}
	for _, part := range check.Parts {
		has := reflect.TypeOf(part.Value(0))
		if has != nil && !has.AssignableTo(spec.takes) {
			slip("%s takes states of type %v, but the node at %q has %v", who, spec.takes, part.Address, has)
		}
	}
	if spec.atRest {
		t.AtRest = append(t.AtRest, check)
	} else {
		t.Always = append(t.Always, check)
	}
}

// Judge returns what the invariant makes of these states, which are listed as in Table.Parts.
func (c *Check) Judge(states []StateID) *Outcome {
	at := &c.judged
	for i, part := range c.Parts {
		id := int(part.nodeState(states[part.Index]))
		at.next = memory.Extend(at.next, id)
		switch {
		case at.next[id] != nil:
		case i < len(c.Parts)-1:
			at.next[id] = &judgement{}
		default:
			at.next[id] = c.judge(states)
		}
		at = at.next[id]
	}
	return at.outcome
}

// clean stands for all the states in which an invariant finds nothing, which are nearly all.
var clean = &judgement{outcome: &Outcome{}}

func (c *Check) judge(states []StateID) *judgement {
	values := make([]any, len(c.Parts))
	for i, part := range c.Parts {
		values[i] = part.Value(states[part.Index])
	}
	findings := c.call(values)
	if len(findings.found) == 0 {
		return clean
	}
	return &judgement{outcome: c.table.outcome(reaction{findings: findings}, c.by)}
}

func (c *Check) call(values []any) Findings {
	what := func() string { return fmt.Sprintf("the invariant of %v, given %+v,", c.spec.of, values) }
	return pure(c.table, what, func() (findings Findings) {
		c.spec.judge(values, &findings)
		return findings
	})
}
