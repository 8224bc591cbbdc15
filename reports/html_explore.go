package reports

import (
	"io"
	"reflect"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

type pageExplore struct {
	About   string       `json:"about,omitempty"`
	Choices []pageChoice `json:"choices"`
	Facts   pageFacts    `json:"facts"`
	Steps   []string     `json:"steps,omitempty"`
}

type pageChoice struct {
	Key    string   `json:"key"`
	Value  string   `json:"value"`
	Values []string `json:"values"`
	Doc    string   `json:"doc"`
}

// ExplorerPage writes the explorer's page, which opens at the end of the trace.
func ExplorerPage(w io.Writer, trace *scenarios.Trace) error {
	scenario := trace.Scenario
	explore := pageExplore{Facts: configFacts(Result{Config: &scenario.Config})[1:], Steps: trace.Steps}
	if !scenario.Changed {
		explore.About = oneLine(scenario.About)
	} else if scenario.Gate != nil {
		explore.About = "With the supplied gate: " + oneLine(scenario.Gate.Command())
	}
	fields := input.Fields(reflect.TypeOf(scenario.Design))
	for i, choice := range scenario.Design.Choices() {
		// Only the wiring can change around a supplied gate.
		if other := scenario.Design.With(choice.Key, choice.Values[1]); scenario.Gate == nil || other == other.Wiring() {
			explore.Choices = append(explore.Choices, pageChoice{choice.Key, choice.Value, choice.Values, fields[i].Tag.Get("doc")})
		}
	}
	return page{Title: oneLine(scenario.Name), Explore: &explore}.write(w, "'self'", "The explorer needs JavaScript.")
}

// A Walk is what the explorer shows of an order of steps.
type Walk struct {
	History pageHistory `json:"history"`
	// Skipped are the steps that were not possible at their turn.
	Skipped []string `json:"skipped,omitempty"`
}

// NewWalk returns the walk along a trace, given its listing.
func NewWalk(trace *scenarios.Trace, listing Listing, skipped []string) Walk {
	return Walk{listing.onPage(*trace), skipped}
}

// An Outlook says whether a property that has held so far can still break.
type Outlook struct {
	Outlook string `json:"outlook"`
	// Why names what a step breaks, or the limit that ended the search.
	Why string `json:"why,omitempty"`
}

// The words of an Outlook.
const (
	OutlookSearching = "searching"
	OutlookSafe      = "safe"
	OutlookUnsafe    = "unsafe"
	OutlookBreaks    = "breaks"
	OutlookUnknown   = "unknown"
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
