package reports

import (
	"cmp"
	"slices"
)

// A standing is how a finding is shown. It is finer than a verdict, so that only what was put to the
// test and held looks like a pass. Each verdict is one too.
type standing string

const (
	// standsUntested is for what nothing broke because nothing tried to.
	standsUntested standing = "untested"
	// standsExpected is for what broke as the scenario says it should.
	standsExpected standing = "expected"
	// standsReached is for a witness, which is a fact about the search and no pass.
	standsReached standing = "reached"
)

// standingOf tells a pass from a violation that was expected.
func standingOf(outcome Verdict, broken bool) standing {
	if outcome == Holds && broken {
		return standsExpected
	}
	return standing(outcome)
}

func (r Result) standing() standing { return standingOf(r.Outcome(), r.Verdict == Violated) }

func (o Order) standing() standing { return standingOf(o.Verdict, len(o.broken()) > 0) }

func (p Property) standing() standing {
	if p.Untested {
		return standsUntested
	}
	return standing(p.Verdict)
}

// count is the number of properties that stand so.
func (r Result) count(wanted standing) (n int) {
	for _, property := range r.Properties {
		if property.standing() == wanted {
			n++
		}
	}
	return n
}

// emptyRatio says that a ratio of 1 means nothing, as what would have lowered it was never tried.
func (r Result) emptyRatio(a Acceptance) bool {
	return a.Ratio == RatioOne && (r.count(standsUntested) > 0 || r.Complete && r.Verdict == Inconclusive)
}

// ratio words an acceptance ratio of the result.
func (r Result) ratio(a Acceptance) string {
	if r.emptyRatio(a) {
		return string(standsUntested)
	}
	return a.String()
}

// An urgency says how soon a reader must hear of a result. The least comes first.
type urgency int

const (
	failed urgency = iota
	undecided
	// conditional is a pass with a condition on its verdict's line.
	conditional
	passed
)

func (r Result) urgency() urgency {
	switch {
	case r.Outcome() == Violated:
		return failed
	case r.Outcome() != Holds:
		return undecided
	case r.headline() != r.verdictPhrase():
		return conditional
	}
	return passed
}

// byUrgency puts the results that need attention first, and otherwise keeps their order.
func byUrgency(results []Result) []Result {
	return slices.SortedStableFunc(slices.Values(results), func(a, b Result) int { return cmp.Compare(a.urgency(), b.urgency()) })
}
