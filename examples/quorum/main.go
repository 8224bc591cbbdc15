// Command quorum checks the fence on a log of three replicas. It holds exactly when every seal
// quorum shares a replica with every label quorum, which is when the two add up to more than 3.
package main

import (
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/harness/cli"
)

type settings struct {
	SealQuorum  int `json:"seal-quorum" min:"1" max:"3" doc:"Replicas that a planner seals before it decides the count."`
	LabelQuorum int `json:"label-quorum" min:"1" max:"3" doc:"Replicas that must hold a count, the label's or a planner's, before it is answered."`
	Crashes     int `json:"crashes" min:"0" max:"3" doc:"Times that the replica r3 crashes. It keeps its record."`
	Partitions  int `json:"partitions" min:"0" max:"3" doc:"Times that it is cut off."`
}

var protocol = harness.Define(harness.Definition[settings, message]{
	Name:     "quorum",
	About:    "On a log of three replicas, a sealed generation never gains an authorization.",
	Defaults: settings{SealQuorum: 2, LabelQuorum: 2, Crashes: 1},
	Model:    quorum,
	Calls:    &harness.Calls{Spec: openGeneration(), Property: linearizable},
})

func main() { cli.Main(protocol) }
