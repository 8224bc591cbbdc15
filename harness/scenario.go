package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
	"github.com/fencesim/fencesim/sim/timed"
)

// A Scenario is a protocol with all its settings chosen.
type Scenario struct {
	Name, About string
	// Source is where it came from, for the start of an error. It is empty if that goes without saying.
	Source string
	// Changed says that it is no longer as its source has it.
	Changed bool
	// Setup is how a result shows it, and Saved how a trace holds it.
	Setup reports.Setup
	Saved json.RawMessage
	// Identity has all that decides a result, by the words that name it when two shards differ.
	Identity map[string]any
	// Repeat is a command line that replays steps in it, without the --steps.
	Repeat string

	// Build returns a fresh model. The use is Checking if every history will be searched, Simulating if random
	// ones will be drawn, and Replaying if given ones will be played. It may end in sim.Abort.
	Build func(Use) System
	// With returns the scenario after assignments such as "n=6".
	With func(assignments ...string) (Scenario, error)
	// Choices lists the settings that have a few values. Prefix and their Key make a key for --set.
	Choices func() []reports.Choice
	Prefix  string
	// Account reads what the marks of some histories say besides what broke.
	Account func(*sim.Table, sim.Marks, Extent) Account
	// Clock puts the model on a virtual clock.
	Clock func() Clock
	// Order reads the events of one --order.
	Order func(text string) (Order, error)

	Extras
}

// Extras are the parts that a protocol can do without.
type Extras struct {
	// Fits refuses a scenario that is too large for a use.
	Fits func(Use) error
	// Supplied names the user's code that stands in for a part of the model, for the explorer's page.
	Supplied string
	// Expect names the properties that a check should find broken.
	Expect []string
	// Orders are played by a check, and by a run that names none.
	Orders []Order
	// Witnesses are those that a result shows. The default is every sim.Sometimes property.
	Witnesses []sim.Property
	// Argument decides what is too large to search.
	Argument Argument
	// Calls lets porcupine confirm and draw what a linear.Monitor in the model finds.
	Calls *Calls
	// Rung says that the scenarios before it are smaller tests of the same thing. Once one of them is
	// violated, CheckAll leaves it out, since it would only take longer to say so again.
	Rung bool
	// SideBySide says that its search uses only one core, and can run beside those of the others.
	SideBySide bool
	// Narrowing lets a check fall back on tighter bounds.
	Narrowing *Narrowing
	// TooLong, if set, is asked at the first violation whether a search for the others would take too long.
	TooLong func() bool
	// Lean, if set, builds a model for the searches of an explanation, which count no states. It has the same properties
	// and some of the histories, among them one for each of the wanted marks that the full model can raise.
	Lean func(wanted []string) System
	// Fixes makes a check try each other value of each choice against its counterexamples.
	Fixes *Fixes
	// Delay makes a check look for the longest delay under which the broken properties would hold.
	Delay *Delay
	// JudgedWhereItRaces says that a race is worth telling only at the node where a property breaks.
	JudgedWhereItRaces bool
	// CanLose, if set, says whether the step of an input can be what another overtakes in such a race.
	CanLose func(input any) bool
	// Acceptance gives the acceptance ratio after a completed search.
	Acceptance func(*sim.Table, sim.Result, Search) (*reports.Acceptance, error)

	// Stage adds to what StageOf can tell of a model by itself.
	Stage func(*sim.Table) reports.Stage
	// Tell words what the facts of a step say that it did and returned.
	Tell func(facts []any) (did, returns string)
	// Subject names the group of fields that an input is about, so that a page can show it even if it stays the same.
	Subject func(input any) string
	// Variants lists inputs that stand for this one under another design. With them, the explorer
	// keeps a step whose message has only changed a detail.
	Variants func(input any) []any
	// Foresee returns the Build for a replay of these steps.
	Foresee func(steps []string) func(Use) System
}

// A Search covers a further table with the engine and the limits of the check that is running.
type Search func(*sim.Table, sim.Options) (sim.Result, error)

// A System is a compiled model, and the user's own code if that runs behind it.
type System struct {
	Table *sim.Table
	Live
}

