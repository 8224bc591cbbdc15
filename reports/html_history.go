package reports

import (
	"strings"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/scenarios"
)

// maxDescribed is the most generations whose starting state the page is given. Past it, the page
// knows a field from the step that first changes it.
const maxDescribed = 256

type pageHistory struct {
	Title    string           `json:"title"`
	Folded   bool             `json:"folded,omitempty"`
	Notes    pageFacts        `json:"notes,omitempty"`
	Start    pageStart        `json:"start"`
	Steps    []pageStep       `json:"steps"`
	Breaches []Breach         `json:"breaches,omitempty"`
	Command  string           `json:"command,omitempty"`
	Trace    *scenarios.Trace `json:"trace,omitempty"`
	// Lines stand in for the steps of a recorded history.
	Lines    *pageExhibit `json:"lines,omitempty"`
	Timeline string       `json:"timeline,omitempty"`
}

type pageStep struct {
	Step
	Clock string `json:"clock,omitempty"`
	Raced bool   `json:"raced,omitempty"`
	Named bool   `json:"named,omitempty"`
}

type pageStart struct {
	Fields   []pageField `json:"fields,omitempty"`
	InFlight []string    `json:"in_flight,omitempty"`
}

type pageField struct {
	Node  string `json:"node"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (l Listing) onPage(scenario *scenarios.Scenario) pageHistory {
	h := pageHistory{Title: "History of " + counted(len(l.Steps), "step", "steps"), Breaches: l.Breaches, Command: l.Command, Timeline: timeline(l.Calls)}
	if len(l.Breaches) > 0 {
		h.Title = "Counterexample in " + counted(len(l.Steps), "step", "steps")
	}
	for _, breach := range l.Breaches {
		h.Notes.add("Broken", breach.Promise, breach.Property)
	}
	for _, remark := range l.remarks() {
		h.Notes.add(remark.Label, strings.ReplaceAll(remark.Text, ", or design.", "\nor design."), "")
	}
	h.Steps = make([]pageStep, len(l.Steps))
	names := make([]string, len(l.Steps))
	var times []float64
	for i, step := range l.Steps {
		h.Steps[i], names[i] = pageStep{Step: step, Clock: step.when(), Raced: l.raced(i + 1)}, step.Step
		if step.TimeMS != nil {
			times = append(times, *step.TimeMS)
		}
	}
	if scenario != nil {
		h.Start, h.Trace = startOf(scenario.Config), scenarios.NewTrace(*scenario, names)
		h.Trace.TimesMS = times
	}
	return h
}

// startOf is the same for every gate, which starts empty.
func startOf(config fence.Config) (start pageStart) {
	if config.Bounds.Attempts*config.Bounds.Generations > maxDescribed {
		return start
	}
	table := fence.System{Config: config}.Model().Table()
	for _, part := range table.Parts {
		for _, field := range part.Describe(0) {
			start.Fields = append(start.Fields, pageField{part.Node, field.Name, field.Value})
		}
	}
	for _, message := range table.Start().Network {
		start.InFlight = append(start.InFlight, config.Bounds.InputName(message.Value.(fence.Input)))
	}
	return start
}
