package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// String lists the calls of a trail as the gate got them.
func (t *trail) String() string {
	words := []string{string(Reset)}
	for _, e := range t.edges() {
		word := request(e.Input).String()
		if e.timeout != "" {
			word = fmt.Sprint("time out ", word, " ", e.timeout)
		} else if e.resume {
			word = "resume " + word
		}
		if e.choice > 0 {
			word += fmt.Sprintf(" with choice %d", e.choice-1)
		}
		words = append(words, word)
	}
	return strings.Join(words, "; ")
}

// calls lists what led to a request of the plan, the request included.
func (p *plan) calls(t *trail, i int) string {
	if op := p.requests[i].Op; op == Read || op == Dump || op == Invariant || op == AtRest {
		return fmt.Sprintf("%s; %s", t, p.requests[i])
	}
	return t.String()
}

func (p *plan) blame(i int, err error) error {
	return fmt.Errorf("%w\nThe calls: %s", err, p.calls(p.expected[i].trail, i))
}

func brokenReset(r Response) error { return errors.New("the gate did not take a reset: " + r.Error) }

// disagreement reports two lists of calls that should have ended alike.
func (g *Gate) disagreement(p *plan, i int, got Response) error {
	p, i, got = g.shrink(p, i, got)
	expected := p.expected[i]
	var first *trail
	if last := expected.trail; last != nil {
		first = last.after.then(last.edge)
	}
	was, is := expected.response.String(), got.String()
	if was == is && expected.response.State == got.State {
		was, is = "saw "+expected.response.Saw, "saw "+got.Saw
	} else if was == is {
		field, before, after := firstDifference(expected.response.State, got.State)
		was, is = fmt.Sprintf("has %s = %s", field, before), fmt.Sprintf("has %s = %s", field, after)
	}

	cause := "the gate's dump hides state, or the gate depends on a clock, randomness or map order: two ways to the same dump go on differently"
	switch {
	case first.String() == expected.trail.String():
		cause = "the gate answers the same calls differently: it depends on a clock, randomness or map order, or a reset leaves something behind"
		if p.requests[i].Op == Dump {
			cause += "; if a read changes this field, as it does a cache's count of hits, leave that out of the dump"
		}
	case p.fresh && g.numbersMatter():
		cause += ` (a gate must not remember the "call" of a finished request)`
	}
	return fmt.Errorf("%s\nFirst: %s\n  → %s\nLater: %s\n  → %s", cause, p.calls(first, i), was, p.calls(expected.trail, i), is)
}

// shrink looks for a shorter way to a disagreement: the shortest path to a node on it, and its rest.
func (g *Gate) shrink(p *plan, i int, got Response) (*plan, int, Response) {
	edges := p.expected[i].trail.edges()
	for from, e := range slices.Backward(edges) {
		if e.from.path.length() >= from {
			break
		}
		short := &plan{cursor: cursor{fresh: p.fresh}, cautious: p.cautious}
		short.replay(g, e.from.path)
		short.takeAll(g, edges[from:])
		if short.node != nil {
			short.look(g)
		}
		if responses, at := g.try(short); at >= 0 {
			return short, at, responses[at]
		}
	}
	return p, i, got
}

// firstDifference names a field in which two JSON texts differ.
func firstDifference(a, b string) (field, inA, inB string) {
	left, right := fields(a), fields(b)
	var differing []string
	for _, side := range []map[string]string{left, right} {
		for field := range side {
			if left[field] != right[field] {
				differing = append(differing, field)
			}
		}
	}
	if len(differing) == 0 {
		return "state", a, b
	}
	field = slices.Min(differing)
	return field, cmp.Or(left[field], "(absent)"), cmp.Or(right[field], "(absent)")
}
