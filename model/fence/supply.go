package fence

import "time"

// A Supply makes gates out of a user's code.
type Supply interface {
	// Gate returns a fresh gate for one scenario.
	Gate(Config, Purpose) Gate
	// Command is what --gate was given, on one line and with all that may be secret left out. It is
	// empty for a gate that is not a command.
	Command() string
	// RepeatFlags are the other words that a replay needs.
	RepeatFlags() []string
	// Digest differs between supplies that the user gave differently, even in the words that are left out.
	Digest() string
	// Jumps says which jumps of the clock its gates have been offered so far, within these bounds.
	Jumps(Bounds) Jumps
	// AddJumps offers these to its later gates in every state.
	AddJumps(...time.Duration)
	// Scripted returns a supply whose gates make only these jumps, in this order, as a saved trace needs.
	Scripted([]time.Duration) Supply
}

// A Purpose says what a gate is wanted for. That decides whether equal dumps count as one state.
type Purpose uint8

// The purposes.
const (
	// ToPlay runs every history call by call, and so needs no dump.
	ToPlay Purpose = iota
	// ToSample is ToPlay for random histories, which may also try the longest jump of the clock.
	ToSample
	// ToFind looks for one history. It takes equal dumps as one state, if there are dumps.
	ToFind
	// ToCover looks at every history. It needs dumps, because only they make that search finite.
	ToCover
)

// Merges says that equal dumps count as one state.
func (p Purpose) Merges() bool { return p == ToFind || p == ToCover }

// NewSystem returns the protocol around a fresh gate. A nil supply stands for the built-in gate.
func NewSystem(config Config, supply Supply, purpose Purpose) System {
	if supply == nil {
		return System{Config: config, Gate: newBuiltInGate(config)}
	}
	return System{Config: config, Gate: supply.Gate(config, purpose), singly: !purpose.Merges()}
}

// Close ends what the gate has running. The zero System has no gate yet.
func (s System) Close() {
	if s.Gate != nil {
		s.Gate.Close()
	}
}

// A Turn is the fact that the gate took an input.
type Turn struct {
	Input Input
	Reply Reply
}

// Turns picks the turns among facts.
func Turns(facts []any) (turns []Turn) {
	for _, fact := range facts {
		if turn, ok := fact.(Turn); ok {
			turns = append(turns, turn)
		}
	}
	return turns
}

// Did words what a supplied gate did in the step that noted these facts, and how it broke down.
func Did(facts []any) string {
	turns := Turns(facts)
	if len(turns) == 0 {
		return ""
	}
	reply := turns[0].Reply
	if reply.Did == "" || reply.Error == "" {
		return reply.Did + reply.Error
	}
	return reply.Did + "; " + reply.Error
}