// Live is running code that a model takes for a pure machine. Pure is the Live of a model that has none.
type Live interface {
	// Verify tests what a completed search took on trust. It may ask for the counterexamples
	// together with any number of random histories.
	Verify(ctx context.Context, histories func(random int) [][]sim.Step) error
	// Assumes words what a pass still takes on trust after that.
	Assumes() []string
	// Gaps are what the code could not vouch for so far.
	Gaps() []verdict.Gap
	// SlowDown says whether an error may be due to a shortcut, which the next Build does without.
	SlowDown() bool
	// OnProgress has the code say now and then how far it is. Nil is for no word.
	OnProgress(tell func(string))
	// Close ends what is running. A later step starts it again.
	Close()
}

// Pure is the Live of a model that is all handlers, so there is nothing to verify or to end.
var Pure Live = pure{}

type pure struct{}

func (pure) Verify(context.Context, func(int) [][]sim.Step) error { return nil }
func (pure) Assumes() []string                                    { return nil }
func (pure) Gaps() []verdict.Gap                                  { return nil }
func (pure) SlowDown() bool                                       { return false }
func (pure) OnProgress(func(string))                              {}
func (pure) Close()                                               {}

// An Account says what some histories left open, though they broke nothing.
type Account struct {
	// Gaps keep every property from holding.
	Gaps []verdict.Gap
	// Untested says that a pass would be empty, because what it is about never happened.
	Untested []verdict.Gap
	// Unchecked names the properties whose subject never showed.
	Unchecked []string
	// Provided has the conditions of a pass that belong on the verdict's own line.
	Provided []string
}

// An Extent is how much a verdict speaks for.
type Extent uint8

// The extents.
const (
	// SomeHistories is a verdict on the steps that were taken, as in a replay.
	SomeHistories Extent = iota
	// ASample is a verdict on the whole from random histories. Shards are merged far from the user's code,
	// so its account must follow from the marks alone.
	ASample
	// TheScenario is a verdict on the whole from a completed check.
	TheScenario
)

// Calls says how the calls that nodes note as linear.Event facts are judged.
type Calls struct {
	Spec linear.Spec
	// Property is the one that the model's monitor breaks.
	Property string
	// Name words an input of the specification. The default is fmt.Sprint, with no argument.
	Name func(input any) (operation, argument string)
}

// Fixes says how to weigh a change of design that keeps a broken property. Changed scenarios are
// built and searched side by side.
type Fixes struct {
	// Hardest returns the protocol's hardest scenario with one assignment. A change may hold here
	// only because this scenario lacks the fault that defeats it.
	Hardest func(assignment string) (Scenario, error)
	// Read names the witnesses that Account reads. The search of a change need not settle the others.
	Read []string
}

// A Clock says how a scenario is simulated.
type Clock struct {
	// Plan runs Plan.Copies of Copy side by side. Copy is nil where that is the scenario itself.
	Plan timed.Plan
	Copy *Scenario
	// Timing is how a result shows the plan.
	Timing json.RawMessage
	// Runs is the default number of histories of Size 1. Larger histories get fewer.
	Runs, Size int64
	// Workers is the default number of threads, or 0 for every core.
	Workers int

	// Meter, if set, measures what each of a history's Attempts costs.
	Meter    func() Meter
	Attempts int64
	// Recorder, if set, can write histories as the log of a real system.
	Recorder func() Recorder
}

// A Meter measures one history at a time.
type Meter interface {
	Start()
	Watch(*sim.Part, *sim.Outcome) timed.Watcher
	Read() (costs reports.Costs, latencies []timed.Time)
}

// A Recorder writes each history that it has watched.
type Recorder interface {
	Watch(*sim.Part, *sim.Outcome) timed.Watcher
	Write(w io.Writer, number int64) error
}

// An Order is a few events that a person names, around which a history is filled in.
type Order struct {
	// Name may be empty, and Events are in the protocol's own words.
	Name, Events string
	// Find returns the steps of that history. It notes in played what became of each event, or why
	// no history has the order.
	// The gaps say which events could not be played as they were meant.
	Find func(ctx context.Context, played *reports.Order) (steps []string, gaps []verdict.Gap, err error)
	// Impossible says that the scenario expects there to be none.
	Impossible bool
	// Unmet, if set, words how the outcome differs from what the scenario expects.
	Unmet func(played reports.Order, broken []string) []string
}

func (s Scenario) fits(use Use) error {
	if s.Fits == nil {
		return nil
	}
	return s.Fits(use)
}

// build turns a slip in the model into an error.
func (s Scenario) build(use Use) (_ System, err error) {
	defer sim.Recover(&err)
	return s.Build(use), nil
}

// fault names the scenario in an error.
func (s Scenario) fault(err error) error {
	if err == nil || s.Source == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Source, err)
}
