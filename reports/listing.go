package reports

import (
	"encoding/json"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A Listing is a history told step by step, with the promises that it breaks.
type Listing struct {
	Breaches []Breach `json:"breaches,omitempty"`
	// AlsoBreaks are the other breaches in these steps, whose properties have a listing of their own.
	AlsoBreaks []Breach `json:"also_breaks,omitempty"`
	Stage      Stage    `json:"start"`
	Steps      []Step   `json:"steps"`
	Race       *Race    `json:"race,omitempty"`
	// Calls are those on the first object whose calls cannot be linearized, if there is one.
	Calls []Call `json:"calls,omitempty"`
	// Timeline draws those calls as a page. It is a function because only HTML needs its 30 kB.
	Timeline func() string `json:"-"`
	// Trace repeats the history from a file, and Command with no file at hand.
	Trace   *Trace `json:"trace,omitempty"`
	Command string `json:"command"`
}

// A Trace is a history as a file that replay reads.
type Trace struct {
	Format int `json:"format"`
	// Scenario is in the protocol's own form.
	Scenario json.RawMessage `json:"scenario"`
	Steps    []string        `json:"steps"`
	// SuppliedGate says that the steps are those of a user's code, which a replay needs too.
	SuppliedGate bool `json:"supplied_gate,omitempty"`
	// TimesMS has the virtual time of each step, if they were simulated.
	TimesMS []float64 `json:"times_ms,omitempty"`
}

// A Stage is the system before the first step. With it, a rendering needs no model.
type Stage struct {
	// Nodes are the lifelines of a diagram, from the left.
	Nodes []Node `json:"nodes"`
	// Fields is empty for a very large system. A reader then knows a field from its first change.
	Fields   []Field  `json:"fields,omitempty"`
	InFlight []string `json:"in_flight,omitempty"`
	// Persistent says that a message stays in flight after it is delivered.
	Persistent bool `json:"persistent,omitempty"`
	// Faults has a noun for each budget, such as "log restart" for restarts.log.
	Faults map[string]string `json:"faults,omitempty"`
}

// A Node is one party of a protocol.
type Node struct {
	Name string `json:"name"`
	// Role is a word or two under its name, and Shaded sets its lifeline on a band.
	Role   string `json:"role,omitempty"`
	Shaded bool   `json:"shaded,omitempty"`
}

// A Field is one value of a node's state.
type Field struct {
	Node string `json:"node"`
	// Name is how a change names it, such as "g1.status". Group and Short are then "g1" and "status".
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
	Short string `json:"short,omitempty"`
	// Value is empty for a field that shows only from its first change.
	Value string `json:"value"`
}

// A Breach is the first step of a listing at which a property breaks.
type Breach struct {
	Property string `json:"property"`
	Promise  string `json:"promise"`
	Step     int    `json:"step"` // from 1
	Expected string `json:"expected"`
	Observed string `json:"observed"`
	// Explanation is given only by a completed check.
	Explanation *Explanation `json:"explanation,omitempty"`
}

// A Step is one line of a listing.
type Step struct {
	sim.Event
	// TimeMS is the virtual time of a simulated step or, where a step had to wait for a timer, the
	// earliest at which this one can happen. Elapsed words the latter.
	TimeMS  *float64 `json:"time_ms,omitempty"`
	Elapsed string   `json:"elapsed,omitempty"`
	// Did is what a user's code did in this step: its SQL, where it paused, how it broke down.
	Did string `json:"did,omitempty"`
	// Returns is what a call returned in this step, with the reason.
	Returns string `json:"returns,omitempty"`
	// Subject is the group of fields that the step is about, whether or not it changes them.
	Subject string `json:"subject,omitempty"`
	// Resent are the messages that a node sends once more as it comes back up.
	Resent []string `json:"resent,omitempty"`
}

// A Call is one call on an object whose calls cannot be linearized.
type Call struct {
	// Call is the operation, and Answer its argument if the protocol tells the two apart.
	Call   string `json:"call"`
	Answer string `json:"answer,omitempty"`
	// Returns is "unknown" for a call that never answered.
	Returns string `json:"returns"`
	// Start and End are step numbers. End is 0 for a call that is still running.
	Start int `json:"start"`
	End   int `json:"end,omitempty"`
}

// StepNames lists the steps as a trace knows them.
func (l Listing) StepNames() []string {
	names := make([]string, len(l.Steps))
	for i, step := range l.Steps {
		names[i] = step.Step
	}
	return names
}

// breaksAt names all the properties that the step of this number is the first to break.
func (l Listing) breaksAt(number int) (names []string) {
	for _, breach := range slices.Concat(l.Breaches, l.AlsoBreaks) {
		if breach.Step == number {
			names = append(names, breach.Property)
		}
	}
	return names
}

// Breach returns where the listing breaks a property, if it does.
func (l Listing) Breach(property string) (Breach, bool) {
	i := slices.IndexFunc(l.Breaches, func(b Breach) bool { return b.Property == property })
	if i < 0 {
		return Breach{}, false
	}
	return l.Breaches[i], true
}
