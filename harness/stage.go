package harness

import (
	"cmp"
	"slices"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// maxDescribed is the most fields that a listing has of the start state, so that a wide model does
// not make every result large.
const maxDescribed = 3000

// StageOf describes a model before its first step, for a rendering that has no model.
func StageOf(table *sim.Table) reports.Stage {
	stage := reports.Stage{Persistent: table.Persistent, Faults: map[string]string{}}
	nouns := map[string]string{sim.Duplicates: "duplicate", sim.Drops: "drop"}
	start := table.Start()
	for i, part := range table.Parts {
		if part.Node == "" { // an observer
			continue
		}
		if node := (reports.Node{Name: part.Node}); !slices.Contains(stage.Nodes, node) {
			stage.Nodes = append(stage.Nodes, node)
			nouns[sim.Restarts(part.Node)] = part.Node + " restart"
		}
		if len(stage.Fields) > maxDescribed {
			continue
		}
		for _, field := range part.Describe(start.Parts[i]) {
			shown := reports.Field{Node: part.Node, Name: field.FullName(), Group: field.Group, Value: field.Value}
			if field.Group != "" {
				shown.Short = field.Name
			}
			stage.Fields = append(stage.Fields, shown)
		}
	}
	if len(stage.Fields) > maxDescribed {
		stage.Fields = nil
	}
	for _, message := range start.Network {
		stage.InFlight = append(stage.InFlight, table.Name(bare(sim.Step{Input: message})))
	}
	for _, outage := range table.Outages {
		nouns[table.Faults[outage.Begin.Fault].Name] = map[sim.StepKind]string{sim.Crash: "crash", sim.Cut: "partition"}[outage.Begin.Kind]
	}
	for _, fault := range table.Faults {
		stage.Faults[fault.Name] = cmp.Or(nouns[fault.Name], fault.Name+" fault")
	}
	return stage
}

func (s Scenario) stage(table *sim.Table) reports.Stage {
	if s.Stage == nil {
		return StageOf(table)
	}
	return s.Stage(table)
}

// bare returns a step whose name is that of its message alone, without "deliver" or the like.
func bare(step sim.Step) sim.Step {
	if step.Input.From == nil {
		return step
	}
	return sim.Step{Kind: sim.Own, Input: &sim.Input{Kind: sim.Own, Value: step.Input.Value, To: step.Input.To}}
}
