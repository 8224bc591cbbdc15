// Package verdict holds the one rule by which every command passes or fails: what fencesim did not
// run, read or understand never counts towards a pass.
//
// A command gathers Evidence while it works, and only Evidence.Verdict turns that into "holds".
package verdict

import (
	"slices"
	"strings"
)

// A Verdict is what is known of a property, or of all of them together.
type Verdict string

// The verdicts.
const (
	// Holds says that everything within the stated bounds was covered, and nothing broke.
	Holds Verdict = "holds"
	// Violated says that something broke, whatever else was left uncovered.
	Violated Verdict = "violated"
	// Inconclusive says that nothing broke in what was covered, but that there is a gap.
	Inconclusive Verdict = "inconclusive"
	// NotChecked is for one property whose subject the user's code does not have.
	NotChecked Verdict = "not-checked"
	// Waived is for one property that the user has stated to be no promise of theirs.
	Waived Verdict = "waived"
)

// A Gap is something that was not run, read or understood. It is a sentence that says what was
// missed and, where the user can close the gap, how.
type Gap string

// Error lets work that stops early return its gap as the reason.
func (g Gap) Error() string { return string(g) }

// Evidence is what a command found, and what it missed.
type Evidence struct {
	Broken bool
	Gaps   []Gap
}

// Miss records gaps. One that is already there is not repeated.
func (e *Evidence) Miss(gaps ...Gap) {
	for _, gap := range gaps {
		if !slices.Contains(e.Gaps, gap) {
			e.Gaps = append(e.Gaps, gap)
		}
	}
}

// Verdict applies the rule. A violation stands despite any gap, because its counterexample is real.
func (e Evidence) Verdict() Verdict {
	switch {
	case e.Broken:
		return Violated
	case len(e.Gaps) > 0:
		return Inconclusive
	}
	return Holds
}

// Reason words the gaps for a result. It is empty if there is none.
func (e Evidence) Reason() string {
	sentences := make([]string, len(e.Gaps))
	for i, gap := range e.Gaps {
		sentences[i] = string(gap)
	}
	return strings.Join(sentences, "; and ")
}

// Worst is the verdict on several things together. Whatever is not known to hold is a gap.
func Worst(verdicts ...Verdict) Verdict {
	var all Evidence
	for _, v := range verdicts {
		all.Broken = all.Broken || v == Violated
		if v != Holds {
			all.Miss("a part does not hold")
		}
	}
	return all.Verdict()
}
