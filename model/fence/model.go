package fence

import (
	"slices"
	"strconv"
	"time"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// The budgets of stray labels, of a background job, of actions and of timeouts. Like those of package sim, they are keys under "faults".
const (
	Strays      = "strays"
	Backgrounds = "background"
	Actions     = "actions"
	Timeouts    = "timeouts"
)

type effects = sim.Effects[Input]

// A System is the protocol around one gate.
type System struct {
	Config
	// Gate is nil for the built-in one.
	Gate Gate
	// RememberLate makes the witness RatioBelowOne exact, at the price of more states. Without it, the
	// witness needs one step that both brings a late label and finds the count changed.
	RememberLate bool
	// Monitor, if set, returns the observer that stands in for each linearizability monitor.
	Monitor func(sim.Observer[int, linear.Event]) sim.Observer[int, linear.Event]

	// wanted is nil unless the system is Lean.
	wanted []string
	// dues is nil if the gate does not promise to compensate.
	dues *ledger
	// singly says that a supplied gate plays single histories, in which no state comes twice.
	singly bool
	// deadline is bounds.max-delay if the model has a clock, and otherwise 0.
	deadline time.Duration
}

// AllProperties lists the promises and the witnesses of a fence whose gate brings these of its own.
func AllProperties(own []sim.Property) []sim.Property {
	return slices.Concat(Properties, own, Witnesses, ratioWitnesses)
}

// Model wires the nodes and the checker's observers together.
func (s System) Model() *sim.Model[Input] {
	if s.Gate == nil {
		s.Gate = newBuiltInGate(s.Config)
	}
	model := &sim.Model[Input]{
		Properties: s.Contract.applyTo(AllProperties(s.Gate.Properties())),
		Ratio:      sim.Ratio{Among: LateLabel, Unless: SealedAuthCountUnchanged},
		Faults: map[string]int{
			sim.Duplicates:        s.Faults.Duplicates,
			sim.Drops:             s.Faults.Drops,
			Strays:                s.Faults.Strays,
			sim.Restarts(Planner): s.Faults.Restarts.Planner,
			sim.Restarts(Lane):    s.Faults.Restarts.Lane,
			sim.Restarts(Server):  s.Faults.Restarts.Server,
			sim.Restarts(Log):     s.Faults.Restarts.Log,
		},
		// The nodes are pure by construction, and a supplied gate is put to tests of its own.
		AssumePure: true,
		Optional:   []string{Strays},
		Name:       s.Bounds.InputName,
		Route: func(message Input) (sim.Address, sim.Address) {
			from, to := message.Kind.Route()
			return s.address(from, message.Gen), s.address(to, message.Gen)
		},
		Droppable: func(message Input) bool {
			from, to := message.Kind.Route()
			return from == Lane || to == Lane
		},
	}
	if s.Gate.HasBackground() {
		model.Faults[Backgrounds] = s.Faults.Background
		model.Optional = append(model.Optional, Backgrounds)
	}
	spec := s.Contract.Specification()
	if _, builtIn := s.Gate.(builtInGate); builtIn {
		spec.Advice = nil // It takes no contract.
	} else {
		model.Faults[Actions] = s.Faults.Actions
		model.Optional = append(model.Optional, Actions)
	}
	if s.Gate.HasClients() {
		model.Faults[Timeouts] = s.Faults.Timeouts
		model.Optional = append(model.Optional, Timeouts)
	}
	model.Time = s.clock()
	if model.Time != nil {
		s.deadline = model.Time.MaxDelay
	}
	monitor := linear.NewMonitor(spec, Linearizable)
	if s.wants(EverySealCompensated) {
		s.dues = s.newLedger()
	}
	for attempt := 1; attempt <= s.Bounds.Attempts; attempt++ {
		sim.AddNode(model, s.planner(attempt))
		for number := 1; number <= s.Bounds.Generations; number++ {
			g := Generation{attempt, number}
			sim.AddNode(model, s.lane(g))
			sim.AddNode(model, s.server(g))
			sim.AddObserver(model, s.judge(g))
			if !s.Contract.Waives(Linearizable) && s.wants(Linearizable) {
				sim.AddObserver(model, s.monitor(monitor, g))
			}
			if s.Faults.Restarts.Planner > 0 && s.wants(RestartAsksAgain) {
				sim.AddObserver(model, s.restartWitness(g))
			}
			if s.closesScope(g) {
				sim.AddNode(model, s.log(s.scopeOf(g)))
			}
		}
	}
	return model
}

func (s *System) monitor(monitor *linear.Monitor, g Generation) sim.Observer[int, linear.Event] {
	observer := monitor.Observer(s.address(Log, g), g, s.Bounds.GenerationName(g))
	if s.Monitor != nil {
		return s.Monitor(observer)
	}
	return observer
}

// Addresses lists the parts that hold a generation's state, the planner's first. The Gate must be set.
func (s System) Addresses(g Generation) []sim.Address {
	return []sim.Address{s.address(Planner, g), s.address(Lane, g), s.address(Server, g), s.address(Log, g)}
}

// address is the part of a node that holds a generation's state.
func (s *System) address(node string, g Generation) sim.Address {
	part := strconv.Itoa(g.Attempt)
	switch {
	case node == Log && s.Gate.Scope() == Everything:
		part = ""
	case node == Lane || node == Server || node == Log && s.Gate.Scope() == OneGeneration:
		part += "." + strconv.Itoa(g.Number)
	}
	return sim.Address{Node: node, Part: part}
}

// scopeOf lists the generations that share g's part of the log.
func (s *System) scopeOf(g Generation) (generations []Generation) {
	first, last := g, g
	switch s.Gate.Scope() {
	case OneAttempt:
		first.Number, last.Number = 1, s.Bounds.Generations
	case Everything:
		first, last = Generation{1, 1}, Generation{s.Bounds.Attempts, s.Bounds.Generations}
	}
	for attempt := first.Attempt; attempt <= last.Attempt; attempt++ {
		for number := first.Number; number <= last.Number; number++ {
			generations = append(generations, Generation{attempt, number})
		}
	}
	return generations
}

// closesScope says that g is the last generation in its part of the log.
func (s *System) closesScope(g Generation) bool {
	scope := s.Gate.Scope()
	return scope == OneGeneration ||
		g.Number == s.Bounds.Generations && (scope == OneAttempt || g.Attempt == s.Bounds.Attempts)
}
