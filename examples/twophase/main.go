// Command twophase checks Gray and Lamport's two-phase commit ("Consensus on Transaction Commit",
// 2006). It is the tutorial for modelling a protocol of your own.
package main

import (
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/harness/cli"
)

type settings struct {
	N     int  `json:"n" min:"1" max:"200" doc:"Resource managers."`
	Hasty bool `json:"hasty" doc:"Plant a fault: let the prepared resource managers commit without waiting for the rest."`
}

var protocol = harness.Define(harness.Definition[settings, input]{
	Name:     "twophase",
	About:    "In two-phase commit, no resource manager commits while another aborts.",
	Defaults: settings{N: 3},
	Model:    twoPhase,
})

func main() { cli.Main(protocol) }
