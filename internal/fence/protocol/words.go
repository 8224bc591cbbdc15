package protocol

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// setup is how a result shows what was checked.
func setup(config fence.Config, supplied bool) reports.Setup {
	design := designPhrase(config.Design)
	if supplied {
		design = "a supplied gate; " + design
	}
	shown := reports.Setup{
		Design: encode(config.Design), Bounds: encode(config.Bounds), Faults: encode(config.Faults), SuppliedGate: supplied,
		Terms: []reports.Term{
			{Label: "design", Text: design},
			{Label: "bounds", Text: boundsPhrase(config.Bounds)},
			{Label: "faults", Text: faultsPhrase(config.Faults)},
		},
	}
	if !config.Contract.IsZero() {
		shown.Contract = encode(config.Contract)
		shown.Terms = append(shown.Terms, reports.Term{Label: "contract", Text: strings.Join(config.Contract.Terms(), ", ")})
	}
	return shown
}

func designPhrase(design fence.Design) string {
	var changed []string
	for _, choice := range design.Choices() {
		if choice.Value != choice.Values[0] {
			changed = append(changed, choice.Key+": "+choice.Value)
		}
	}
	if design.TombstoneTTL != fence.Never {
		changed = append(changed, "tombstone-ttl: "+string(design.TombstoneTTL))
	}
	if changed == nil {
		return "every choice at its default"
	}
	return strings.Join(changed, ", ")
}

func boundsPhrase(b fence.Bounds) string {
	answers := make([]string, len(b.Answers))
	for i, answer := range b.Answers {
		answers[i] = string(answer)
	}
	phrase := fmt.Sprintf("%s, %s, %s; answers %s", limited(b.Attempts, "attempt", "attempts"),
		limited(b.Generations, "generation", "generations"), limited(b.Retries, "retry", "retries"), strings.Join(answers, ", "))
	if b.MaxDelay != fence.NoLimit {
		phrase += "; nothing more than " + string(b.MaxDelay) + " late"
	}
	if b.Overlap > 0 {
		phrase += "; " + reports.Counted(b.Overlap, "call", "calls") + " at a time"
	}
	if b.Instances > 0 {
		phrase += "; " + reports.Counted(b.Instances, "instance", "instances")
	}
	return phrase
}

func faultsPhrase(f fence.Faults) string {
	return fmt.Sprintf("%s, %s, %s; restarts: planner %s, lane %s, server %s, log %s",
		limited(f.Duplicates, "duplicate", "duplicates"), limited(f.Drops, "drop", "drops"), limited(f.Strays, "stray", "strays"),
		number(f.Restarts.Planner), number(f.Restarts.Lane), number(f.Restarts.Server), number(f.Restarts.Log))
}

// limited is "1 attempt", "3 attempts" or "any number of attempts".
func limited(limit int, one, many string) string {
	if limit == fence.Any {
		return "any number of " + many
	}
	return reports.Counted(limit, one, many)
}

func number(limit int) string {
	if limit == fence.Any {
		return input.AnyWord
	}
	return strconv.Itoa(limit)
}

// stage adds the nodes' roles and the names of the fence's own faults.
func stage(table *sim.Table, supplied bool) reports.Stage {
	stage := harness.StageOf(table)
	for i, node := range stage.Nodes {
		stage.Nodes[i] = reports.Node{Name: node.Name, Role: "failure domain", Shaded: true}
		if node.Name == fence.Planner {
			stage.Nodes[i] = reports.Node{Name: node.Name, Role: "durable"}
		}
	}
	nouns := map[string]string{fence.Strays: "stray label", fence.Backgrounds: "background run", fence.Actions: "sent action", fence.Timeouts: "client timeout"}
	for budget, noun := range nouns {
		if stage.Faults[budget] != "" {
			stage.Faults[budget] = noun
		}
	}
	for i, field := range stage.Fields {
		if supplied && field.Short == fence.CompensationsField { // the gate may keep no count of them
			stage.Fields[i].Value = ""
		}
	}
	return stage
}

// subject is the generation that an input is about, if any.
func (s scenario) subject(input any) string {
	in, _ := input.(fence.Input)
	if in.Gen == (fence.Generation{}) {
		return ""
	}
	return s.Bounds.GenerationName(in.Gen)
}
