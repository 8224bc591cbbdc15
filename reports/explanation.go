package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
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
	// Fixes are the single design changes under which a completed check finds that it holds.
	Fixes []Fix `json:"fixes"`
	// CutShort says why not every change was checked.
	CutShort string `json:"cut_short,omitempty"`
}

// A Fix is one design choice changed, with all that speaks against it.
type Fix struct {
	Choice string `json:"choice"`
	Value  string `json:"value"`
	// Untested says that with it no sealed generation gets a late yes.
	Untested bool `json:"untested,omitempty"`
	// Fragile says that the property still breaks with the default faults added to the scenario's.
	Fragile bool `json:"fragile,omitempty"`
	// Breaks lists the properties that held before the change and do not after it.
	Breaks []string `json:"breaks,omitempty"`
}

// raced says whether the step of this number is one of the two that raced.
func (l Listing) raced(number int) bool {
	return l.Race != nil && (number == l.Race.Winner || number == l.Race.Loser)
}

// A remark is one labelled line of an explanation.
type remark struct{ Label, Text string }

// remarks explain a listing. What its properties have in common is said once.
func (l Listing) remarks() (all []remark) {
	if l.Race != nil {
		all = append(all, remark{"Race", l.racePhrase()})
	}
	return slices.Concat(all, l.forEachBreach("Faults", l.fewestFaultsPhrase), l.forEachBreach("Fix", Explanation.fixesPhrase))
}

func (l Listing) forEachBreach(label string, phrase func(Explanation) string) (all []remark) {
	for _, breach := range l.Breaches {
		if breach.Explanation != nil {
			all = append(all, remark{label + " for " + breach.Property, phrase(*breach.Explanation)})
		}
	}
	if len(all) > 0 && !slices.ContainsFunc(all, func(r remark) bool { return r.Text != all[0].Text }) {
		return []remark{{label, all[0].Text}}
	}
	return all
}

func (l Listing) racePhrase() string {
	winner, loser := l.Steps[l.Race.Winner-1], fmt.Sprintf("step %d", l.Race.Loser)
	if l.Race.Loser == 0 {
		loser = "still to come"
	}
	first := winner.Input
	if first == "" {
		first = winner.Step
	}
	return fmt.Sprintf("%s (step %d) overtook %s (%s).", first, l.Race.Winner, l.Race.Overtaken, loser)
}

func (l Listing) fewestFaultsPhrase(e Explanation) string {
	phrase := "no fault is needed"
	if e.FewestFaults > 0 {
		phrase = fmt.Sprintf("it takes %d, such as %s", e.FewestFaults, spentPhrase(e.Spent))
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

func spentPhrase(spent map[string]int) string {
	nouns := map[string]string{sim.Duplicates: "duplicate", sim.Drops: "drop", fence.Strays: "stray label"}
	var parts []string
	for budget, n := range spent {
		noun := nouns[budget]
		if node, ok := strings.CutPrefix(budget, sim.Restarts("")); ok {
			noun = node + " restart"
		} else if noun == "" {
			noun = budget + " run"
		}
		if n == 1 {
			parts = append(parts, "a "+noun)
		} else {
			parts = append(parts, fmt.Sprintf("%d %ss", n, noun))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " and ")
}

func (e Explanation) fixesPhrase() string {
	var parts []string
	for _, fix := range e.Fixes {
		parts = append(parts, fix.String())
	}
	phrase := strings.Join(parts, ", or ")
	switch {
	case e.CutShort != "" && phrase == "":
		return "none found before " + e.CutShort + "."
	case e.CutShort != "":
		return phrase + "; not every change was checked, as " + e.CutShort + "."
	case phrase == "":
		return "no single design change makes it hold."
	}
	return phrase + "."
}

// String is the change as --set takes it, with its drawbacks.
func (f Fix) String() string {
	change := "design." + f.Choice + "=" + f.Value
	if drawbacks := f.Drawbacks(); len(drawbacks) > 0 {
		return change + " (" + strings.Join(drawbacks, "; ") + ")"
	}
	return change
}

// Drawbacks words what speaks against the change.
func (f Fix) Drawbacks() (all []string) {
	if f.Untested {
		all = append(all, "untested: no late yes then occurs")
	}
	if f.Fragile {
		all = append(all, "fails under the default faults")
	}
	if len(f.Breaks) > 0 {
		all = append(all, "breaks "+strings.Join(f.Breaks, ", "))
	}
	return all
}
