package reports

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
)

type pageHistory struct {
	Title      string     `json:"title"`
	Folded     bool       `json:"folded,omitempty"`
	Notes      pageFacts  `json:"notes,omitempty"`
	Start      Stage      `json:"start"`
	Steps      []pageStep `json:"steps"`
	Breaches   []Breach   `json:"breaches,omitempty"`
	AlsoBreaks []Breach   `json:"also_breaks,omitempty"`
	// File tells its saved trace from the others of the same scenario.
	File    string `json:"file,omitempty"`
	Command string `json:"command,omitempty"`
	Trace   *Trace `json:"trace,omitempty"`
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

func (l Listing) onPage() pageHistory {
	h := pageHistory{Title: "History of " + Counted(len(l.Steps), "step", "steps"), Breaches: l.Breaches, Command: l.Command, Start: l.Stage, Trace: l.Trace, Steps: []pageStep{}}
	h.AlsoBreaks = l.AlsoBreaks
	h.nameFile(Counted(len(l.Steps), "step", "steps"))
	if len(l.Breaches) > 0 {
		h.nameFile(l.Breaches[0].Property)
		h.Title = "Counterexample in " + Counted(len(l.Steps), "step", "steps")
	}
	for _, breach := range l.Breaches {
		h.Notes.add("Broken", breach.Promise, breach.Property)
	}
	for _, remark := range l.remarks() {
		h.Notes.add(remark.Label, remark.Text, "")
	}
	for i, step := range l.Steps {
		h.Steps = append(h.Steps, pageStep{Step: step, Clock: step.when(), Raced: l.raced(i + 1)})
	}
	if l.Timeline != nil {
		h.Timeline = l.Timeline()
	}
	return h
}

// nameFile adds a checksum to the words, as two histories may well be described alike.
func (h *pageHistory) nameFile(words string) {
	trace, _ := json.Marshal(h.Trace) // it is plain data
	h.File = fmt.Sprintf("%.40s %08x", words, crc32.ChecksumIEEE(trace))
}
