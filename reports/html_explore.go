package reports

import (
	"io"

	"github.com/fencesim/fencesim/sim"
)

// An Exploration is what the explorer's page opens with.
type Exploration struct {
	Name, About string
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
	About   string    `json:"about,omitempty"`
	Choices []Choice  `json:"choices"`
	Facts   pageFacts `json:"facts"`
	Steps   []string  `json:"steps,omitempty"`
}

// ExplorerPage writes the explorer's page.
func ExplorerPage(w io.Writer, e Exploration) error {
	explore := pageExplore{About: oneLine(e.About), Choices: append([]Choice{}, e.Choices...), Facts: factsOnPage(e.Terms), Steps: e.Steps}
	return page{Title: oneLine(e.Name), Explore: &explore}.write(w, "'self'", "The explorer needs JavaScript.")
}

// A Walk is what the explorer shows of an order of steps.
type Walk struct {
	History pageHistory `json:"history"`
	// Design has the value of each choice.
	Design map[string]string `json:"design"`
	// Skipped are the steps that were not possible at their turn.
	Skipped []string `json:"skipped,omitempty"`
}

// NewWalk returns the walk along a listing.
func NewWalk(listing Listing, choices []Choice, skipped []string) Walk {
	walk := Walk{History: listing.onPage(), Design: map[string]string{}}
	for _, choice := range choices {
		walk.Design[choice.Key] = choice.Value
	}
	for _, step := range skipped {
		walk.Skipped = append(walk.Skipped, Printable(step))
	}
	return walk
}

// An Outlook says whether a property that has held so far can still break.
type Outlook struct {
	Outlook Safety `json:"outlook"`
	// Why names what a step breaks, or the limit that ended the search.
	Why string `json:"why,omitempty"`
}

// Safety is what is known of the histories that go on from a state.
type Safety string

// The values of Safety.
const (
	OutlookSearching Safety = "searching"
	OutlookSafe      Safety = "safe"
	OutlookUnsafe    Safety = "unsafe"
	OutlookBreaks    Safety = "breaks"
	OutlookUnknown   Safety = "unknown"
)

// A Prospect is the outlook from a state, and from each step that is possible there.
type Prospect struct {
	Outlook
	Moves []Move `json:"moves"`
}

// A Move is a possible step.
type Move struct {
	sim.Event
	Outlook
}
