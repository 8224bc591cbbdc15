package fence

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// lane's state for a generation is whether it waits for an answer.
func (s *System) lane(g Generation) sim.Node[bool, Input] {
	node := s.markInMemory(Lane, g, "waiting", LaneRestartInFlight)
	node.Handle = func(waiting bool, in Input, out *effects) bool {
		switch {
		case in.Kind == Classify:
			out.Send(Input{Kind: Infer, Gen: g})
		case waiting && in.Answer == Rogue:
			out.Send(Input{Kind: RogueSeal, Gen: g})
		case waiting:
			out.Send(Input{Kind: Label, Gen: g, Answer: in.Answer})
		}
		return in.Kind == Classify
	}
	return node
}

// server's state for a generation is whether it is busy with it.
func (s *System) server(g Generation) sim.Node[bool, Input] {
	node := s.markInMemory(Server, g, "busy", ServerRestartInFlight)
	node.Handle = func(_ bool, in Input, out *effects) bool {
		if in.Kind == Decide {
			out.Send(Input{Kind: Answered, Gen: g, Answer: in.Answer})
		}
		return in.Kind == Infer
	}
	node.Steps = func(busy bool) (steps []sim.OwnStep[Input]) {
		for _, answer := range []Answer{Yes, No, Unknown, Misstamped, Rogue} {
			if busy && slices.Contains(s.Bounds.Answers, answer) {
				steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: Decide, Gen: g, Answer: answer}, Within: s.deadline, Timer: Input{Kind: Decide, Gen: g}})
			}
		}
		return steps
	}
	return node
}

// markInMemory is a node whose whole state is one mark that a restart wipes.
func (s *System) markInMemory(node string, g Generation, mark, witness string) sim.Node[bool, Input] {
	return sim.Node[bool, Input]{
		At: s.address(node, g),
		Restart: func(marked bool, out *effects) bool {
			if marked {
				out.Reach(witness)
			}
			return false
		},
		Describe: func(marked bool) []sim.Field {
			return []sim.Field{{Group: s.Bounds.GenerationName(g), Name: mark, Value: yesOrNo(marked)}}
		},
	}
}
