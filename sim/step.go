package sim

import (
	"iter"
	"slices"
	"sort"
)

// A Step is one choice of what happens next.
type Step struct {
	Kind  StepKind
	Input *Input
}

// StepKind says how an input comes to be handled, or lost.
type StepKind uint8

// The kinds of step.
const (
	// Deliver hands a message to its receiver.
	Deliver StepKind = iota
	// Duplicate does so too, and leaves the message in flight.
	Duplicate
	// Drop takes a message out of the network.
	Drop
	// Own is a node's OwnStep.
	Own
	// Restart takes a node down and brings it back at once.
	Restart
	// Crash takes a node down.
	Crash
	// Recovery brings a node back after its crash.
	Recovery
	// Cut begins a partition.
	Cut
	// Heal ends a partition.
	Heal
	// Lose is a drop that costs nothing, as the receiver is down or cut off from the sender.
	Lose
	// Begin picks one of a node's Starts.
	Begin
)

func (k StepKind) String() string {
	return [...]string{"deliver", "duplicate", "drop", "own", "restart", "crash", "recover", "cut", "heal", "lose", "start"}[k]
}

// Handled says that the step's input reaches its parts, and is not lost on the way.
func (s Step) Handled() bool { return s.Kind != Drop && s.Kind != Lose }

// Name words a step. The steps that are possible in one state have different names.
func (t *Table) Name(step Step) string {
	if step.Input.namesake {
		return t.placedName(step)
	}
	return t.plainName(step)
}

func (t *Table) plainName(step Step) string {
	if step.Input.From != nil {
		return step.Kind.String() + " " + t.inputName(step.Input)
	}
	return t.inputName(step.Input)
}

func (t *Table) placedName(step Step) string {
	return t.plainName(step) + " at " + step.Input.To[0].String()
}

// Spends returns the place in Faults of the budget that a step spends, or NoFault.
func (t *Table) Spends(step Step) int {
	switch step.Kind {
	case Duplicate:
		return t.Duplicates
	case Drop:
		return t.Drops
	}
	return step.Input.Fault
}

// Spent returns how much of each budget is gone when this much is left.
func (t *Table) Spent(left []int) []int {
	spent := make([]int, len(left))
	for i, fault := range t.Faults {
		spent[i] = fault.Limit - left[i]
	}
	return spent
}

// Send returns a network with one more message, and reuses the slice.
//
// A network is a list of queues in a fixed order, so that equal networks are equal slices. The ordered
// messages of one link are a queue, oldest first. So are the copies of any other message.
func (t *Table) Send(network []*Input, message *Input) []*Input {
	end := sort.Search(len(network), func(i int) bool { return network[i].queue > message.queue })
	if t.Persistent && end > 0 && network[end-1] == message {
		return network
	}
	return slices.Insert(network, end, message)
}

// Take returns a network after a step on one of its Heads. Like Send, it reuses the slice.
func (t *Table) Take(network []*Input, step Step) []*Input {
	if !step.Handled() || step.Kind == Deliver && !t.Persistent {
		at := slices.Index(network, step.Input)
		return slices.Delete(network, at, at+1)
	}
	return network
}

// Heads yields the messages of a network that no other has to go before, each once.
func Heads(network []*Input) iter.Seq[*Input] {
	return func(yield func(*Input) bool) {
		for i, message := range network {
			first := i == 0 || network[i-1].queue != message.queue
			if first && !yield(message) {
				return
			}
		}
	}
}

// MessageSteps appends the steps that one of the Heads may have, if its receiver Allows them and the budgets last.
func (t *Table) MessageSteps(steps []Step, message *Input) []Step {
	steps = append(steps, Step{Deliver, message})
	if t.Duplicates != NoFault {
		steps = append(steps, Step{Duplicate, message})
	}
	if t.Drops != NoFault && message.Droppable {
		steps = append(steps, Step{Drop, message})
	}
	if message.blockers != 0 && message.Droppable && !t.Persistent {
		steps = append(steps, Step{Lose, message})
	}
	return steps
}
