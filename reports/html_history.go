package reports

type pageHistory struct {
	Title    string     `json:"title"`
	Folded   bool       `json:"folded,omitempty"`
	Notes    pageFacts  `json:"notes,omitempty"`
	Start    Stage      `json:"start"`
	Steps    []pageStep `json:"steps"`
	Breaches []Breach   `json:"breaches,omitempty"`
	Command  string     `json:"command,omitempty"`
	Trace    *Trace     `json:"trace,omitempty"`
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
	h := pageHistory{Title: "History of " + counted(len(l.Steps), "step", "steps"), Breaches: l.Breaches, Command: l.Command, Start: l.Stage, Trace: l.Trace, Steps: []pageStep{}}
	if len(l.Breaches) > 0 {
		h.Title = "Counterexample in " + counted(len(l.Steps), "step", "steps")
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
