// Package timed draws random histories of a model on a virtual clock, judges each, and shrinks
// those that fail. Time only picks among the steps that sim.State allows, so every history is one
// that an exhaustive search covers too.
package timed

import (
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// A Plan puts a model on the clock. Its delays must be valid.
type Plan struct {
	// Copies of the model run side by side, at least one. They share the budgets, the faults of nodes and
	// the steps that parts take together, so a large system can run on the table of a small one.
	Copies int
	// Batch, unless 0, lets this many copies run ahead of the rest until the next restart. Their state
	// then stays in the processor's cache, and only the steps of one batch come in the order of time.
	// It must be 0 if parts take any step together.
	Batch int
	// Rule is asked once about each message, own step, restart, crash and partition.
	Rule func(*sim.Input) Rule
	// Duplicates and Drops are the chances of these faults at each delivery, while their budgets last.
	Duplicates, Drops float64
	// Redelivery is the wait for a duplicate. Downtime is how long a crash or a partition lasts, and
	// how long a node's messages and timers wait when it restarts.
	Redelivery, Downtime Delay

	// Stretch is about how long a delay has to be to matter to the timers of a model with a sim.Time.
	// Hunting draws some that long. The default is the model's MaxDelay.
	Stretch Time

	// MaxSteps, unless 0, ends a history that has not come to rest after this many steps.
	MaxSteps int

	// Porcupine judges the calls of every history against Spec, if Linearizable names the property
	// that the model's own monitor breaks. It is an error if the two disagree.
	Spec         linear.Spec
	Linearizable string

	Watch []Watch
}

// A Watch is asked once about each outcome. What it returns, unless nil, is then called whenever
// that outcome happens.
type Watch func(*sim.Part, *sim.Outcome) Watcher

// A Watcher hears that something happened to one copy.
type Watcher func(copy int, now Time)

// A Rule says when an input happens.
type Rule struct {
	// Delay runs from when a message is sent, an own step is first offered, or a node is up.
	Delay Delay
	// Kind names the inputs that hunting makes fast or slow together.
	Kind string

	// Timer tells a part's own steps apart; the default is the input. A timer keeps running while a
	// step with its Timer is on offer. Several such steps are a line: when one is taken, those
	// behind it move up with their timers.
	Timer any
	// OneOf makes the steps with this Timer alternatives, of which one is picked by Weight.
	OneOf  bool
	Weight float64
	// Chance is that of an own step that is a fault, each time that it comes on offer.
	Chance float64
}

// A Draw names one history. It is the same on every Simulator of the same model and plan.
type Draw struct {
	Seed, Number uint64
	// Hunt sets the plan's delays and chances aside for random ones, to reach rare orders.
	Hunt bool
}

// A History is what came of one draw.
type History struct {
	Marks sim.Marks
	// ByCopy has the marks of each copy.
	ByCopy []sim.Marks
	Steps  int
	// Rested says that it came to rest, so the AtRest properties were judged.
	Rested bool
	// Breaks says, for each property in Marks, where it was first marked.
	Breaks [63]Break
	// Unconfirmed says that porcupine gave up, so only the monitor has judged the calls.
	Unconfirmed bool
	// Spent is what it used of each budget in Table.Faults.
	Spent []int
	// Numerator and Denominator are its terms of Table.Ratio.
	Numerator, Denominator int
}

// A Break is a place in a history.
type Break struct {
	Step int // from 1
	Copy int
}

// A Step is a step at a time.
type Step struct {
	sim.Step
	Time Time
	// Copy is the one that it happens to, or Every.
	Copy int
}

// Every is the Copy of a restart, a crash or a partition, or of a step that parts take together.
const Every = -1
