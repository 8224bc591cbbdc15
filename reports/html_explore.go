package reports

import (
	"io"
	"strings"

	"github.com/fencesim/fencesim/sim"
)

// An Exploration is what the explorer's page opens with.
type Exploration struct {
	Name, About string
	// Supplied names the user's code that runs in it, if any.
	Supplied string
	// Terms are those that no choice can change.
	Terms   []Term
	Choices []Choice
	// Steps lead to where it opens.
	Steps []string
}

// A Choice is a setting with a few values, which the explorer offers in a menu.
type Choice struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Values are all that it can be, and Default is the one that it has unless it is set.
	Values  []string `json:"values"`
	Default string   `json:"default"`
	Doc     string   `json:"doc"`
}

type pageExplore struct {
	About    string    `json:"about,omitempty"`
	Supplied string    `json:"supplied,omitempty"`
	Choices  []Choice  `json:"choices"`
	Facts    pageFacts `json:"facts"`
	Steps    []string  `json:"steps,omitempty"`
}

// ExplorerPage writes the explorer's page.
func ExplorerPage(w io.Writer, e Exploration) error {
	explore := pageExplore{About: oneLine(e.About), Supplied: oneLine(e.Supplied), Choices: append([]Choice{}, e.Choices...), Facts: factsOnPage(e.Terms), Steps: e.Steps}
	return page{Title: oneLine(e.Name), Explore: &explore}.write(w, "'self'", "The explorer needs JavaScript.")
}

// A Walk is what the explorer shows of an order of steps.
type Walk struct {
	History pageHistory `json:"history"`
	// Design has the value of each choice.
	Design map[string]string `json:"design"`
	// Skipped are the steps that were not possible at their turn.
	Skipped []string `json:"skipped,omitempty"`
	// Verdict is on the steps that were asked for, and Standing says it in a sentence.
	Verdict  Verdict `json:"verdict"`
	Standing string  `json:"standing"`
}

// NewWalk returns the walk along the history of a replay.
func NewWalk(replay Result, choices []Choice, skipped []string) Walk {
	walk := Walk{History: replay.Listings[0].onPage(), Design: map[string]string{}, Verdict: replay.Verdict}
	for _, choice := range choices {
		walk.Design[choice.Key] = choice.Value
	}
	for _, step := range skipped {
		walk.Skipped = append(walk.Skipped, Printable(step))
	}
	switch {
	case replay.Verdict == Violated:
		walk.Standing = "This order breaks " + strings.Join(replay.Named(Violated), ", ")
	case replay.Verdict != Holds:
		walk.Standing = "This order is inconclusive: " + Printable(replay.Reason)
	case skipped != nil:
		walk.Verdict = NotChecked
		walk.Standing = "What is left of this order breaks nothing"
	default:
		walk.Standing = "This order breaks nothing"
	}
	if waived := replay.Named(Waived); waived != nil {
		walk.Standing += " (waived: " + strings.Join(waived, ", ") + ")"
	}
	return walk
}

// An Outlook says whether a property that has held so far can still break.
type Outlook struct {
	Outlook Safety `json:"outlook"`
	// Why names what a step breaks, the limit that ended the search, or the conditions under which it is safe.
	Why string `json:"why,omitempty"`
}

// Safety is what is known of the histories that go on from a state.
type Safety string

// The values of Safety.
const (
	OutlookSearching Safety = "searching"
	OutlookSafe      Safety = "safe"
	// OutlookUntested is safe only because what the scenario is about never happens in it.
	OutlookUntested Safety = "untested"
	OutlookUnsafe   Safety = "unsafe"
	OutlookBreaks   Safety = "breaks"
	OutlookUnknown  Safety = "unknown"
)

// A Prospect is the outlook from a state, and from each step that is possible there.
type Prospect struct {
	Outlook
	Moves []Move `json:"moves"`
	// Setback says what spoilt an earlier search for these answers.
	Setback string `json:"setback,omitempty"`
}

// A Move is a possible step.
type Move struct {
	sim.Event
	Outlook
	// Needs is set for a message that comes again, which is possible only if it was duplicated before.
	Needs *Rewrite `json:"needs,omitempty"`
}

// A Rewrite puts another step in the place of an earlier one.
type Rewrite struct {
	Number int    `json:"number"` // from 1
	Step   string `json:"step"`
}
