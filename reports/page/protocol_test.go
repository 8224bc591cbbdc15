package page_test

import (
	"fmt"
	"testing"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/sim"
)

type ringSize struct {
	Nodes   int `json:"nodes" min:"2" max:"12"`
	Outages int `json:"outages" min:"0" max:"1"`
}

// ring passes a token round nodes with long names, some of which begin with another's.
var ring = harness.Define(harness.Definition[ringSize, int]{
	Name:     "ring",
	Defaults: ringSize{Nodes: 11},
	Model: func(size ringSize) *sim.Model[int] {
		at := func(n int) sim.Address { return sim.Address{Node: fmt.Sprint("station ", n%size.Nodes)} }
		model := &sim.Model[int]{
			Properties: []sim.Property{{Name: "never-back", Claim: "The token never comes back."}},
			Faults:     map[string]int{sim.Crashes("station 1"): size.Outages, sim.Partitions("station 1"): size.Outages},
			Route:      func(hop int) (from, to sim.Address) { return at(hop - 1), at(hop) },
		}
		for n := range size.Nodes {
			node := sim.Node[bool, int]{
				At: at(n),
				Handle: func(_ bool, hop int, out *sim.Effects[int]) bool {
					if n == 0 {
						out.Break("never-back", "it is away", "it is back")
					} else {
						out.Send(hop + 1)
					}
					return true
				},
				Describe: func(seen bool) []sim.Field {
					return []sim.Field{{Group: "token", Name: "seen", Value: fmt.Sprint(seen)}}
				},
			}
			if n == 0 {
				node.Sends = []int{1}
			}
			sim.AddNode(model, node)
		}
		return model
	},
})

func TestPagesOfAnotherProtocol(t *testing.T) {
	scenario := must(ring.Load(harness.Checking, nil, nil))[0]
	page := newTab(t, saved(t, only(must(harness.Checker{}.Check(t.Context(), scenario)))))
	page.shows(".properties .claim, .state .changed", "The token never comes back. | seenfalse → true")
	page.counts(".node", 11)
	page.click(`.node[value="station 1"]`)
	page.shows(".label", "1 | 2")

	page = newTab(t, serveTrace(t, harness.Trace{Scenario: scenario}, 0))
	page.offers("deliver 1: unsafe")
	page.await(`[...document.querySelectorAll(".state small")].every(word => word.getClientRects()[0].height < 20)`, "true")
	page.resize(1024, 800)
	page.choose("nodes", "6")
	page.counts(".node", 6)
	page.take("deliver 1")
	page.inView(".node, .step .effects span")
	page.choose("nodes", "2")
	page.shows(".node", "station 0 | station 1")
	page.take("deliver 2")
	page.shows(".standing", "This order breaks never-back")
}

func TestExplorerShowsCrashesAndPartitions(t *testing.T) {
	scenario := must(ring.Load(harness.Checking, nil, []string{"nodes=3", "outages=1"}))[0]
	page := newTab(t, serveTrace(t, harness.Trace{Scenario: scenario}, 0))
	page.take("crash station 1", "lose 1", "cut off station 1")
	page.shows(".crash .action, .drop .tag, .cut .action", "crash station 1fault | lost | cut off station 1fault")

	// A partition concerns every node.
	page.click(`.node[value="station 2"]`)
	page.shows(".number", "3")
}
