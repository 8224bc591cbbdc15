package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// A Race is two steps of one node that could have come the other way round, and then the listing
// breaks none of its properties.
type Race struct {
	// Winner and Loser are step numbers. Loser is 0 if the listing ends before that step is taken.
	Winner int `json:"winner"`
	Loser  int `json:"loser,omitempty"`
	// Overtaken is the loser in words.
	Overtaken string `json:"overtaken"`
}

// An Explanation says what it takes to break a property, and what would keep it.
type Explanation struct {
	// FewestFaults is the fewest that any history needs to break it, and Spent is what one such
	// history spends of each budget. That history may be longer than the listing.
	FewestFaults int            `json:"fewest_faults"`
	Spent        map[string]int `json:"spent,omitempty"`
	// Fixes are the single design changes under which a completed check finds that it holds, the
	// best first. It is nil where none were sought, as for a supplied gate.
	Fixes []Fix `json:"fixes,omitzero"`
	// Threshold is set if a shorter delay would keep it.
	Threshold *Threshold `json:"threshold,omitempty"`
	// CutShort says why not every change was checked.
	CutShort string `json:"cut_short,omitempty"`
}

// A Threshold is the longest delay under which all the properties hold that only lateness breaks.
type Threshold struct {
	// Key is the setting, and the other two are values for it that lie a millisecond apart.
	Key        string `json:"key"`
	HoldsUpTo  string `json:"holds_up_to"`
	BreaksFrom string `json:"breaks_from"`
}

// A Fix is one design choice changed, with all that speaks against it.
type Fix struct {
	Choice string `json:"choice"`
	Value  string `json:"value"`
	// Untested says that with it no sealed generation gets a late yes.
	Untested bool `json:"untested,omitempty"`
	// Breaks lists the properties that only the change breaks, and Leaves those that break with it too.
	Breaks []string `json:"breaks,omitempty"`
	Leaves []string `json:"leaves,omitempty"`
	// Fragile says that this value alone breaks a property in the default scenario. It is looked into
	// for a value that is not the sound one, unless the change is untested or breaks something already.
	Fragile bool `json:"fragile,omitempty"`
}

// Compare puts the better fix first.
func (f Fix) Compare(other Fix) int {
	return cmp.Or(cmp.Compare(f.doubts(), other.doubts()), cmp.Compare(len(f.Leaves), len(other.Leaves)))
}

func (f Fix) doubts() int {
	if f.Untested || f.Fragile || len(f.Breaks) > 0 {
		return 1
	}
	return 0
}

// Short is the message or own step, or "restart log".
func (s Step) Short() string { return cmp.Or(s.Input, s.Step) }

// raced says whether the step of this number is one of the two that raced.
func (l Listing) raced(number int) bool {
	return l.Race != nil && (number == l.Race.Winner || number == l.Race.Loser)
}

// remarks explain a listing. What its properties have in common is said once.
func (l Listing) remarks() (all []remark) {
	var others []string
	for _, breach := range l.AlsoBreaks {
		others = append(others, fmt.Sprintf("%s (step %d)", breach.Property, breach.Step))
	}
	if others != nil {
		all = append(all, remark{"Also breaks", strings.Join(others, ", ") + "."})
	}
	if l.Race != nil {
		all = append(all, remark{"Race", l.racePhrase()})
	}
	return slices.Concat(all, l.faultRemarks(), l.thresholdRemarks(), l.fixRemarks())
}

func (l Listing) thresholdRemarks() []remark {
	for _, breach := range l.Breaches {
		if e := breach.Explanation; e != nil && e.Threshold != nil {
			t := e.Threshold
			return []remark{{"Threshold", fmt.Sprintf("lateness breaks nothing while %s is under %s (at most %s).", t.Key, t.BreaksFrom, t.HoldsUpTo)}}
		}
	}
	return nil
}

func (l Listing) faultRemarks() (all []remark) {
	for _, breach := range l.Breaches {
		if breach.Explanation != nil {
			all = append(all, remark{"Faults for " + breach.Property, l.fewestFaultsPhrase(*breach.Explanation)})
		}
	}
	if len(all) > 0 && !slices.ContainsFunc(all, func(r remark) bool { return r.Text != all[0].Text }) {
		return []remark{{"Faults", all[0].Text}}
	}
	return all
}

// fixRemarks has a line for the best changes, and one for all others.
func (l Listing) fixRemarks() (all []remark) {
	var fixes []Fix
	var sought *Explanation
	for _, breach := range l.Breaches {
		if breach.Explanation == nil || breach.Explanation.Fixes == nil {
			continue
		}
		sought = breach.Explanation
		for _, fix := range sought.Fixes {
			if !slices.ContainsFunc(fixes, func(f Fix) bool { return f.Choice == fix.Choice && f.Value == fix.Value }) {
				fixes = append(fixes, fix)
			}
		}
	}
	slices.SortStableFunc(fixes, Fix.Compare)
	var best, others []string
	for _, fix := range fixes {
		if fix.doubts() == 0 && fix.Compare(fixes[0]) == 0 {
			best = append(best, fix.String())
		} else {
			others = append(others, fix.String())
		}
	}
	if best != nil {
		all = append(all, remark{"Fix", strings.Join(best, " or ") + "."})
	}
	if others != nil {
		all = append(all, remark{"Weak fix", strings.Join(others, ", ") + "."})
	}
	switch {
	case sought != nil && sought.CutShort != "":
		return append(all, remark{"Fix", "not every change was checked: " + sought.CutShort + "."})
	case sought != nil && all == nil:
		return []remark{{"Fix", "no single design change is enough."}}
	}
	return all
}

func (l Listing) racePhrase() string {
	winner := l.Steps[l.Race.Winner-1]
	loser := fmt.Sprintf("step %d", l.Race.Loser)
	if l.Race.Loser == 0 {
		loser = "still to come"
	}
	return fmt.Sprintf("%s (step %d) overtook %s (%s).", winner.Short(), l.Race.Winner, l.Race.Overtaken, loser)
}

func (l Listing) fewestFaultsPhrase(e Explanation) string {
	phrase := "no fault is needed"
	if e.FewestFaults > 0 {
		phrase = fmt.Sprintf("it takes %d, such as %s", e.FewestFaults, l.spentPhrase(e.Spent))
	}
	shown := 0
	for _, step := range l.Steps {
		if step.Fault != "" {
			shown++
		}
	}
	if shown > e.FewestFaults {
		phrase += ", in a longer history than this"
	}
	return phrase + "."
}

func (l Listing) spentPhrase(spent map[string]int) string {
	var parts []string
	for budget, n := range spent {
		noun := cmp.Or(l.Stage.Faults[budget], budget)
		if n == 1 {
			parts = append(parts, "a "+noun)
		} else {
			parts = append(parts, english.Plural(n, noun, ""))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " and ")
}

// String is the change as --set takes it, with its drawbacks.
func (f Fix) String() string {
	change := "design." + f.Choice + "=" + f.Value
	if drawbacks := f.drawbacks(); len(drawbacks) > 0 {
		return change + " (" + strings.Join(drawbacks, "; ") + ")"
	}
	return change
}

// drawbacks words what speaks against the change.
func (f Fix) drawbacks() (all []string) {
	if f.Untested {
		all = append(all, "untested: no late yes then occurs")
	}
	if f.Fragile {
		all = append(all, "fails in the default scenario")
	}
	if len(f.Breaks) > 0 {
		all = append(all, "breaks "+strings.Join(f.Breaks, ", "))
	}
	if len(f.Leaves) > 0 {
		all = append(all, "still broken: "+strings.Join(f.Leaves, ", "))
	}
	return all
}
