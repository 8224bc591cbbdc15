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

func (l Listing) onPage(setting scenarios.Trace) pageHistory {
	h := pageHistory{Title: "History of " + counted(len(l.Steps), "step", "steps"), Breaches: l.Breaches, Command: l.Command, Timeline: timeline(l.Calls)}
	if len(l.Breaches) > 0 {
		h.Title = "Counterexample in " + counted(len(l.Steps), "step", "steps")
	}
	for _, breach := range l.Breaches {
		h.Notes.add("Broken", breach.Promise, breach.Property)
	}
	for _, remark := range l.remarks() {
		h.Notes.add(remark.Label, remark.Text, "")
	}
	h.Start, h.Trace, h.Steps = startOf(setting), &setting, []pageStep{}
	setting.Steps, setting.TimesMS = nil, nil
	for i, step := range l.Steps {
		h.Steps = append(h.Steps, pageStep{Step: step, Clock: step.when(), Raced: l.raced(i + 1)})
		if setting.Steps = append(setting.Steps, step.Step); step.TimeMS != nil {
			setting.TimesMS = append(setting.TimesMS, *step.TimeMS)
		}
	}
	return h
}

// startOf needs no supplied gate, since every gate starts empty. But one may keep no count of compensations.
func startOf(trace scenarios.Trace) (start pageStart) {
	config := trace.Scenario.Config
	if config.Bounds.Attempts*config.Bounds.Generations > maxDescribed {
		return start
	}
	table := fence.System{Config: config}.Model().Table()
	for _, part := range table.Parts {
		for _, field := range part.Describe(0) {
			if !trace.SuppliedGate || !strings.HasSuffix(field.Name, ".compensations") {
				start.Fields = append(start.Fields, pageField{part.Node, field.Name, field.Value})
			}
		}
	}
	for _, message := range table.Start().Network {
		start.InFlight = append(start.InFlight, config.Bounds.InputName(message.Value.(fence.Input)))
	}
	return start
}
